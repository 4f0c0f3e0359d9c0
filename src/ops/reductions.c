// Ops that reduce axes, and those that bring the axes back for their gradients.
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "tensor/convert.h"
#include "tensor/copy.h"

enum { AXES, KEEPDIMS, AVERAGE };
static const fl_param params[] = {[AXES] = {"axes", FL_ARG_INTS}, [KEEPDIMS] = {"keepdims", FL_ARG_INT}, {0}};

typedef struct reduction_rule {
    fl_reduction reduction;
    bool of_bools;
} reduction_rule;

static fl_status read_axes(const fl_arg *list, int rank, fl_axes *axes) {
    *axes = list->kind == FL_ARG_ABSENT ? (1U << rank) - 1 : 0;
    for (size_t i = 0; i < list->count; i++) {
        int axis = 0;
        FL_TRY(fl_resolve_axis(list->ints[i], rank, &axis));
        if (fl_axes_have(*axes, axis)) return fl_error_set(FL_INVALID_ARGUMENT, "axis %d is given twice", axis);
        *axes |= 1U << axis;
    }
    return FL_OK;
}

static fl_status reduce_type(fl_type *type, const fl_arg *list, bool keepdims) {
    if (list->kind == FL_ARG_ABSENT && !keepdims) type->rank = 0;
    if (type->rank < 0) return FL_OK;
    fl_axes axes = 0;
    FL_TRY(read_axes(list, type->rank, &axes));
    int rank = 0;
    for (int axis = 0; axis < type->rank; axis++)
        if (keepdims || !fl_axes_have(axes, axis)) type->dims[rank++] = fl_axes_have(axes, axis) ? 1 : type->dims[axis];
    type->rank = rank;
    return FL_OK;
}

static fl_status reduce_shape(fl_call *call) {
    const reduction_rule *rule = call->op->data;
    fl_dtype dtype = call->types[0].dtype;
    bool compares = rule->reduction == FL_GREATEST || rule->reduction == FL_LEAST;
    if (rule->of_bools ? dtype != FL_BOOL : compares ? !fl_is_number(dtype) : !fl_is_arithmetic(dtype))
        return fl_refuse_dtype(dtype);
    return reduce_type(&call->types[0], &call->args[AXES], call->args[KEEPDIMS].integer);
}

static fl_status reduce_run(fl_call *call) {
    const reduction_rule *rule = call->op->data;
    fl_axes axes = 0;
    FL_TRY(read_axes(&call->args[AXES], fl_call_type(call, 0)->rank, &axes));
    return fl_reduce(rule->reduction, call->inputs[0], axes, call->outputs[0]);
}

static bool counts_axes_from_the_end(const fl_arg *args) {
    for (size_t i = 0; i < args[AXES].count; i++)
        if (args[AXES].ints[i] >= 0) return false;
    return args[AXES].kind != FL_ARG_ABSENT;
}

// Gives `reduced`, which has the output's shape, that of the input.
static fl_value spread(fl_backward *g, fl_value reduced, bool average) {
    const fl_arg *args = FL_ARGS(g->args[AXES], g->args[KEEPDIMS], fl_arg_int("average", average));
    return FL_APPLY_WITH(g->builder, "spread", args, reduced, g->inputs[0]);
}

static fl_value as_numbers(fl_backward *g, fl_value bools) {
    return fl_cast(g->builder, bools, fl_builder_type(g->builder, g->inputs[0]).dtype);
}

static void sum_gradient(fl_backward *g) { g->input_slopes[0] = spread(g, g->slopes[0], false); }
static void mean_gradient(fl_backward *g) { g->input_slopes[0] = spread(g, g->slopes[0], true); }

// Ties share the slope.
static void extreme_gradient(fl_backward *g) {
    fl_builder *b = g->builder;
    fl_value winners = as_numbers(g, FL_APPLY(b, "equal", g->inputs[0], spread(g, g->outputs[0], false)));
    fl_value share = FL_APPLY(b, "divide", g->slopes[0], FL_APPLY_WITH(b, "reduce_sum", g->args, winners));
    g->input_slopes[0] = FL_APPLY(b, "multiply", winners, spread(g, share, false));
}

// The product of the other items. Zeros are counted apart, as they cannot be divided out.
static void product_gradient(fl_backward *g) {
    fl_builder *b = g->builder;
    fl_value x = g->inputs[0], zero = fl_scalar_like(b, x, 0), zeros = as_numbers(g, FL_APPLY(b, "equal", x, zero));
    fl_value factors = FL_APPLY(b, "add", x, zeros);
    fl_value scaled = FL_APPLY(b, "multiply", g->slopes[0], FL_APPLY_WITH(b, "reduce_prod", g->args, factors));
    fl_value others = FL_APPLY(b, "divide", spread(g, scaled, false), factors);
    fl_value zero_count = spread(g, FL_APPLY_WITH(b, "reduce_sum", g->args, zeros), false);
    g->input_slopes[0] = FL_APPLY(b, "select", FL_APPLY(b, "equal", zero_count, zeros), others, zero);
}

// spread(x, like) repeats x along the axes that a reduction of `like` took away, and may divide by their size.

static void take_shape_of_second(fl_call *call) {
    call->types[0] = *fl_call_type(call, 1);
    call->types[0].dtype = fl_call_type(call, 0)->dtype;
}

static fl_status spread_shape(fl_call *call) {
    const fl_type *x = fl_call_type(call, 0);
    fl_type reduced = *fl_call_type(call, 1);
    if (!fl_is_float(x->dtype)) return fl_refuse_dtype(x->dtype);
    FL_TRY(reduce_type(&reduced, &call->args[AXES], call->args[KEEPDIMS].integer));
    take_shape_of_second(call);
    if (fl_shapes_agree(x, &reduced)) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the shape %s is needed here, not %s", fl_shape_text(&reduced).text,
                        fl_shape_text(x).text);
}

static fl_status divided(const fl_tensor *x, size_t divisor, fl_tensor **out) {
    double items[256];
    fl_dtype dtype = x->type.dtype;
    FL_TRY(fl_tensor_new(&x->type, out));
    for (size_t done = 0; done < x->count; done += FL_LENGTH(items)) {
        size_t step = FL_MIN(FL_LENGTH(items), x->count - done), offset = done * fl_dtype_size(dtype);
        fl_convert(items, FL_FLOAT64, (const char *)x->data + offset, dtype, step);
        for (size_t i = 0; i < step; i++) items[i] /= (double)divisor;
        fl_convert((char *)(*out)->data + offset, dtype, items, FL_FLOAT64, step);
    }
    return FL_OK;
}

static fl_status spread_run(fl_call *call) {
    fl_tensor *x = call->inputs[0], *out = call->outputs[0], *shares = NULL;
    fl_tensor kept = {.type = out->type};
    if (out->count == 0) return FL_OK;
    FL_TRY(reduce_type(&kept.type, &call->args[AXES], true));
    if (call->args[AVERAGE].integer) FL_TRY(divided(x, out->count / x->count, &shares));
    kept.data = (shares ? shares : x)->data;
    fl_copy_broadcast(out, &kept);
    fl_release(shares);
    return FL_OK;
}

static void spread_gradient(fl_backward *g) {
    const char *op = g->args[AVERAGE].integer ? "reduce_mean" : "reduce_sum";
    g->input_slopes[0] = FL_APPLY_WITH(g->builder, op, FL_ARGS(g->args[AXES], g->args[KEEPDIMS]), g->slopes[0]);
}

// broadcast_like(x, like) and sum_like(x, like), which undoes it. Both are free where the shapes are equal.

static fl_status check_broadcast(const fl_type *from, const fl_type *to) {
    if (from->rank < 0 || to->rank < 0) return FL_OK;
    bool fits = from->rank <= to->rank;
    for (int back = 1; fits && back <= from->rank; back++) {
        int64_t a = from->dims[from->rank - back], b = to->dims[to->rank - back];
        fits = a == b || a == 1 || a < 0 || b < 0;
    }
    if (fits) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the shape %s does not broadcast to %s", fl_shape_text(from).text,
                        fl_shape_text(to).text);
}

static fl_status broadcast_like_shape(fl_call *call) {
    take_shape_of_second(call);
    return check_broadcast(fl_call_type(call, 0), fl_call_type(call, 1));
}

static fl_status broadcast_like_run(fl_call *call) {
    return fl_tensor_broadcast(call->inputs[0], &call->types[0], &call->outputs[0]);
}

static void broadcast_like_gradient(fl_backward *g) {
    g->input_slopes[0] = FL_APPLY(g->builder, "sum_like", g->slopes[0], g->inputs[0]);
}

static fl_status sum_like_shape(fl_call *call) {
    if (!fl_is_number(call->types[0].dtype)) return fl_refuse_dtype(call->types[0].dtype);
    take_shape_of_second(call);
    return check_broadcast(fl_call_type(call, 1), fl_call_type(call, 0));
}

static fl_status sum_like_run(fl_call *call) {
    fl_tensor *x = call->inputs[0];
    const fl_type *like = &call->types[0];
    if (fl_same_shape(&x->type, like)) {
        call->outputs[0] = fl_retain(x);
        return FL_OK;
    }
    fl_axes axes = 0;
    for (int axis = 0, missing = x->type.rank - like->rank; axis < x->type.rank; axis++)
        if (axis < missing || like->dims[axis - missing] == 1) axes |= 1U << axis;
    FL_TRY(fl_tensor_new(like, &call->outputs[0]));
    return fl_reduce(FL_SUM, x, axes, call->outputs[0]);
}

static void sum_like_gradient(fl_backward *g) {
    g->input_slopes[0] = FL_APPLY(g->builder, "broadcast_like", g->slopes[0], g->inputs[0]);
}

#define REDUCTION(op_name, gradient_rule, ...) \
    { \
        op_name, .inputs = 1, .params = params, .flags = FL_OP_ROWWISE, .data = &(const reduction_rule){__VA_ARGS__}, \
                 .shape = reduce_shape, .run = reduce_run, .gradient = (gradient_rule), \
                 .is_rowwise = counts_axes_from_the_end \
    }

const fl_op fl_ops_reductions[] = {
    REDUCTION("reduce_sum", sum_gradient, FL_SUM),
    REDUCTION("reduce_mean", mean_gradient, FL_MEAN),
    REDUCTION("reduce_prod", product_gradient, FL_PRODUCT),
    REDUCTION("reduce_max", extreme_gradient, FL_GREATEST),
    REDUCTION("reduce_min", extreme_gradient, FL_LEAST),
    REDUCTION("reduce_any", NULL, FL_GREATEST, .of_bools = true),
    REDUCTION("reduce_all", NULL, FL_LEAST, .of_bools = true),
    {"spread", .inputs = 2,
     .params = FL_PARAMS({"axes", FL_ARG_INTS}, {"keepdims", FL_ARG_INT}, {"average", FL_ARG_INT}),
     .shape = spread_shape, .run = spread_run, .gradient = spread_gradient},
    {"broadcast_like", .inputs = 2, .flags = FL_OP_ALLOCATES, .shape = broadcast_like_shape, .run = broadcast_like_run,
     .gradient = broadcast_like_gradient},
    {"sum_like", .inputs = 2, .flags = FL_OP_ALLOCATES, .shape = sum_like_shape, .run = sum_like_run,
     .gradient = sum_like_gradient},
    {0},
};
