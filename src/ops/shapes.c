// Ops that tell a tensor's shape, or give its items another without touching them.
#include <string.h>

#include "ops/moving.h"

// shape, size and rank

enum { DTYPE, SIZE_AXIS };
#define DTYPE_PARAM [DTYPE] = {"dtype", FL_ARG_INT, .number = FL_INT32}

static fl_status set_measure_type(fl_call *call, int rank) {
    int64_t dtype = call->args[DTYPE].integer;
    if (dtype != FL_INT32 && dtype != FL_INT64) return fl_error_set(FL_WRONG_TYPE, "the dtype must be int32 or int64");
    call->types[0] = (fl_type){(fl_dtype)dtype, rank, {fl_call_type(call, 0)->rank}};
    return FL_OK;
}

static fl_status give_measures(fl_call *call, const int64_t *measures, int rank) {
    FL_TRY(set_measure_type(call, rank));
    FL_TRY(fl_tensor_new(&call->types[0], &call->outputs[0]));
    fl_tensor *out = call->outputs[0];
    for (size_t i = 0; i < out->count; i++) {
        if (out->type.dtype == FL_INT64)
            ((int64_t *)out->data)[i] = measures[i];
        else if (measures[i] <= INT32_MAX)
            ((int32_t *)out->data)[i] = (int32_t)measures[i];
        else
            return fl_error_set(FL_INVALID_ARGUMENT, "%" PRId64 " does not fit in int32; ask for int64", measures[i]);
    }
    return FL_OK;
}

static fl_status vector_measure_shape(fl_call *call) { return set_measure_type(call, 1); }
static fl_status scalar_measure_shape(fl_call *call) { return set_measure_type(call, 0); }
static fl_status shape_run(fl_call *call) { return give_measures(call, fl_call_type(call, 0)->dims, 1); }
static fl_status rank_run(fl_call *call) { return give_measures(call, &(int64_t){fl_call_type(call, 0)->rank}, 0); }

// Of all axes, or of one.
static fl_status size_run(fl_call *call) {
    const fl_type *type = fl_call_type(call, 0);
    if (call->args[SIZE_AXIS].kind == FL_ARG_ABSENT || type->rank < 0)
        return give_measures(call, &(int64_t){fl_type_count(type)}, 0);
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[SIZE_AXIS].integer, type->rank, &axis));
    return give_measures(call, &type->dims[axis], 0);
}

// broadcast_shapes takes two shapes.

static fl_status broadcast_shapes(const fl_call *call, fl_type *shape) {
    fl_type other = *shape = fl_scalar_type(FL_INT64);
    FL_TRY(fl_call_read_sizes(call, 0, "a shape", shape));
    FL_TRY(fl_call_read_sizes(call, 1, "a shape", &other));
    return fl_type_broadcast(shape, &other);
}

static fl_status broadcast_shapes_shape(fl_call *call) {
    fl_type shape;
    FL_TRY(broadcast_shapes(call, &shape));
    call->types[0] = fl_vector_type(FL_INT64, shape.rank);
    return FL_OK;
}

static fl_status broadcast_shapes_run(fl_call *call) {
    fl_type shape;
    FL_TRY(broadcast_shapes(call, &shape));
    memcpy(call->outputs[0]->data, shape.dims, (size_t)shape.rank * sizeof *shape.dims);
    return FL_OK;
}

// bitcast. Narrower items get a new last axis, and wider ones use up the last.

static fl_status bitcast_shape(fl_call *call) {
    fl_type *type = &call->types[0];
    fl_dtype from = type->dtype;
    FL_TRY(fl_resolve_dtype(call->args[0].integer, &type->dtype));
    if (from == FL_STRING || type->dtype == FL_STRING || type->dtype == FL_BOOL)
        return fl_error_set(FL_WRONG_TYPE, "the bits of %s cannot be read as %s", fl_dtype_name(from),
                            fl_dtype_name(type->dtype));
    int64_t had = (int64_t)fl_dtype_size(from), has = (int64_t)fl_dtype_size(type->dtype);
    if (had == has || type->rank < 0) return FL_OK;
    if (had > has) return fl_type_insert_axis(type, type->rank, had / has);
    int64_t last = type->rank ? type->dims[type->rank - 1] : 0;
    if (last != FL_UNKNOWN_SIZE && last != has / had)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "%s becomes %s only from a last axis of size %" PRId64 ", not from the shape %s",
                            fl_dtype_name(from), fl_dtype_name(type->dtype), has / had, fl_shape_text(type).text);
    fl_type_remove_axis(type, type->rank - 1);
    return FL_OK;
}

// A copy, as a view might not be aligned for its dtype.
static fl_status bitcast_run(fl_call *call) {
    memcpy(call->outputs[0]->data, call->inputs[0]->data, fl_tensor_bytes(call->inputs[0]));
    return FL_OK;
}

// The rest share a kernel and a gradient.

static fl_status view_run(fl_call *call) {
    fl_tensor *x = call->inputs[0];
    if (!fl_same_shape(&x->type, &call->types[0])) return fl_tensor_view(x, &call->types[0], 0, &call->outputs[0]);
    call->outputs[0] = fl_retain(x);
    return FL_OK;
}

static void view_gradient(fl_backward *backward) {
    backward->input_slopes[0] = FL_APPLY(backward->builder, "reshape_like", backward->slopes[0], backward->inputs[0]);
}

// Works out the one dimension that `to` may leave open, and checks that the items fit.
static fl_status fit_items(const fl_type *from, fl_type *to, bool is_final) {
    int open_count = 0, open_axis = 0;
    size_t rest = 1;
    for (int axis = 0; axis < to->rank; axis++) {
        if (to->dims[axis] < FL_UNKNOWN_SIZE) return fl_type_check(to);
        if (to->dims[axis] == FL_UNKNOWN_SIZE)
            open_count++, open_axis = axis;
        else
            rest = fl_saturating_mul(rest, (size_t)to->dims[axis]);
    }
    if (is_final && open_count > 1)
        return fl_error_set(FL_INVALID_ARGUMENT, "only one dimension of the new shape may be -1, not %d", open_count);
    int64_t count = fl_type_count(from);
    if (count < 0 || to->rank < 0 || open_count > 1) return FL_OK;
    if (open_count == 0 || rest == 0 ? rest != (size_t)count : (size_t)count % rest != 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "the %" PRId64 " items of the shape %s cannot take the shape %s",
                            count, fl_shape_text(from).text, fl_shape_text(to).text);
    if (open_count == 1 && rest > 0) to->dims[open_axis] = (int64_t)((size_t)count / rest);
    return FL_OK;
}

static size_t count_without_zeros(const fl_type *type) {
    size_t count = 1;
    for (int axis = 0; axis < type->rank; axis++) count = fl_saturating_mul(count, (size_t)FL_MAX(type->dims[axis], 1));
    return count;
}

// For a rule that speaks of all the axes of an element, and so must not see the axis of a column.
static fl_status shape_rows(fl_call *call, fl_status (*rule)(const fl_call *call, fl_type *row)) {
    fl_type *type = &call->types[0];
    if (!call->on_columns) return rule(call, type);
    int64_t rows = type->dims[0];
    fl_type_remove_axis(type, 0);
    FL_TRY(rule(call, type));
    return fl_type_insert_axis(type, 0, rows);
}

static fl_status reshape_row(const fl_call *call, fl_type *to) {
    const fl_type given = *to, *from = &given;
    bool is_final = call->inputs[1]->data;
    FL_TRY(fl_call_read_shape(call, 1, to));
    FL_TRY(fit_items(from, to, is_final));
    // Beside a 0 any size would fit. As in TensorFlow, the other dimensions decide: (0, 2, 3) to (0, -1) is (0, 6).
    for (int axis = 0; is_final && axis < to->rank; axis++)
        if (to->dims[axis] < 0 && fl_type_count(from) == 0)
            to->dims[axis] = (int64_t)FL_MIN(count_without_zeros(from) / count_without_zeros(to), (size_t)INT64_MAX);
    return FL_OK;
}

static fl_status reshape_shape(fl_call *call) { return shape_rows(call, reshape_row); }

static fl_status reshape_like_shape(fl_call *call) {
    call->types[0] = *fl_call_type(call, 1);
    call->types[0].dtype = fl_call_type(call, 0)->dtype;
    return fit_items(fl_call_type(call, 0), &call->types[0], false);
}

static fl_status expand_dims_shape(fl_call *call) {
    if (fl_call_gives_up(call)) return FL_OK;
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[0].integer, call->types[0].rank + 1, &axis));
    return fl_type_insert_axis(&call->types[0], axis, 1);
}

static bool expand_dims_is_rowwise(const fl_arg *args) { return args[0].integer < 0; }

static fl_status squeeze_shape(fl_call *call) {
    if (fl_call_gives_up(call)) return FL_OK;
    const fl_arg *axes = &call->args[0];
    fl_type *type = &call->types[0];
    bool dropped[FL_MAX_RANK] = {0};
    for (size_t i = 0; i < axes->count; i++) {
        int axis = 0;
        FL_TRY(fl_resolve_axis(axes->ints[i], type->rank, &axis));
        if (type->dims[axis] != 1 && type->dims[axis] != FL_UNKNOWN_SIZE)
            return fl_error_set(FL_INVALID_ARGUMENT, "axis %d of the shape %s cannot be squeezed, as its size is not 1",
                                axis, fl_shape_text(type).text);
        dropped[axis] = true;
    }
    if (axes->count == 0 && fl_type_count(type) == FL_UNKNOWN_SIZE) type->rank = FL_UNKNOWN_SIZE;
    for (int axis = type->rank - 1; axis >= 0; axis--)
        if (axes->count ? dropped[axis] : type->dims[axis] == 1) fl_type_remove_axis(type, axis);
    return FL_OK;
}

static bool squeeze_is_rowwise(const fl_arg *args) {
    for (size_t i = 0; i < args[0].count; i++)
        if (args[0].ints[i] >= 0) return false;
    return args[0].count > 0;
}

static fl_status ensure_row(const fl_call *call, fl_type *type) {
    const fl_arg *dims = &call->args[0];
    fl_type promised = {type->dtype, (int)FL_MIN(dims->count, INT32_MAX)};
    for (int axis = 0; axis < FL_MIN(promised.rank, FL_MAX_RANK); axis++) promised.dims[axis] = dims->ints[axis];
    FL_TRY(fl_type_check(&promised));
    if (!fl_shapes_agree(type, &promised))
        return fl_error_set(FL_INVALID_ARGUMENT, "the tensor has the shape %s, but %s was promised",
                            fl_shape_text(type).text, fl_shape_text(&promised).text);
    fl_type_sharpen(type, &promised);
    return FL_OK;
}

static fl_status ensure_shape_shape(fl_call *call) { return shape_rows(call, ensure_row); }

enum { MEASURE = FL_OP_SELF_CONTAINED | FL_OP_GIVES_SHAPE, VIEW = FL_OP_ALLOCATES | FL_OP_MOVES_FIRST };

const fl_op fl_ops_shapes[] = {
    {"shape", .inputs = 1, .params = FL_PARAMS(DTYPE_PARAM), .flags = MEASURE, .shape = vector_measure_shape,
     .run = shape_run},
    {"size", .inputs = 1, .params = FL_PARAMS(DTYPE_PARAM, [SIZE_AXIS] = {"axis", FL_ARG_INT, FL_OPTIONAL}),
     .flags = MEASURE, .shape = scalar_measure_shape, .run = size_run},
    {"rank", .inputs = 1, .params = FL_PARAMS(DTYPE_PARAM), .flags = MEASURE, .shape = scalar_measure_shape,
     .run = rank_run},
    {"reshape", .inputs = 2, .flags = VIEW | FL_OP_ROWWISE, .shape = reshape_shape, .run = view_run,
     .gradient = view_gradient, .fixed_inputs = 1 << 1},
    {"reshape_like", .inputs = 2, .flags = VIEW, .shape = reshape_like_shape, .run = view_run,
     .gradient = view_gradient},
    {"expand_dims", .inputs = 1, .params = FL_PARAMS({"axis", FL_ARG_INT, FL_REQUIRED}), .flags = VIEW | FL_OP_ROWWISE,
     .shape = expand_dims_shape, .run = view_run, .gradient = view_gradient, .is_rowwise = expand_dims_is_rowwise},
    {"squeeze", .inputs = 1, .params = FL_PARAMS({"axes", FL_ARG_INTS}), .flags = VIEW | FL_OP_ROWWISE,
     .shape = squeeze_shape, .run = view_run, .gradient = view_gradient, .is_rowwise = squeeze_is_rowwise},
    {"ensure_shape", .inputs = 1, .params = FL_PARAMS({"shape", FL_ARG_INTS, FL_REQUIRED}),
     .flags = VIEW | FL_OP_ROWWISE, .shape = ensure_shape_shape, .run = view_run, .gradient = view_gradient},
    {"broadcast_shapes", .inputs = 2, .shape = broadcast_shapes_shape, .run = broadcast_shapes_run},
    {"bitcast", .inputs = 1, .params = FL_PARAMS({"dtype", FL_ARG_INT, FL_REQUIRED}), .shape = bitcast_shape,
     .run = bitcast_run},
    {0},
};
