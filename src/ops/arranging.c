// Rarer ways to arrange items, each made of common ops.
#include "ops/moving.h"

static fl_value as_int64(fl_builder *b, fl_value x) {
    return FL_APPLY_WITH(b, "cast", FL_ARGS(fl_arg_int("dtype", FL_INT64)), x);
}

static fl_value int64_scalar(fl_builder *b, double value) { return fl_builder_scalar(b, FL_INT64, value); }
static fl_value count_to(fl_builder *b, fl_value n) {
    return FL_APPLY(b, "range", int64_scalar(b, 0), n, int64_scalar(b, 1));
}

static fl_value size_along(fl_builder *b, fl_value x, int64_t axis) {
    return FL_APPLY_WITH(b, "size", FL_ARGS(fl_arg_int("dtype", FL_INT64), fl_arg_int("axis", axis)), x);
}

static fl_value with_axis(fl_builder *b, fl_value x, int64_t axis) {
    return FL_APPLY_WITH(b, "expand_dims", FL_ARGS(fl_arg_int("axis", axis)), x);
}

static fl_status need_integers(const fl_expansion *expansion, size_t input, int rank, const char *name) {
    fl_type type = fl_builder_type(expansion->builder, expansion->inputs[input]);
    if (!fl_is_integer(type.dtype))
        return fl_error_set(FL_WRONG_TYPE, "%s must have an integer dtype, not %s", name, fl_dtype_name(type.dtype));
    if (rank < 0 || type.rank < 0 || type.rank == rank) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "%s must have %d axes, not the shape %s", name, rank,
                        fl_shape_text(&type).text);
}

static void require_within(fl_builder *b, fl_value x, fl_value least, fl_value most, const char *message) {
    fl_value holds =
        FL_APPLY(b, "logical_and", FL_APPLY(b, "greater_equal", x, least), FL_APPLY(b, "less_equal", x, most));
    FL_APPLY_WITH(b, "assert", FL_ARGS(fl_arg_string("message", message)), holds, x);
}

static fl_status roll_expand(fl_expansion *expansion) {
    fl_builder *b = expansion->builder;
    FL_TRY(need_integers(expansion, 1, 0, "the shift"));
    fl_value x = expansion->inputs[0], size = size_along(b, x, expansion->args[0].integer);
    fl_value period = FL_APPLY(b, "maximum", size, int64_scalar(b, 1));
    fl_value shift = FL_APPLY(b, "floormod", as_int64(b, expansion->inputs[1]), period);
    fl_value cut = FL_APPLY(b, "subtract", size, shift), one = int64_scalar(b, 1);
    fl_value origins = FL_APPLY(b, "concat", FL_APPLY(b, "range", cut, size, one), count_to(b, cut));
    fl_value rolled = FL_APPLY_WITH(b, "gather", expansion->args, x, origins);
    expansion->outputs[0] = FL_APPLY(b, "reshape_like", rolled, x);
    return FL_OK;
}

enum { SEQ_AXIS, BATCH_AXIS };

static fl_status reverse_sequence_expand(fl_expansion *expansion) {
    fl_builder *b = expansion->builder;
    fl_value x = expansion->inputs[0];
    int rank = fl_builder_type(b, x).rank, along = 0, batch = 0;
    if (rank < 0) return fl_error_set(FL_INVALID_ARGUMENT, "the number of axes must be known; use ensure_shape");
    FL_TRY(need_integers(expansion, 1, 1, "the lengths"));
    FL_TRY(fl_resolve_axis(expansion->args[SEQ_AXIS].integer, rank, &along));
    FL_TRY(fl_resolve_axis(expansion->args[BATCH_AXIS].integer, rank, &batch));
    if (along == batch) return fl_error_set(FL_INVALID_ARGUMENT, "`seq_axis` and `batch_axis` must differ");

    fl_value size = size_along(b, x, along), steps = count_to(b, size), lengths = as_int64(b, expansion->inputs[1]);
    require_within(b, lengths, int64_scalar(b, 0), size, "a length is negative or past the end of `seq_axis`:");
    fl_value last = with_axis(b, FL_APPLY(b, "subtract", lengths, int64_scalar(b, 1)), -1);
    fl_value origins =
        FL_APPLY(b, "select", FL_APPLY(b, "less_equal", steps, last), FL_APPLY(b, "subtract", last, steps), steps);

    int64_t swap[FL_MAX_RANK]; // Brings the batch axis to the front, and back again.
    for (int axis = 0; axis < rank; axis++) swap[axis] = axis == 0 ? batch : axis == batch ? 0 : axis;
    const fl_arg *swapping = FL_ARGS(fl_arg_ints("perm", swap, (size_t)rank));
    const fl_arg *by_row = FL_ARGS(fl_arg_int("axis", swap[along]), fl_arg_int("batch_dims", 1));
    fl_value reversed = FL_APPLY_WITH(b, "gather", by_row, FL_APPLY_WITH(b, "transpose", swapping, x), origins);
    expansion->outputs[0] = FL_APPLY_WITH(b, "transpose", swapping, reversed);
    return FL_OK;
}

static size_t count_partitions(const fl_arg *args, size_t input_count) { return (size_t)args[0].integer; }

static fl_status partition_expand(fl_expansion *expansion) {
    fl_builder *b = expansion->builder;
    FL_TRY(need_integers(expansion, 1, FL_UNKNOWN_SIZE, "the partitions"));
    fl_value data = expansion->inputs[0], partitions = as_int64(b, expansion->inputs[1]);
    require_within(b, partitions, int64_scalar(b, 0), int64_scalar(b, (double)expansion->output_count - 1),
                   "a partition is negative or not below `count`:");
    if (fl_builder_type(b, partitions).rank <= 0)
        data = with_axis(b, data, 0), partitions = with_axis(b, partitions, 0);
    for (size_t i = 0; i < expansion->output_count; i++)
        expansion->outputs[i] =
            FL_APPLY(b, "boolean_mask", data, FL_APPLY(b, "equal", partitions, int64_scalar(b, (double)i)));
    return FL_OK;
}

static size_t count_grids(const fl_arg *args, size_t input_count) { return input_count; }

// With `xy`, the first two inputs trade axes.
static fl_status meshgrid_expand(fl_expansion *expansion) {
    fl_builder *b = expansion->builder;
    size_t count = expansion->input_count, axes[FL_MAX_RANK];
    if (count > FL_MAX_RANK) return fl_error_set(FL_INVALID_ARGUMENT, "a grid has at most %d axes", FL_MAX_RANK);
    fl_value sizes[FL_MAX_RANK] = {0}, lines[FL_MAX_RANK];
    for (size_t i = 0; i < count; i++) {
        axes[i] = expansion->args[0].integer && count > 1 && i < 2 ? 1 - i : i;
        int64_t line[FL_MAX_RANK];
        for (size_t axis = 0; axis < count; axis++) line[axis] = axis == axes[i] ? -1 : 1;
        lines[i] = FL_APPLY(b, "reshape", expansion->inputs[i], fl_builder_ints(b, line, count));
        sizes[axes[i]] = size_along(b, lines[i], (int64_t)axes[i]);
    }
    fl_value shape = fl_builder_apply(b, "stack", sizes, count, NULL);
    for (size_t i = 0; i < count; i++) expansion->outputs[i] = FL_APPLY(b, "broadcast_to", lines[i], shape);
    return FL_OK;
}

// linspace takes a start, a stop and a count. Both ends are exact.
static fl_status linspace_expand(fl_expansion *expansion) {
    fl_builder *b = expansion->builder;
    fl_value start = expansion->inputs[0], stop = expansion->inputs[1], span = FL_APPLY(b, "subtract", stop, start);
    fl_type type = fl_builder_type(b, span);
    int64_t axis = expansion->args[0].integer;
    if (fl_builder_failed(b)) return FL_OK;
    if (!fl_is_float(type.dtype))
        return fl_error_set(FL_WRONG_TYPE, "the ends must be floats, not %s", fl_dtype_name(type.dtype));
    if (type.rank < 0) return fl_error_set(FL_INVALID_ARGUMENT, "the number of axes must be known; use ensure_shape");
    FL_TRY(need_integers(expansion, 2, 0, "the count"));
    int at = 0;
    FL_TRY(fl_resolve_axis(axis, type.rank + 1, &at));

    const fl_arg *as_ends = FL_ARGS(fl_arg_int("dtype", type.dtype));
    fl_value count = as_int64(b, expansion->inputs[2]), steps = count_to(b, count), one = int64_scalar(b, 1);
    for (int i = at; i < type.rank; i++) steps = with_axis(b, steps, -1);
    fl_value gaps = FL_APPLY(b, "maximum", FL_APPLY(b, "subtract", count, one), one);
    fl_value delta = FL_APPLY(b, "divide", with_axis(b, span, at), FL_APPLY_WITH(b, "cast", as_ends, gaps));
    start = with_axis(b, FL_APPLY(b, "broadcast_like", start, span), at);
    stop = with_axis(b, FL_APPLY(b, "broadcast_like", stop, span), at);
    fl_value points =
        FL_APPLY(b, "add", start, FL_APPLY(b, "multiply", delta, FL_APPLY_WITH(b, "cast", as_ends, steps)));
    points = FL_APPLY(b, "select", FL_APPLY(b, "equal", steps, gaps), stop, points);
    expansion->outputs[0] = FL_APPLY(b, "select", FL_APPLY(b, "less", steps, one), start, points);
    return FL_OK;
}

const fl_op fl_ops_arranging[] = {
    {"roll", .inputs = 2, .params = FL_PARAMS({"axis", FL_ARG_INT, FL_REQUIRED}), .expand = roll_expand},
    {"reverse_sequence", .inputs = 2,
     .params = FL_PARAMS([SEQ_AXIS] = {"seq_axis", FL_ARG_INT, FL_REQUIRED}, [BATCH_AXIS] = {"batch_axis", FL_ARG_INT}),
     .expand = reverse_sequence_expand},
    {"dynamic_partition", .inputs = 2, .params = FL_PARAMS({"count", FL_ARG_INT, FL_REQUIRED}),
     .count_outputs = count_partitions, .expand = partition_expand},
    {"meshgrid", .inputs = 1, .optional_inputs = FL_ANY_NUMBER, .params = FL_PARAMS({"xy", FL_ARG_INT, .number = 1}),
     .count_outputs = count_grids, .expand = meshgrid_expand},
    {"linspace", .inputs = 3, .params = FL_PARAMS({"axis", FL_ARG_INT}), .expand = linspace_expand},
    {0},
};
