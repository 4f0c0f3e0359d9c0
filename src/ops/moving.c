#include "ops/moving.h"

fl_window fl_window_over(const fl_tensor *source) {
    return (fl_window){source->type, source->count ? fl_dense_strides(&source->type) : (fl_strides){{0}}};
}

static bool is_one_piece(const fl_window *window) {
    int64_t run = 1;
    for (int axis = window->type.rank - 1; axis >= 0; run *= window->type.dims[axis--])
        if (window->type.dims[axis] != 1 && window->strides.of[axis] != run) return false;
    return true;
}

fl_status fl_window_read(fl_tensor *source, const fl_window *window, fl_tensor **out) {
    if (fl_type_count(&window->type) == 0) return fl_tensor_new(&window->type, out);
    if (is_one_piece(window)) return fl_tensor_view(source, &window->type, (size_t)window->first_item, out);
    FL_TRY(fl_tensor_new(&window->type, out));
    fl_strides dense = fl_dense_strides(&window->type);
    fl_copy_box(&window->type, (*out)->data, &dense, fl_item_at(source, window->first_item), &window->strides);
    return fl_tensor_own_strings(*out);
}

void fl_type_assume_rank(fl_type *type, int rank) {
    if (type->rank >= 0) return;
    type->rank = rank;
    for (int axis = 0; axis < rank; axis++) type->dims[axis] = FL_UNKNOWN_SIZE;
}

fl_status fl_call_need_integers(const fl_call *call, size_t input, const char *name) {
    fl_dtype dtype = fl_call_type(call, input)->dtype;
    if (fl_is_integer(dtype)) return FL_OK;
    return fl_error_set(FL_WRONG_TYPE, "%s must have an integer dtype, not %s", name, fl_dtype_name(dtype));
}

fl_status fl_call_need_scalar(const fl_call *call, size_t input, const char *name) {
    const fl_type *type = fl_call_type(call, input);
    if (type->rank <= 0) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "%s must be a scalar, but has the shape %s", name,
                        fl_shape_text(type).text);
}

fl_status fl_call_read_sizes(const fl_call *call, size_t input, const char *name, fl_type *type) {
    FL_TRY(fl_call_read_shape(call, input, type));
    int64_t least = call->inputs[input]->data ? 0 : FL_UNKNOWN_SIZE;
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] < least)
            return fl_error_set(FL_INVALID_ARGUMENT, "%s cannot be negative, but has %" PRId64 " for axis %d", name,
                                type->dims[axis], axis);
    return FL_OK;
}

fl_status fl_refuse_long_axis(int axis) {
    return fl_error_set(FL_INVALID_ARGUMENT, "the size of axis %d of the result would not fit in 64 bits", axis);
}

fl_value fl_shape_of(fl_builder *builder, fl_value x) {
    return FL_APPLY_WITH(builder, "shape", FL_ARGS(fl_arg_int("dtype", FL_INT64)), x);
}

void fl_gradient_of_picking(fl_backward *backward, const char *op) {
    fl_builder *b = backward->builder;
    fl_value x = backward->inputs[0], inputs[3] = {0};
    fl_value size = FL_APPLY_WITH(b, "size", FL_ARGS(fl_arg_int("dtype", FL_INT64)), x);
    fl_value positions = FL_APPLY(b, "range", fl_scalar_like(b, size, 0), size, fl_scalar_like(b, size, 1));
    inputs[0] = FL_APPLY(b, "reshape_like", positions, x);
    for (size_t i = 1; i < backward->input_count; i++) inputs[i] = backward->inputs[i];
    fl_value picked = fl_builder_apply(b, op, inputs, backward->input_count, backward->args);
    fl_value flat = FL_APPLY(b, "reshape_like", x, positions);
    fl_value sums = FL_APPLY(b, "gather_gradient", flat, picked, backward->slopes[0]);
    backward->input_slopes[0] = FL_APPLY(b, "reshape_like", sums, x);
}
