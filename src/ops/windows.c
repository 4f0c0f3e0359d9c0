// Ops that read a tensor through a window: in another order, in part, or over and over.
#include "ops/moving.h"

// Each op here is a function that places the window, and gets its shape rule and kernel from that.
typedef struct placement {
    fl_status (*place)(const fl_call *call, fl_window *window);
} placement;

static fl_status place(const fl_call *call, fl_window *window) {
    *window = fl_window_over(call->inputs[0]);
    return ((const placement *)call->op->data)->place(call, window);
}

static fl_status window_shape(fl_call *call) {
    fl_window window;
    FL_TRY(place(call, &window));
    call->types[0] = window.type;
    return FL_OK;
}

static fl_status window_run(fl_call *call) {
    fl_window window;
    FL_TRY(place(call, &window));
    return fl_window_read(call->inputs[0], &window, &call->outputs[0]);
}

static fl_status resolve_distinct_axes(const fl_arg *given, int rank, int axes[FL_MAX_RANK]) {
    bool seen[FL_MAX_RANK] = {0};
    for (size_t i = 0; i < given->count; i++) {
        int axis = 0;
        FL_TRY(fl_resolve_axis(given->ints[i], rank, &axis));
        if (seen[axis]) return fl_error_set(FL_INVALID_ARGUMENT, "`%s` names axis %d twice", given->name, axis);
        seen[axis] = true;
        axes[i] = axis;
    }
    return FL_OK;
}

// Without `perm`, the axes come in reverse order.
static fl_status transpose_place(const fl_call *call, fl_window *window) {
    const fl_arg *perm = &call->args[0];
    bool is_given = perm->kind != FL_ARG_ABSENT;
    if (is_given) fl_type_assume_rank(&window->type, (int)FL_MIN(perm->count, FL_MAX_RANK));
    const fl_window whole = *window;
    int rank = whole.type.rank, axes[FL_MAX_RANK] = {0};
    if (is_given && perm->count != (size_t)rank)
        return fl_error_set(FL_INVALID_ARGUMENT, "`perm` names %zu axes, but the tensor has %d", perm->count, rank);
    FL_TRY(resolve_distinct_axes(perm, rank, axes));
    for (int i = 0; i < rank; i++) {
        int axis = is_given ? axes[i] : rank - 1 - i;
        window->type.dims[i] = whole.type.dims[axis];
        window->strides.of[i] = whole.strides.of[axis];
    }
    return FL_OK;
}

static void transpose_gradient(fl_backward *backward) {
    fl_arg perm = backward->args[0];
    int64_t inverse[FL_MAX_RANK] = {0}, rank = (int64_t)perm.count;
    for (int64_t i = 0; i < rank; i++) inverse[(perm.ints[i] + rank) % rank] = i;
    if (rank > 0) perm.ints = inverse;
    backward->input_slopes[0] = FL_APPLY_WITH(backward->builder, "transpose", FL_ARGS(perm), backward->slopes[0]);
}

static fl_status reverse_place(const fl_call *call, fl_window *window) {
    if (window->type.rank < 0) return FL_OK;
    int axes[FL_MAX_RANK] = {0};
    FL_TRY(resolve_distinct_axes(&call->args[0], window->type.rank, axes));
    for (size_t i = 0; i < call->args[0].count; i++) {
        window->first_item += (window->type.dims[axes[i]] - 1) * window->strides.of[axes[i]];
        window->strides.of[axes[i]] *= -1;
    }
    return FL_OK;
}

static void reverse_gradient(fl_backward *backward) {
    backward->input_slopes[0] = FL_APPLY_WITH(backward->builder, "reverse", backward->args, backward->slopes[0]);
}

// The inputs are x, begin and size. A size of -1 reaches to the end.
static fl_status slice_place(const fl_call *call, fl_window *window) {
    fl_type begins, sizes, *type = &window->type;
    FL_TRY(fl_call_read_sizes(call, 1, "`begin`", &begins));
    FL_TRY(fl_call_read_shape(call, 2, &sizes));
    fl_type_assume_rank(type, FL_MAX(begins.rank, sizes.rank));
    fl_type_assume_rank(&begins, type->rank);
    fl_type_assume_rank(&sizes, type->rank);
    if (begins.rank != type->rank || sizes.rank != type->rank)
        return fl_error_set(FL_INVALID_ARGUMENT, "`begin` and `size` have %d and %d items, but the tensor has %d axes",
                            begins.rank, sizes.rank, type->rank);
    for (int axis = 0; axis < type->rank; axis++) {
        int64_t begin = begins.dims[axis], size = sizes.dims[axis], limit = type->dims[axis];
        bool is_placed = begin >= 0 && limit >= 0;
        if (size < -1 || (is_placed && FL_MAX(size, 0) > limit - begin))
            return fl_error_set(FL_INVALID_ARGUMENT,
                                "a slice of size %" PRId64 " from index %" PRId64
                                " is out of range for axis %d of the shape %s",
                                size, begin, axis, fl_shape_text(fl_call_type(call, 0)).text);
        type->dims[axis] = size == -1 && is_placed && call->inputs[2]->data ? limit - begin : size;
        if (is_placed) window->first_item += begin * window->strides.of[axis];
    }
    return FL_OK;
}

static void slice_gradient(fl_backward *backward) { fl_gradient_of_picking(backward, "slice"); }

static fl_status broadcast_place(const fl_call *call, fl_window *window) {
    const fl_window whole = *window;
    fl_type *to = &window->type;
    FL_TRY(fl_call_read_sizes(call, 1, "the shape", to));
    if (to->rank < 0 || whole.type.rank < 0) return FL_OK;
    window->strides = (fl_strides){{0}};
    int added = to->rank - whole.type.rank;
    bool fits = added >= 0;
    for (int axis = 0; fits && axis < whole.type.rank; axis++) {
        int64_t size = whole.type.dims[axis], *wanted = &to->dims[added + axis];
        if (size == 1 || size == FL_UNKNOWN_SIZE) continue;
        if (*wanted == FL_UNKNOWN_SIZE) *wanted = size;
        fits = *wanted == size;
        window->strides.of[added + axis] = whole.strides.of[axis];
    }
    if (fits) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the shape %s does not broadcast to %s", fl_shape_text(&whole.type).text,
                        fl_shape_text(to).text);
}

static void broadcast_gradient(fl_backward *backward) {
    backward->input_slopes[0] = FL_APPLY(backward->builder, "sum_like", backward->slopes[0], backward->inputs[0]);
}

#define WINDOW(name) \
    .flags = FL_OP_SELF_CONTAINED | FL_OP_MOVES_FIRST, .data = &(const placement){name##_place}, \
    .shape = window_shape, .run = window_run, .gradient = name##_gradient

const fl_op fl_ops_windows[] = {
    {"transpose", .inputs = 1, .params = FL_PARAMS({"perm", FL_ARG_INTS}), WINDOW(transpose)},
    {"reverse", .inputs = 1, .params = FL_PARAMS({"axes", FL_ARG_INTS, FL_REQUIRED}), WINDOW(reverse)},
    {"slice", .inputs = 3, WINDOW(slice)},
    {"broadcast_to", .inputs = 2, WINDOW(broadcast)},
    {0},
};
