// Ops that make a tensor larger, with copies of its items or with a margin.
#include <string.h>

#include "ops/moving.h"

// tile takes x and a multiple for each axis.

static fl_status tile_shape(fl_call *call) {
    fl_type multiples, *out = &call->types[0];
    FL_TRY(fl_call_read_sizes(call, 1, "`multiples`", &multiples));
    fl_type_assume_rank(out, multiples.rank);
    fl_type_assume_rank(&multiples, out->rank);
    if (multiples.rank != out->rank)
        return fl_error_set(FL_INVALID_ARGUMENT, "`multiples` has %d items, but the tensor has %d axes", multiples.rank,
                            out->rank);
    for (int axis = 0; axis < out->rank; axis++) {
        int64_t *size = &out->dims[axis], multiple = multiples.dims[axis];
        if (*size < 0 || multiple < 0)
            *size = *size == 0 || multiple == 0 ? 0 : FL_UNKNOWN_SIZE;
        else if (__builtin_mul_overflow(*size, multiple, size))
            return fl_refuse_long_axis(axis);
    }
    return FL_OK;
}

// Tiles the axes from `axis` on. The sizes are the bytes that those span in the result and in the source.
static void tile_axes(const fl_call *call, int axis, char *to, size_t to_size, const char *from, size_t from_size) {
    if (to_size == from_size) {
        memcpy(to, from, to_size);
        return;
    }
    size_t rows = (size_t)fl_call_type(call, 0)->dims[axis], tiled_rows = (size_t)call->types[0].dims[axis];
    size_t to_row = to_size / tiled_rows, from_row = from_size / rows;
    if (to_row == from_row) memcpy(to, from, from_size);
    for (size_t i = 0; to_row != from_row && i < rows; i++)
        tile_axes(call, axis + 1, to + i * to_row, to_row, from + i * from_row, from_row);
    fl_fill(to + rows * to_row, to, rows * to_row, tiled_rows / rows - 1);
}

static fl_status tile_run(fl_call *call) {
    const fl_tensor *x = call->inputs[0], *out = call->outputs[0];
    size_t item = fl_dtype_size(x->type.dtype);
    if (out->count > 0) tile_axes(call, 0, out->data, out->count * item, x->data, x->count * item);
    return FL_OK;
}

static void tile_gradient(fl_backward *backward) { fl_gradient_of_picking(backward, "tile"); }

// repeat takes x and a count for each index of the axis, or one for all.

static int64_t repeats_at(const fl_tensor *repeats, size_t index) {
    return fl_tensor_int(repeats, repeats->count == 1 ? 0 : index);
}

static fl_status repeat_shape(fl_call *call) {
    const fl_tensor *repeats = call->inputs[1];
    FL_TRY(fl_call_need_integers(call, 1, "`repeats`"));
    if (call->types[0].rank < 0) return FL_OK;
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[0].integer, call->types[0].rank, &axis));
    int64_t *size = &call->types[0].dims[axis], given = fl_type_count(&repeats->type), total = 0;
    if (repeats->type.rank > 1 || (given >= 0 && given != 1 && *size >= 0 && given != *size))
        return fl_error_set(FL_INVALID_ARGUMENT, "`repeats` has the shape %s, which does not fit axis %d of %s",
                            fl_shape_text(&repeats->type).text, axis, fl_shape_text(&call->types[0]).text);
    for (size_t i = 0; i < repeats->count; i++) {
        int64_t count = fl_tensor_int(repeats, i);
        if (count < 0) return fl_error_set(FL_INVALID_ARGUMENT, "an item cannot be repeated %" PRId64 " times", count);
        if (__builtin_add_overflow(total, count, &total)) return fl_refuse_long_axis(axis);
    }
    if (!repeats->data || (given == 1 && *size < 0))
        *size = FL_UNKNOWN_SIZE;
    else if (__builtin_mul_overflow(total, given == 1 ? *size : 1, size))
        return fl_refuse_long_axis(axis);
    return FL_OK;
}

static fl_status repeat_run(fl_call *call) {
    const fl_type *type = fl_call_type(call, 0);
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[0].integer, type->rank, &axis));
    fl_lines lines = fl_lines_along(type, axis, axis + 1);
    size_t tables = call->outputs[0]->count ? lines.outer : 0, row_bytes = lines.inner * fl_dtype_size(type->dtype);
    const char *from = call->inputs[0]->data;
    char *to = call->outputs[0]->data;
    for (size_t table = 0; table < tables; table++) {
        for (size_t i = 0; i < lines.length; i++, from += row_bytes) {
            size_t count = (size_t)repeats_at(call->inputs[1], i);
            fl_fill(to, from, row_bytes, count);
            to += count * row_bytes;
        }
    }
    return FL_OK;
}

static void repeat_gradient(fl_backward *backward) { fl_gradient_of_picking(backward, "repeat"); }

// pad takes x, the margins before and after each axis, and a value to fill them with, which is zero if left out.

enum { X, PADDINGS, VALUE };
typedef enum pad_mode { CONSTANT, REFLECT, SYMMETRIC, NO_MODE } pad_mode;

static pad_mode mode_of(const fl_arg *args) {
    static const char *const names[] = {[CONSTANT] = "constant", [REFLECT] = "reflect", [SYMMETRIC] = "symmetric"};
    pad_mode mode = CONSTANT;
    while (mode < NO_MODE && strcasecmp(args[0].string, names[mode]) != 0) mode++;
    return mode;
}

static int64_t margin(const fl_call *call, int axis, bool after) {
    return fl_tensor_int(call->inputs[PADDINGS], 2 * (size_t)axis + after);
}

static fl_status pad_axis(const fl_call *call, pad_mode mode, int axis, int64_t *size) {
    int64_t before = margin(call, axis, false), after = margin(call, axis, true);
    if (before < 0 || after < 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "a padding cannot be negative, but axis %d has %" PRId64, axis,
                            FL_MIN(before, after));
    if (*size < 0) return FL_OK;
    int64_t most = FL_MAX(*size - (mode == REFLECT), 0);
    if (mode != CONSTANT && FL_MAX(before, after) > most)
        return fl_error_set(FL_INVALID_ARGUMENT, "axis %d can mirror at most %" PRId64 " items, not %" PRId64, axis,
                            most, FL_MAX(before, after));
    bool overflows = __builtin_add_overflow(*size, before, size) || __builtin_add_overflow(*size, after, size);
    return overflows ? fl_refuse_long_axis(axis) : FL_OK;
}

static fl_status check_pad_value(const fl_call *call) {
    fl_dtype ours = fl_call_type(call, X)->dtype, given = fl_call_type(call, VALUE)->dtype;
    if (given == ours) return fl_call_need_scalar(call, VALUE, "the value to pad with");
    return fl_error_set(FL_WRONG_TYPE, "%s cannot be padded with %s", fl_dtype_name(ours), fl_dtype_name(given));
}

static fl_status pad_shape(fl_call *call) {
    const fl_type *paddings = fl_call_type(call, PADDINGS);
    fl_type *out = &call->types[0];
    pad_mode mode = mode_of(call->args);
    if (mode == NO_MODE)
        return fl_error_set(FL_INVALID_ARGUMENT, "the mode must be constant, reflect or symmetric, not '%s'",
                            call->args[0].string);
    if (call->input_count > VALUE) FL_TRY(check_pad_value(call));
    FL_TRY(fl_call_need_integers(call, PADDINGS, "the paddings"));
    if (paddings->rank == 2) fl_type_assume_rank(out, (int)FL_MIN(paddings->dims[0], FL_MAX_RANK));
    if (!fl_shapes_agree(paddings, &(fl_type){.rank = 2, .dims = {out->rank, 2}}))
        return fl_error_set(FL_INVALID_ARGUMENT, "the paddings must be a pair for each axis of %s, not the shape %s",
                            fl_shape_text(out).text, fl_shape_text(paddings).text);
    for (int axis = 0; axis < out->rank; axis++) {
        if (call->inputs[PADDINGS]->data)
            FL_TRY(pad_axis(call, mode, axis, &out->dims[axis]));
        else
            out->dims[axis] = FL_UNKNOWN_SIZE;
    }
    return FL_OK;
}

// Grows the finished part of the output one axis at a time, so that corners mirror the margins made before them.
static void mirror_margins(const fl_call *call, fl_window finished, int64_t skipped) {
    const fl_tensor *out = call->outputs[0];
    for (int axis = out->type.rank - 1; axis >= 0; axis--) {
        int64_t stride = finished.strides.of[axis], size = finished.type.dims[axis];
        int64_t before = margin(call, axis, false), after = margin(call, axis, true);
        int64_t first = finished.first_item, end = first + size * stride;
        fl_strides backwards = finished.strides;
        backwards.of[axis] = -stride;
        if ((finished.type.dims[axis] = before) > 0)
            fl_copy_box(&finished.type, fl_item_at(out, first - stride), &backwards,
                        fl_item_at(out, first + skipped * stride), &finished.strides);
        if ((finished.type.dims[axis] = after) > 0)
            fl_copy_box(&finished.type, fl_item_at(out, end), &finished.strides,
                        fl_item_at(out, end - (1 + skipped) * stride), &backwards);
        finished.type.dims[axis] = out->type.dims[axis];
        finished.first_item -= before * stride;
    }
}

static fl_status pad_run(fl_call *call) {
    static const fl_string zero; // The largest item, so it serves for any.
    const fl_tensor *x = call->inputs[X], *out = call->outputs[0];
    pad_mode mode = mode_of(call->args);
    if (mode == CONSTANT)
        fl_fill(out->data, call->input_count > VALUE ? call->inputs[VALUE]->data : &zero, fl_dtype_size(x->type.dtype),
                out->count);
    if (x->count == 0) return FL_OK;
    fl_window middle = {x->type, fl_dense_strides(&out->type)};
    for (int axis = 0; axis < x->type.rank; axis++)
        middle.first_item += margin(call, axis, false) * middle.strides.of[axis];
    fl_strides dense = fl_dense_strides(&x->type);
    fl_copy_box(&x->type, fl_item_at(out, middle.first_item), &middle.strides, x->data, &dense);
    if (mode != CONSTANT) mirror_margins(call, middle, mode == REFLECT);
    return FL_OK;
}

static void pad_gradient(fl_backward *backward) {
    fl_builder *b = backward->builder;
    if (mode_of(backward->args) != CONSTANT) {
        fl_backward without_value = *backward;
        without_value.input_count = VALUE;
        fl_gradient_of_picking(&without_value, "pad");
        return;
    }
    fl_value slope = backward->slopes[0];
    fl_value begin = FL_APPLY_WITH(b, "subscript", FL_ARGS(fl_arg_string("key", ":, 0")), backward->inputs[PADDINGS]);
    fl_value middle = FL_APPLY(b, "slice", slope, begin, fl_shape_of(b, backward->inputs[X]));
    backward->input_slopes[X] = middle;
    if (backward->input_count > VALUE && backward->wanted[VALUE])
        backward->input_slopes[VALUE] =
            FL_APPLY(b, "subtract", FL_APPLY(b, "reduce_sum", slope), FL_APPLY(b, "reduce_sum", middle));
}

const fl_op fl_ops_growing[] = {
    {"tile", .inputs = 2, .flags = FL_OP_MOVES_FIRST, .shape = tile_shape, .run = tile_run, .gradient = tile_gradient},
    {"repeat", .inputs = 2, .params = FL_PARAMS({"axis", FL_ARG_INT}), .flags = FL_OP_MOVES_FIRST,
     .shape = repeat_shape, .run = repeat_run, .gradient = repeat_gradient},
    {"pad", .inputs = 2, .optional_inputs = 1, .params = FL_PARAMS({"mode", FL_ARG_STRING, .text = "constant"}),
     .shape = pad_shape, .run = pad_run, .gradient = pad_gradient},
    {0},
};
