#include "formats/inflater.h"

#include <limits.h>
#include <zstd.h>
#include <zstd_errors.h>

#define ZLIB_CONST
#include <zlib.h>
#if FL_HAS_ISAL
#include <isa-l/igzip_lib.h>
#endif

#include "base/cpu.h"
#include "base/memory.h"

struct fl_inflater {
    /// Does some of the work, and sets `at_end` if that completes a stream. If that was set, it starts the next.
    const char *(*step)(fl_inflater *self, fl_flow *flow);
    bool at_end;
    const char *damage;
    bool lacks_memory; ///< Is why it stopped, whatever `damage` says. Windows are allocated on the way.
    z_stream zlib;
    ZSTD_DCtx *zstd;
    struct fast_gzip *fast;
};

static void advance(fl_flow *flow, size_t read, size_t written) {
    *flow = (fl_flow){flow->in + read, flow->in_size - read, flow->out + written, flow->out_size - written};
}

static const char *step_zlib(fl_inflater *self, fl_flow *flow) {
    z_stream *zlib = &self->zlib;
    if (self->at_end) inflateReset(zlib);
    zlib->next_in = (const Bytef *)flow->in;
    zlib->avail_in = (uInt)FL_MIN(flow->in_size, UINT_MAX);
    zlib->next_out = (Bytef *)flow->out;
    zlib->avail_out = (uInt)FL_MIN(flow->out_size, UINT_MAX);
    int result = inflate(zlib, Z_NO_FLUSH);
    advance(flow, (size_t)((const char *)zlib->next_in - flow->in), (size_t)((char *)zlib->next_out - flow->out));
    self->at_end = result == Z_STREAM_END;
    self->lacks_memory = result == Z_MEM_ERROR;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR) return NULL;
    return zlib->msg ? zlib->msg : zError(result);
}

static const char *step_zstd(fl_inflater *self, fl_flow *flow) {
    ZSTD_inBuffer in = {flow->in, flow->in_size, 0};
    ZSTD_outBuffer out = {flow->out, flow->out_size, 0};
    size_t result = ZSTD_decompressStream(self->zstd, &out, &in);
    advance(flow, in.pos, out.pos);
    self->at_end = result == 0;
    self->lacks_memory = ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

#if FL_HAS_ISAL
// ISA-L inflates about twice as fast as zlib. It reads up to 8 bytes past a stream's data, which only gzip's trailer
// is long enough to cover. The header is read apart, since isal_inflate() loses its place in one that comes in pieces.
typedef struct fast_gzip {
    struct inflate_state state;
    struct isal_gzip_header header;
    bool is_past_header;
} fast_gzip;

static void start_fast_gzip(fast_gzip *fast) {
    isal_inflate_init(&fast->state);
    isal_gzip_header_init(&fast->header);
    fast->is_past_header = false;
}

static const char *step_fast_gzip(fl_inflater *self, fl_flow *flow) {
    fast_gzip *fast = self->fast;
    struct inflate_state *state = &fast->state;
    if (self->at_end) start_fast_gzip(fast);
    state->next_in = (uint8_t *)flow->in;
    state->avail_in = (uint32_t)FL_MIN(flow->in_size, UINT32_MAX);
    state->next_out = (uint8_t *)flow->out;
    state->avail_out = (uint32_t)FL_MIN(flow->out_size, UINT32_MAX);
    int result = ISAL_DECOMP_OK;
    if (!fast->is_past_header) result = isal_read_gzip_header(state, &fast->header);
    if (result == ISAL_DECOMP_OK) {
        fast->is_past_header = true;
        state->crc_flag = ISAL_GZIP_NO_HDR_VER;
        result = isal_inflate(state);
    }
    advance(flow, (size_t)((char *)state->next_in - flow->in), (size_t)((char *)state->next_out - flow->out));
    self->at_end = result == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH;
    if (result == ISAL_DECOMP_OK || result == ISAL_END_INPUT) return NULL;
    if (!fast->is_past_header) return "incorrect header";
    return result == ISAL_INCORRECT_CHECKSUM ? "incorrect data check" : "invalid code";
}
#endif

static bool start(fl_inflater *self, fl_compression compression) {
    if (compression == FL_COMPRESSION_ZSTD) {
        self->step = step_zstd;
        return (self->zstd = ZSTD_createDCtx()) != NULL;
    }
#if FL_HAS_ISAL
    if (compression == FL_COMPRESSION_GZIP && fl_cpu_features != FL_CPU_NONE) {
        self->step = step_fast_gzip;
        if ((self->fast = malloc(sizeof *self->fast))) start_fast_gzip(self->fast);
        return self->fast != NULL;
    }
#endif
    self->step = step_zlib;
    return inflateInit2(&self->zlib, fl_compression_window_bits(compression)) == Z_OK;
}

fl_status fl_inflater_create(fl_compression compression, fl_inflater **out) {
    FL_TRY(FL_NEW(*out, 1));
    if (start(*out, compression)) return FL_OK;
    free(*out);
    *out = NULL;
    return fl_error_no_memory_for("decompressing");
}

void fl_inflater_free(fl_inflater *inflater) {
    if (!inflater) return;
    if (inflater->step == step_zlib) inflateEnd(&inflater->zlib);
    ZSTD_freeDCtx(inflater->zstd);
    free(inflater->fast);
    free(inflater);
}

fl_status fl_inflater_run(fl_inflater *inflater, fl_flow *flow) {
    while (!inflater->damage && flow->out_size > 0 && !(inflater->at_end && flow->in_size == 0)) {
        fl_flow before = *flow;
        inflater->damage = inflater->step(inflater, flow);
        if (flow->in == before.in && flow->out == before.out && !inflater->at_end) break;
    }
    if (inflater->lacks_memory) return fl_error_no_memory_for("decompressing");
    return inflater->damage ? fl_error_set(FL_DATA_LOSS, "%s", inflater->damage) : FL_OK;
}

bool fl_inflater_may_end(const fl_inflater *inflater) { return inflater->at_end; }
