// Stable sorting along an axis. NaN counts as the greatest number.
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "ops/moving.h"
#include "tensor/convert.h"

enum { AXIS, DESCENDING };

typedef struct entry {
    uint64_t key;
    size_t index;
} entry;

// An unsigned number that is ordered as the item is.
static uint64_t key_of(const fl_tensor *keys, size_t index) {
    const uint64_t sign = UINT64_C(1) << 63;
    if (!fl_is_float(keys->type.dtype))
        return (uint64_t)fl_tensor_int(keys, index) ^ (keys->type.dtype == FL_UINT64 ? 0 : sign);
    double value = fl_tensor_real(keys, index);
    uint64_t bits = 0;
    if (value != 0) memcpy(&bits, &value, sizeof bits); // The two zeros are equal.
    return isnan(value) ? UINT64_MAX : bits & sign ? ~bits : bits | sign;
}

static void merge(entry *to, const entry *left, const entry *middle, const entry *end) {
    const entry *right = middle;
    while (left < middle && right < end) {
        bool takes_right = right->key < left->key;
        *to++ = *(takes_right ? right : left);
        right += takes_right, left += !takes_right;
    }
    while (left < middle) *to++ = *left++;
    while (right < end) *to++ = *right++;
}

// Returns whichever of the two arrays holds the result.
static const entry *merge_sort(entry *entries, entry *spare, size_t count) {
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t i = 0; i < count; i += 2 * run)
            merge(spare + i, entries + i, entries + FL_MIN(i + run, count), entries + FL_MIN(i + 2 * run, count));
        entry *merged = spare;
        spare = entries, entries = merged;
    }
    return entries;
}

static const fl_tensor *keys_of(const fl_call *call) { return call->inputs[call->input_count - 1]; }

// Writes the items of `values` in the order of the keys, or their indices if it is NULL.
static fl_status write_in_order(const fl_call *call, const fl_tensor *values) {
    const fl_tensor *out = call->outputs[0];
    if (out->count == 0) return FL_OK;
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[AXIS].integer, out->type.rank, &axis));
    size_t length = (size_t)out->type.dims[axis], stride = fl_lines_along(&out->type, axis, axis + 1).inner;
    size_t item = fl_dtype_size(out->type.dtype);
    uint64_t flip = call->args[DESCENDING].integer ? UINT64_MAX : 0;
    entry *entries = NULL;
    FL_TRY(FL_NEW(entries, 2 * length));
    for (size_t line = 0; line < out->count / length; line++) {
        size_t first = line / stride * length * stride + line % stride;
        for (size_t i = 0; i < length; i++) entries[i] = (entry){key_of(keys_of(call), first + i * stride) ^ flip, i};
        const entry *sorted = merge_sort(entries, entries + length, length);
        for (size_t i = 0; i < length; i++) {
            size_t to = first + i * stride, from = first + sorted[i].index * stride;
            if (values)
                memcpy((char *)out->data + to * item, (const char *)values->data + from * item, item);
            else
                ((int32_t *)out->data)[to] = (int32_t)sorted[i].index;
        }
    }
    free(entries);
    return FL_OK;
}

// The items are their own keys, unless a second input has them.
static fl_status sort_shape(fl_call *call) {
    const fl_type *keys = &keys_of(call)->type;
    if (keys->dtype == FL_STRING) return fl_error_set(FL_WRONG_TYPE, "strings cannot be sorted");
    if (fl_is_complex(keys->dtype)) return fl_error_set(FL_WRONG_TYPE, "complex numbers cannot be sorted");
    if (!fl_shapes_agree(keys, &call->types[0]))
        return fl_error_set(FL_INVALID_ARGUMENT, "the keys must have the shape %s, not %s",
                            fl_shape_text(&call->types[0]).text, fl_shape_text(keys).text);
    return keys->rank < 0 ? FL_OK : fl_resolve_axis(call->args[AXIS].integer, keys->rank, &(int){0});
}

static fl_status sort_run(fl_call *call) { return write_in_order(call, call->inputs[0]); }

// Sorting by where the items came from puts them back.
static void sort_gradient(fl_backward *backward) {
    fl_builder *b = backward->builder;
    fl_value origins = FL_APPLY_WITH(b, "argsort", backward->args, backward->inputs[backward->input_count - 1]);
    backward->input_slopes[0] = FL_APPLY_WITH(b, "sort", FL_ARGS(backward->args[AXIS]), backward->slopes[0], origins);
}

static fl_status argsort_shape(fl_call *call) {
    fl_type *out = &call->types[0];
    int axis = 0;
    out->dtype = FL_INT32;
    FL_TRY(sort_shape(call));
    if (out->rank < 0) return FL_OK;
    FL_TRY(fl_resolve_axis(call->args[AXIS].integer, out->rank, &axis));
    if (out->dims[axis] <= INT32_MAX) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the indices of axis %d do not fit in int32", axis);
}

static fl_status argsort_run(fl_call *call) { return write_in_order(call, NULL); }

// searchsorted takes sorted lines and values, alike but for the last axis. A lone line serves values of any shape.

static fl_status search_shape(fl_call *call) {
    fl_type lines = *fl_call_type(call, 0), values = *fl_call_type(call, 1);
    FL_TRY(fl_call_same_dtype(call, 0, 2));
    if (!fl_is_number(lines.dtype))
        return fl_error_set(FL_WRONG_TYPE, "%s cannot be searched", fl_dtype_name(lines.dtype));
    call->types[0] = values;
    call->types[0].dtype = FL_INT64;
    if (lines.rank < 0 || lines.rank == 1) return FL_OK;
    if (lines.rank > 0) lines.dims[lines.rank - 1] = FL_UNKNOWN_SIZE;
    if (lines.rank > 0 && fl_shapes_agree(&lines, &values)) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT,
                        "the sequence and the values must agree in all axes but a last, unlike %s and %s",
                        fl_shape_text(fl_call_type(call, 0)).text, fl_shape_text(&values).text);
}

static fl_status search_run(fl_call *call) {
    const fl_tensor *lines = call->inputs[0], *values = call->inputs[1];
    int last = lines->type.rank - 1;
    size_t length = (size_t)lines->type.dims[last], per_line = last ? (size_t)values->type.dims[last] : values->count;
    bool after_equals = call->args[0].integer;
    for (size_t i = 0; i < values->count; i++) {
        uint64_t sought = key_of(values, i);
        size_t first = i / per_line * length, low = 0;
        for (size_t high = length; low < high;) {
            size_t middle = low + (high - low) / 2;
            uint64_t key = key_of(lines, first + middle);
            if (key < sought || (after_equals && key == sought))
                low = middle + 1;
            else
                high = middle;
        }
        ((int64_t *)call->outputs[0]->data)[i] = (int64_t)low;
    }
    return FL_OK;
}

static const fl_param params[] = {
    [AXIS] = {"axis", FL_ARG_INT, .number = -1}, [DESCENDING] = {"descending", FL_ARG_INT}, {0}};

const fl_op fl_ops_sorting[] = {
    {"sort", .inputs = 1, .optional_inputs = 1, .params = params, .shape = sort_shape, .run = sort_run,
     .gradient = sort_gradient},
    {"argsort", .inputs = 1, .params = params, .shape = argsort_shape, .run = argsort_run},
    {"searchsorted", .inputs = 2, .params = FL_PARAMS({"right", FL_ARG_INT}), .shape = search_shape, .run = search_run},
    {0},
};
