#include "formats/image/jpeg_errors.h"

_Noreturn void fl_jpeg_fail(j_common_ptr codec, fl_status status) {
    fl_jpeg_errors *errors = (fl_jpeg_errors *)codec->err;
    errors->status = status;
    longjmp(errors->exit, 1);
}

static fl_status word_error(j_common_ptr codec) {
    if (codec->err->msg_code == JERR_OUT_OF_MEMORY) return fl_error_no_memory_for("a JPEG");
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    return fl_error_set(FL_INVALID_ARGUMENT, "%s: %s", ((fl_jpeg_errors *)codec->err)->context, message);
}

static void on_error(j_common_ptr codec) { fl_jpeg_fail(codec, word_error(codec)); }

// After these warnings libjpeg makes pixels up. The others, such as stray bytes before a marker, do no harm.
static void on_message(j_common_ptr codec, int level) {
    int code = codec->err->msg_code;
    bool is_damage = code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC;
#ifdef D_ARITH_CODING_SUPPORTED
    is_damage |= code == JWRN_ARITH_BAD_CODE;
#endif
    if (!is_damage || ((fl_jpeg_errors *)codec->err)->forgives_damage) return;
    fl_jpeg_fail(codec, fl_error_note(word_error(codec), "decode_jpeg(try_recover_truncated=True) keeps what is left"));
}

struct jpeg_error_mgr *fl_jpeg_errors_init(fl_jpeg_errors *errors, const char *context) {
    jpeg_std_error(&errors->manager);
    errors->manager.error_exit = on_error;
    errors->manager.emit_message = on_message;
    errors->context = context;
    return &errors->manager;
}
