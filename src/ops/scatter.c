// Reading and writing slices at coordinates. The last axis of the indices holds one coordinate for each leading axis.
#include <string.h>

#include "base/memory.h"
#include "ops/moving.h"
#include "tensor/convert.h"

enum { TENSOR, INDICES, UPDATES };

// The type of what the indices select, whose first `batch_dims` axes are matched with those of the tensor.
static fl_status selection_type(const fl_call *call, int64_t batch_dims, fl_type *out) {
    const fl_type *tensor = fl_call_type(call, TENSOR), *indices = fl_call_type(call, INDICES);
    FL_TRY(fl_call_need_integers(call, INDICES, "the indices"));
    *out = (fl_type){tensor->dtype, FL_UNKNOWN_SIZE};
    if (tensor->rank < 0 || indices->rank < 0) return FL_OK;
    if (batch_dims < 0 || batch_dims >= indices->rank || batch_dims > tensor->rank)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "indices of the shape %s into the shape %s need %" PRId64
                            " batch axes and one for coordinates",
                            fl_shape_text(indices).text, fl_shape_text(tensor).text, batch_dims);
    int64_t depth = indices->dims[indices->rank - 1];
    if (depth < 0) return FL_OK;
    if (depth > tensor->rank - batch_dims)
        return fl_error_set(FL_INVALID_ARGUMENT, "each index has %" PRId64 " coordinates, too many for the shape %s",
                            depth, fl_shape_text(tensor).text);
    out->rank = indices->rank - 1;
    memcpy(out->dims, indices->dims, sizeof out->dims);
    for (int axis = 0; axis < batch_dims; axis++) {
        if (out->dims[axis] < 0) out->dims[axis] = tensor->dims[axis];
        if (tensor->dims[axis] >= 0 && tensor->dims[axis] != out->dims[axis])
            return fl_error_set(FL_INVALID_ARGUMENT, "the shapes %s and %s differ in batch axis %d",
                                fl_shape_text(tensor).text, fl_shape_text(indices).text, axis);
    }
    for (int axis = (int)(batch_dims + depth); axis < tensor->rank; axis++)
        FL_TRY(fl_type_insert_axis(out, out->rank, tensor->dims[axis]));
    return FL_OK;
}

typedef struct slices {
    size_t count, items; // How many there are, and how long each is.
    size_t *starts;      // In items. The caller frees them, after a failure too.
} slices;

static fl_status locate(const fl_call *call, int batch_dims, slices *found) {
    const fl_type *type = fl_call_type(call, TENSOR);
    const fl_tensor *indices = call->inputs[INDICES];
    int last = indices->type.rank - 1, end = batch_dims + (int)indices->type.dims[last];
    fl_lines lines = fl_lines_along(&indices->type, batch_dims, last);
    found->items = fl_lines_along(type, 0, end).inner;
    if (found->items == 0 && indices->count == 0) return FL_OK;
    found->count = fl_saturating_mul(lines.outer, lines.length);
    FL_TRY(FL_NEW(found->starts, found->count));
    for (size_t i = 0, next = 0; i < found->count; i++) {
        size_t position = i / lines.length;
        for (int axis = batch_dims; axis < end; axis++) {
            int64_t index = fl_tensor_int(indices, next++);
            if (index < 0 || index >= type->dims[axis])
                return fl_error_set(FL_INVALID_ARGUMENT,
                                    "index %" PRId64 " is out of range [0, %" PRId64 ") for axis %d", index,
                                    type->dims[axis], axis);
            position = position * (size_t)type->dims[axis] + (size_t)index;
        }
        found->starts[i] = position * found->items;
    }
    return FL_OK;
}

static fl_status gather_nd_shape(fl_call *call) { return selection_type(call, call->args[0].integer, &call->types[0]); }

static fl_status gather_nd_run(fl_call *call) {
    const fl_tensor *from = call->inputs[TENSOR];
    slices picked = {0};
    fl_status status = locate(call, (int)call->args[0].integer, &picked);
    size_t bytes = picked.items * fl_dtype_size(from->type.dtype);
    for (size_t i = 0; i < picked.count && status == FL_OK; i++)
        memcpy((char *)call->outputs[0]->data + i * bytes, fl_item_at(from, (int64_t)picked.starts[i]), bytes);
    free(picked.starts);
    return status;
}

static void gather_nd_gradient(fl_backward *backward) { fl_gradient_of_picking(backward, "gather_nd"); }

// tensor_scatter_nd_* combine updates with a copy of the tensor, in the order of the indices.

typedef enum combination { REPLACE, ADD, SUBTRACT, LEAST, GREATEST } combination;

static combination combination_of(const fl_call *call) { return *(const combination *)call->op->data; }

// Sums are made in U, which for integers is unsigned so that they wrap.
#define DEFINE_COMBINE(T, U) \
    static void combine_##T(combination how, void *slice, const void *updates, size_t count) { \
        typedef T item; \
        item *to = slice; \
        const item *from = updates; \
        for (size_t i = 0; i < count; i++) { \
            if (how == ADD || how == SUBTRACT) \
                to[i] = (item)(how == ADD ? (U)to[i] + (U)from[i] : (U)to[i] - (U)from[i]); \
            else if (how == LEAST ? from[i] < to[i] : from[i] > to[i]) \
                to[i] = from[i]; \
        } \
    }
DEFINE_COMBINE(float, float)
DEFINE_COMBINE(double, double)
DEFINE_COMBINE(int32_t, uint32_t)
DEFINE_COMBINE(int64_t, uint64_t)
DEFINE_COMBINE(uint64_t, uint64_t)

// The dtype that items are combined as, which holds all their values.
static fl_dtype working_dtype(fl_dtype dtype, combination how) {
    if (how == REPLACE || fl_dtype_size(dtype) == 8) return dtype;
    return fl_is_float(dtype) ? FL_FLOAT32 : dtype == FL_UINT32 ? FL_INT64 : FL_INT32;
}

static void combine(combination how, fl_dtype dtype, void *slice, const void *updates, size_t count) {
    switch (dtype) {
    case FL_FLOAT32: combine_float(how, slice, updates, count); break;
    case FL_FLOAT64: combine_double(how, slice, updates, count); break;
    case FL_INT32: combine_int32_t(how, slice, updates, count); break;
    case FL_INT64: combine_int64_t(how, slice, updates, count); break;
    case FL_UINT64: combine_uint64_t(how, slice, updates, count); break;
    default: combine_float(how, slice, updates, 2 * count); // The parts of complex numbers.
    }
}

static fl_status scatter_shape(fl_call *call) {
    const fl_type *updates = fl_call_type(call, UPDATES);
    fl_type selected;
    FL_TRY(selection_type(call, 0, &selected));
    combination how = combination_of(call);
    if (how != REPLACE &&
        (selected.dtype == FL_STRING || (how >= LEAST && !fl_is_number(selected.dtype) && selected.dtype != FL_BOOL)))
        return fl_error_set(FL_WRONG_TYPE, "items of %s cannot be combined in this way", fl_dtype_name(selected.dtype));
    if (fl_type_fits(updates, &selected)) return FL_OK;
    return fl_error_set(updates->dtype == selected.dtype ? FL_INVALID_ARGUMENT : FL_WRONG_TYPE,
                        "the updates must be like what the indices select, %s, not %s", fl_type_text(&selected).text,
                        fl_type_text(updates).text);
}

static fl_status scatter_into(const fl_call *call, const fl_tensor *target, const fl_tensor *updates) {
    slices written = {0};
    fl_status status = locate(call, 0, &written);
    for (size_t i = 0; i < written.count && status == FL_OK; i++) {
        char *to = fl_item_at(target, (int64_t)written.starts[i]);
        const char *from = fl_item_at(updates, (int64_t)(i * written.items));
        if (combination_of(call) == REPLACE)
            memcpy(to, from, written.items * fl_dtype_size(target->type.dtype));
        else
            combine(combination_of(call), target->type.dtype, to, from, written.items);
    }
    free(written.starts);
    return status;
}

static fl_status scatter_run(fl_call *call) {
    const fl_tensor *tensor = call->inputs[TENSOR], *out = call->outputs[0];
    fl_type type = tensor->type;
    type.dtype = working_dtype(type.dtype, combination_of(call));
    if (type.dtype == out->type.dtype) {
        memcpy(out->data, tensor->data, out->count * fl_dtype_size(type.dtype));
        return scatter_into(call, out, call->inputs[UPDATES]);
    }
    fl_tensor *wide = NULL, *updates = NULL;
    fl_status status = fl_tensor_convert(call->inputs[TENSOR], type.dtype, &wide);
    if (status == FL_OK) status = fl_tensor_convert(call->inputs[UPDATES], type.dtype, &updates);
    if (status == FL_OK) status = scatter_into(call, wide, updates);
    if (status == FL_OK) fl_convert(out->data, out->type.dtype, wide->data, type.dtype, out->count);
    fl_release(wide);
    fl_release(updates);
    return status;
}

static void add_gradient(fl_backward *backward) {
    fl_builder *b = backward->builder;
    backward->input_slopes[TENSOR] = backward->slopes[0];
    backward->input_slopes[UPDATES] = FL_APPLY(b, "gather_nd", backward->slopes[0], backward->inputs[INDICES]);
}

static void subtract_gradient(fl_backward *backward) {
    add_gradient(backward);
    backward->input_slopes[UPDATES] = FL_APPLY(backward->builder, "negative", backward->input_slopes[UPDATES]);
}

static void replace_gradient(fl_backward *backward) {
    fl_builder *b = backward->builder;
    fl_value slope = backward->slopes[0];
    fl_value zeros = FL_APPLY(b, "broadcast_like", fl_scalar_like(b, slope, 0), backward->inputs[UPDATES]);
    add_gradient(backward);
    backward->input_slopes[TENSOR] = FL_APPLY(b, "tensor_scatter_nd_update", slope, backward->inputs[INDICES], zeros);
}

// Zeros, False or empty strings.
static fl_value blank(fl_builder *builder, fl_value like, fl_value shape) {
    fl_type type = fl_scalar_type(fl_builder_type(builder, like).dtype);
    fl_tensor *item = NULL;
    fl_builder_fail(builder, fl_tensor_create(&type, NULL, &item));
    fl_value value = fl_builder_constant(builder, item);
    fl_release(item);
    return FL_APPLY(builder, "broadcast_to", value, shape);
}

static fl_status scatter_nd_expand(fl_expansion *expansion) {
    fl_builder *b = expansion->builder;
    fl_value indices = expansion->inputs[0], updates = expansion->inputs[1];
    const char *op =
        fl_builder_type(b, updates).dtype == FL_STRING ? "tensor_scatter_nd_update" : "tensor_scatter_nd_add";
    expansion->outputs[0] = FL_APPLY(b, op, blank(b, updates, expansion->inputs[2]), indices, updates);
    return FL_OK;
}

// dynamic_stitch takes all its indices, and then as many tensors of rows.
static fl_status stitch_expand(fl_expansion *expansion) {
    fl_builder *b = expansion->builder;
    size_t count = expansion->input_count / 2;
    const fl_value *indices = expansion->inputs, *data = indices + count;
    if (expansion->input_count % 2)
        return fl_error_set(FL_INVALID_ARGUMENT, "each tensor of indices needs one of data");
    const fl_arg *as_int64 = FL_ARGS(fl_arg_int("dtype", FL_INT64)), *last_axis = FL_ARGS(fl_arg_int("axis", -1));
    fl_value greatest = fl_builder_ints(b, &(int64_t){-1}, 1);
    for (size_t i = 0; i < count; i++) {
        fl_value most = FL_APPLY(b, "reduce_max", indices[i]);
        greatest = FL_APPLY(b, "maximum", greatest, FL_APPLY_WITH(b, "cast", as_int64, most));
    }
    fl_value row_shape = FL_APPLY_WITH(b, "subscript", FL_ARGS(fl_arg_string("key", "?:")), fl_shape_of(b, data[0]),
                                       FL_APPLY(b, "rank", indices[0]));
    fl_value length = FL_APPLY(b, "add", greatest, fl_scalar_like(b, greatest, 1));
    fl_value merged = blank(b, data[0], FL_APPLY(b, "concat", length, row_shape));
    for (size_t i = 0; i < count; i++)
        merged = FL_APPLY(b, "tensor_scatter_nd_update", merged, FL_APPLY_WITH(b, "expand_dims", last_axis, indices[i]),
                          data[i]);
    expansion->outputs[0] = merged;
    return FL_OK;
}

// unravel_index takes positions in row-major order and a shape, and gives their coordinates along a new first axis.

static fl_status unravel_shape(fl_call *call) {
    fl_type dims;
    FL_TRY(fl_call_need_integers(call, 0, "the indices"));
    FL_TRY(fl_call_read_sizes(call, 1, "the dimensions", &dims));
    call->types[0].dtype = FL_INT64;
    return fl_type_insert_axis(&call->types[0], 0, dims.rank);
}

static fl_status unravel_run(fl_call *call) {
    const fl_tensor *indices = call->inputs[0];
    fl_type dims = {FL_INT64};
    FL_TRY(fl_call_read_shape(call, 1, &dims));
    int64_t *coordinates = call->outputs[0]->data, limit = fl_type_count(&dims);
    for (size_t i = 0; i < indices->count; i++) {
        int64_t rest = fl_tensor_int(indices, i);
        if (rest < 0 || rest >= limit)
            return fl_error_set(FL_INVALID_ARGUMENT, "index %" PRId64 " is out of range for the shape %s", rest,
                                fl_shape_text(&dims).text);
        for (int axis = dims.rank - 1; axis >= 0; rest /= dims.dims[axis--])
            coordinates[(size_t)axis * indices->count + i] = rest % dims.dims[axis];
    }
    return FL_OK;
}

#define SCATTER(how) .inputs = 3, .data = &(const combination){how}, .shape = scatter_shape, .run = scatter_run

const fl_op fl_ops_scatter[] = {
    {"gather_nd", .inputs = 2, .params = FL_PARAMS({"batch_dims", FL_ARG_INT}), .flags = FL_OP_MOVES_FIRST,
     .shape = gather_nd_shape, .run = gather_nd_run, .gradient = gather_nd_gradient},
    {"tensor_scatter_nd_update", SCATTER(REPLACE), .gradient = replace_gradient},
    {"tensor_scatter_nd_add", SCATTER(ADD), .gradient = add_gradient},
    {"tensor_scatter_nd_sub", SCATTER(SUBTRACT), .gradient = subtract_gradient},
    {"tensor_scatter_nd_min", SCATTER(LEAST)},
    {"tensor_scatter_nd_max", SCATTER(GREATEST)},
    {"scatter_nd", .inputs = 3, .expand = scatter_nd_expand},
    {"dynamic_stitch", .inputs = 2, .optional_inputs = FL_ANY_NUMBER, .expand = stitch_expand},
    {"unravel_index", .inputs = 2, .shape = unravel_shape, .run = unravel_run},
    {0},
};
