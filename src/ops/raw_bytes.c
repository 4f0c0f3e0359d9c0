// Strings as the bytes of something else.
//
// decode_raw: strings of one length as items of `dtype`, along a new last axis.
// decode_padded_raw: the same for strings that are first cut, or padded with zeros, to the second input's many bytes.
// decode_compressed: each string inflated. Streams that are joined end to end read as one.
#include <string.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/size_limits.h"
#include "formats/inflater.h"
#include "ops/moving.h"
#include "ops/strings.h"

// Numbers

enum { DTYPE, LITTLE_ENDIAN_ORDER };
static const fl_param raw_params[] = {
    [DTYPE] = {"dtype", FL_ARG_INT, FL_REQUIRED},
    [LITTLE_ENDIAN_ORDER] = {"little_endian", FL_ARG_INT, .number = 1},
    {0},
};

// `width` is the bytes that each string gives, or FL_UNKNOWN_SIZE.
static fl_status set_raw_type(fl_call *call, int64_t width) {
    fl_type *type = &call->types[0];
    FL_TRY(fl_resolve_dtype(call->args[DTYPE].integer, &type->dtype));
    if (type->dtype == FL_STRING) return fl_error_set(FL_WRONG_TYPE, "raw bytes are read as numbers, not as strings");
    int64_t item_size = (int64_t)fl_dtype_size(type->dtype);
    if (width > 0 && width % item_size != 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "%" PRId64 " bytes are not a multiple of %" PRId64 ", the size of %s",
                            width, item_size, fl_dtype_name(type->dtype));
    return fl_type_insert_axis(type, type->rank, width < 0 ? FL_UNKNOWN_SIZE : width / item_size);
}

static fl_status raw_shape(fl_call *call) {
    FL_TRY(fl_call_need_strings(call, 0));
    const fl_tensor *input = call->inputs[0];
    const fl_string *strings = input->data;
    if (!strings) return set_raw_type(call, FL_UNKNOWN_SIZE);
    for (size_t i = 1; i < input->count; i++)
        if (strings[i].size != strings[0].size)
            return fl_error_set(FL_INVALID_ARGUMENT,
                                "string %zu has %zu bytes and the first has %zu; `fixed_length` gives all one length",
                                i, strings[i].size, strings[0].size);
    return set_raw_type(call, input->count ? (int64_t)strings[0].size : 0);
}

static fl_status padded_shape(fl_call *call) {
    FL_TRY(fl_call_need_strings(call, 0));
    FL_TRY(fl_call_need_integers(call, 1, "`fixed_length`"));
    FL_TRY(fl_call_need_scalar(call, 1, "`fixed_length`"));
    if (!call->inputs[1]->data) return set_raw_type(call, FL_UNKNOWN_SIZE);
    int64_t width = fl_tensor_int(call->inputs[1], 0);
    if (width <= 0) return fl_error_set(FL_INVALID_ARGUMENT, "`fixed_length` must be positive, not %" PRId64, width);
    return set_raw_type(call, width);
}

#define SWAP_BYTES(bits) \
    FL_VECTORIZED(swap_##bits, (uint##bits##_t * words, size_t count), (words, count)) { \
        for (size_t i = 0; i < count; i++) words[i] = __builtin_bswap##bits(words[i]); \
    }
SWAP_BYTES(16)
SWAP_BYTES(32)
SWAP_BYTES(64)

static void swap_bytes(fl_tensor *numbers) {
    size_t size = fl_dtype_size(numbers->type.dtype);
    if (fl_is_complex(numbers->type.dtype))
        swap_32(numbers->data, 2 * numbers->count);
    else if (size == 2)
        swap_16(numbers->data, numbers->count);
    else if (size == 4)
        swap_32(numbers->data, numbers->count);
    else if (size == 8)
        swap_64(numbers->data, numbers->count);
}

static fl_status raw_run(fl_call *call) {
    fl_tensor *input = call->inputs[0];
    const fl_string *strings = input->data;
    const fl_type *type = &call->types[0];
    size_t item_size = fl_dtype_size(type->dtype), width = (size_t)type->dims[type->rank - 1] * item_size;
    bool swaps = item_size > 1 && !call->args[LITTLE_ENDIAN_ORDER].integer;
    if (input->count == 1 && width > 0 && width <= strings->size && (uintptr_t)strings->data % item_size == 0 &&
        !swaps && type->dtype != FL_BOOL) {
        FL_TRY(fl_tensor_view(input, type, 0, call->outputs));
        call->outputs[0]->data = (void *)strings->data;
        return FL_OK;
    }

    FL_TRY(fl_tensor_new(type, call->outputs));
    uint8_t *bytes = call->outputs[0]->data;
    for (size_t i = 0; i < input->count; i++) {
        size_t kept = FL_MIN(strings[i].size, width);
        if (kept > 0) memcpy(bytes + i * width, strings[i].data, kept);
        memset(bytes + i * width + kept, 0, width - kept);
    }
    if (swaps) swap_bytes(call->outputs[0]);
    if (type->dtype == FL_BOOL)
        for (size_t i = 0, count = call->outputs[0]->count; i < count; i++) bytes[i] = bytes[i] != 0;
    return FL_OK;
}

// Compressed strings

enum { COMPRESSION_TYPE };

typedef struct inflation {
    fl_compression compression;
    fl_inflater *inflater;
    char *bytes; // Of all strings so far.
    size_t size, capacity;
} inflation;

static fl_status read_compression(const fl_call *call, fl_compression *out) {
    return fl_compression_parse(call->args[COMPRESSION_TYPE].string, out);
}

static fl_status compressed_shape(fl_call *call) {
    FL_TRY(fl_call_need_strings(call, 0));
    return read_compression(call, &(fl_compression){0});
}

// `damage` is NULL for a string that is cut.
static fl_status reject_stream(const inflation *state, const char *damage, fl_string string) {
    const char *name = fl_compression_name(state->compression);
    fl_compression guess = fl_compression_guess(string.data, string.size);
    if (guess != FL_COMPRESSION_NONE && guess != state->compression)
        return fl_error_set(FL_DATA_LOSS, "this is not %s data; pass compression_type='%s'", name,
                            fl_compression_name(guess));
    return damage ? fl_error_set(FL_DATA_LOSS, "corrupted %s data (%s)", name, damage)
                  : fl_error_set(FL_DATA_LOSS, "truncated %s data: the string ends too soon", name);
}

static fl_status inflate_string(inflation *state, fl_string string) {
    enum { LEAST_ROOM = 4096 };
    size_t start = state->size, most = (size_t)fl_limit_value(FL_LIMIT_RECORD_BYTES);
    for (fl_flow flow = {string.data, string.size}; string.size > 0 && flow.out_size == 0;) {
        FL_TRY(FL_RESERVE(state->bytes, state->capacity, state->size + LEAST_ROOM));
        flow.out = state->bytes + state->size;
        flow.out_size = FL_MIN(state->capacity, start + most + 1) - state->size;
        fl_status status = fl_inflater_run(state->inflater, &flow);
        if (status == FL_DATA_LOSS) return reject_stream(state, fl_last_error(), string);
        FL_TRY(status);
        if (flow.out_size > 0 && !fl_inflater_may_end(state->inflater)) return reject_stream(state, NULL, string);
        state->size = (size_t)(flow.out - state->bytes);
        FL_TRY(fl_limit_check(FL_LIMIT_RECORD_BYTES, state->size - start, "what is inflated so far"));
    }
    return FL_OK;
}

static fl_status inflate_all(inflation *state, const fl_tensor *input, fl_tensor **out) {
    FL_TRY(fl_tensor_new(&input->type, out));
    fl_string *strings = (*out)->data;
    for (size_t i = 0; i < input->count; i++) {
        size_t start = state->size;
        fl_status status = inflate_string(state, ((const fl_string *)input->data)[i]);
        if (status != FL_OK) return input->count > 1 ? fl_error_wrap(status, "string %zu", i) : status;
        strings[i].size = state->size - start;
    }
    for (size_t i = 0, start = 0; i < input->count; start += strings[i++].size)
        strings[i].data = strings[i].size ? state->bytes + start : "";
    return fl_tensor_own_strings(*out);
}

static fl_status compressed_run(fl_call *call) {
    inflation state = {0};
    FL_TRY(read_compression(call, &state.compression));
    if (state.compression == FL_COMPRESSION_NONE) {
        call->outputs[0] = fl_retain(call->inputs[0]);
        return FL_OK;
    }
    FL_TRY(fl_inflater_create(state.compression, &state.inflater));
    fl_status status = inflate_all(&state, call->inputs[0], call->outputs);
    fl_inflater_free(state.inflater);
    free(state.bytes);
    return status;
}

const fl_op fl_ops_raw_bytes[] = {
    {"decode_raw", .inputs = 1, .params = raw_params, .flags = FL_OP_ALLOCATES, .shape = raw_shape, .run = raw_run},
    {"decode_padded_raw", .inputs = 2, .params = raw_params, .flags = FL_OP_ALLOCATES | FL_OP_ROWWISE,
     .fixed_inputs = 1 << 1, .shape = padded_shape, .run = raw_run},
    {"decode_compressed", .inputs = 1, .params = FL_PARAMS({"compression_type", FL_ARG_STRING, .text = ""}),
     .flags = FL_OP_SELF_CONTAINED, .shape = compressed_shape, .run = compressed_run},
    {0},
};
