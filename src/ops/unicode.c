// unicode_decode: the code points of UTF-8 strings, one string after another, and the place where each string's begin.
#include <string.h>

#include "ops/op.h"

enum { ERRORS, REPLACEMENT, REPLACES_CONTROLS };
enum { CODES, ROW_SPLITS };
enum { MALFORMED = -1, LAST_CONTROL = 0x1F, LAST_CODE = 0x10FFFF };

// Reads one character, or else the longest run that could have begun one, as Unicode advises.
static int32_t read_character(const uint8_t **at, const uint8_t *end) {
    uint8_t lead = *(*at)++;
    if (lead < 0x80) return lead;
    if (lead < 0xC2 || lead > 0xF4) return MALFORMED;
    int following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    int32_t code = lead & 0x3F >> following;
    // The second byte's range rules out overlong forms, surrogates and whatever lies past the last code.
    int least = lead == 0xE0   ? 0xA0
                : lead == 0xF0 ? 0x90
                               : 0x80,
        most = lead == 0xED   ? 0x9F
               : lead == 0xF4 ? 0x8F
                              : 0xBF;
    for (; following > 0; following--, least = 0x80, most = 0xBF) {
        if (*at == end || **at < least || **at > most) return MALFORMED;
        code = code << 6 | (*(*at)++ & 0x3F);
    }
    return code;
}

static fl_status decode_shape(fl_call *call) {
    const fl_type *strings = fl_call_type(call, 0);
    const char *errors = call->args[ERRORS].string;
    int64_t count = fl_type_count(strings), replacement = call->args[REPLACEMENT].integer;
    if (strings->dtype != FL_STRING)
        return fl_error_set(FL_WRONG_TYPE, "strings are needed, not %s", fl_dtype_name(strings->dtype));
    if (strcmp(errors, "replace") != 0 && strcmp(errors, "ignore") != 0 && strcmp(errors, "strict") != 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "`errors` must be 'replace', 'ignore' or 'strict', not '%s'", errors);
    if (replacement < 0 || replacement > LAST_CODE)
        return fl_error_set(FL_INVALID_ARGUMENT, "`replacement_char` is no code point: %" PRId64, replacement);
    call->types[CODES] = fl_vector_type(FL_INT32, FL_UNKNOWN_SIZE);
    call->types[ROW_SPLITS] = fl_vector_type(FL_INT64, count < 0 || count == INT64_MAX ? FL_UNKNOWN_SIZE : count + 1);
    return FL_OK;
}

static fl_status decode_run(fl_call *call) {
    const fl_tensor *input = call->inputs[0];
    const fl_string *strings = input->data;
    fl_type room = fl_vector_type(FL_INT32, (int64_t)(fl_tensor_bytes(input) - input->count * sizeof *strings));
    FL_TRY(fl_tensor_new(&room, &call->outputs[CODES]));
    FL_TRY(fl_tensor_new(&call->types[ROW_SPLITS], &call->outputs[ROW_SPLITS]));
    int32_t *codes = call->outputs[CODES]->data;
    int64_t *splits = call->outputs[ROW_SPLITS]->data, count = splits[0] = 0;
    bool is_strict = strcmp(call->args[ERRORS].string, "strict") == 0,
         ignores = strcmp(call->args[ERRORS].string, "ignore") == 0;
    int32_t least_kept = call->args[REPLACES_CONTROLS].integer ? LAST_CONTROL + 1 : 0;
    for (size_t i = 0; i < input->count; splits[++i] = count) {
        const uint8_t *start = (const uint8_t *)strings[i].data;
        for (const uint8_t *at = start; (size_t)(at - start) < strings[i].size;) {
            size_t offset = (size_t)(at - start);
            int32_t code = read_character(&at, start + strings[i].size);
            if (code == MALFORMED && is_strict)
                return fl_error_set(FL_INVALID_ARGUMENT, "string %zu is not valid UTF-8 at byte %zu", i, offset);
            if (code >= least_kept || !ignores)
                codes[count++] = code >= least_kept ? code : (int32_t)call->args[REPLACEMENT].integer;
        }
    }
    call->outputs[CODES]->type.dims[0] = count;
    call->outputs[CODES]->count = (size_t)count;
    return FL_OK;
}

static size_t two_outputs(const fl_arg *args, size_t input_count) { return 2; }

const fl_op fl_ops_unicode[] = {
    {"unicode_decode", .inputs = 1,
     .params =
         FL_PARAMS({"errors", FL_ARG_STRING, .text = "replace"}, {"replacement_char", FL_ARG_INT, .number = 0xFFFD},
                   {"replace_control_characters", FL_ARG_INT}),
     .flags = FL_OP_ALLOCATES, .count_outputs = two_outputs, .shape = decode_shape, .run = decode_run},
    {0},
};
