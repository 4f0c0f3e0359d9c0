// Picking items by their indices or by a mask.
#include <string.h>

#include "ops/moving.h"
#include "tensor/convert.h"

enum { PARAMS, INDICES, SLOPE };
enum { AXIS, BATCH_DIMS };

static fl_status resolve_axes(const fl_call *call, int *batch_dims, int *axis) {
    int64_t batch = call->args[BATCH_DIMS].integer, most = fl_call_type(call, INDICES)->rank;
    if (batch < -most || batch > most)
        return fl_error_set(FL_INVALID_ARGUMENT, "`batch_dims` is %" PRId64 ", but the indices have %" PRId64 " axes",
                            batch, most);
    *batch_dims = (int)(batch < 0 ? batch + most : batch);
    int64_t given = call->args[AXIS].kind == FL_ARG_ABSENT ? batch : call->args[AXIS].integer;
    FL_TRY(fl_resolve_axis(given, fl_call_type(call, PARAMS)->rank, axis));
    if (*axis >= *batch_dims) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "axis %d is one of the %d batch axes", *axis, *batch_dims);
}

static fl_status gather_shape(fl_call *call) {
    FL_TRY(fl_call_need_integers(call, INDICES, "the indices"));
    if (fl_call_gives_up(call)) return FL_OK;
    const fl_type *indices = fl_call_type(call, INDICES);
    fl_type *out = &call->types[0];
    int batch_dims = 0, axis = 0;
    FL_TRY(resolve_axes(call, &batch_dims, &axis));
    for (int i = 0; i < batch_dims; i++) {
        if (out->dims[i] < 0) out->dims[i] = indices->dims[i];
        if (indices->dims[i] >= 0 && indices->dims[i] != out->dims[i])
            return fl_error_set(FL_INVALID_ARGUMENT, "the shapes %s and %s differ in batch axis %d",
                                fl_shape_text(out).text, fl_shape_text(indices).text, i);
    }
    fl_type_remove_axis(out, axis);
    for (int i = batch_dims; i < indices->rank; i++) FL_TRY(fl_type_insert_axis(out, axis++, indices->dims[i]));
    return FL_OK;
}

// Seen from `axis`, the params are tables of rows. This works on one table and the rows that are picked from it.
typedef void table_kernel(char *table, char *picked, const int64_t *indices, size_t picks, size_t row_bytes);

static fl_status check_indices(const fl_tensor *indices, int axis, size_t limit) {
    const int64_t *values = indices->data;
    for (size_t i = 0; i < indices->count; i++) {
        if ((uint64_t)values[i] < limit) continue;
        fl_status status = fl_error_set(FL_INVALID_ARGUMENT, "index %" PRId64 " is out of range [0, %zu) for axis %d",
                                        values[i], limit, axis);
        if (indices->type.rank == 0) return status;
        return fl_error_set_row(status, (int64_t)(i / fl_lines_along(&indices->type, 0, 1).inner));
    }
    return FL_OK;
}

static fl_status for_each_table(const fl_call *call, const fl_tensor *params, const fl_tensor *picked,
                                table_kernel *kernel) {
    const fl_type *type = &params->type;
    fl_tensor *indices = NULL;
    int batch_dims = 0, axis = 0;
    FL_TRY(resolve_axes(call, &batch_dims, &axis));
    FL_TRY(fl_tensor_convert(call->inputs[INDICES], FL_INT64, &indices));
    fl_lines lines = fl_lines_along(type, axis, axis + 1);
    size_t tables = picked->count ? lines.outer : 0, row_bytes = lines.inner * fl_dtype_size(type->dtype);
    size_t per_batch = fl_lines_along(type, batch_dims, axis).length;
    size_t picks = fl_lines_along(&indices->type, 0, batch_dims).inner;
    fl_status status = check_indices(indices, axis, lines.length);
    for (size_t i = 0; i < tables && status == FL_OK; i++)
        kernel((char *)params->data + i * lines.length * row_bytes, (char *)picked->data + i * picks * row_bytes,
               (const int64_t *)indices->data + i / per_batch * picks, picks, row_bytes);
    fl_release(indices);
    return status;
}

FL_INLINE void copy_sized_rows(const char *table, char *picked, const int64_t *indices, size_t picks, size_t size) {
    for (size_t i = 0; i < picks; i++) memcpy(picked + i * size, table + (size_t)indices[i] * size, size);
}

// The cases give the compiler a constant size, which makes each copy one move.
static void copy_rows(char *table, char *picked, const int64_t *indices, size_t picks, size_t row_bytes) {
    switch (row_bytes) {
    case 1: copy_sized_rows(table, picked, indices, picks, 1); break;
    case 4: copy_sized_rows(table, picked, indices, picks, 4); break;
    case 8: copy_sized_rows(table, picked, indices, picks, 8); break;
    default: copy_sized_rows(table, picked, indices, picks, row_bytes);
    }
}

static fl_status gather_run(fl_call *call) {
    return for_each_table(call, call->inputs[PARAMS], call->outputs[0], copy_rows);
}

static bool gather_is_rowwise(const fl_arg *args) { return args[AXIS].integer == 0 && args[BATCH_DIMS].integer == 0; }

static void gather_gradient(fl_backward *backward) {
    fl_builder *b = backward->builder;
    fl_value params = backward->inputs[PARAMS], slope = backward->slopes[0];
    backward->input_slopes[PARAMS] =
        FL_APPLY_WITH(b, "gather_gradient", backward->args, params, backward->inputs[INDICES], slope);
}

// gather_gradient takes the inputs of gather and then a slope, whose rows it adds up where they were picked from.

static fl_status add_back_shape(fl_call *call) {
    const fl_type *slope = fl_call_type(call, SLOPE);
    FL_TRY(gather_shape(call));
    if (!fl_is_float(slope->dtype) || !fl_type_fits(slope, &call->types[0]))
        return fl_error_set(FL_INVALID_ARGUMENT, "the slope must be floats like what was gathered, %s, not %s",
                            fl_type_text(&call->types[0]).text, fl_type_text(slope).text);
    call->types[0] = *fl_call_type(call, PARAMS);
    return FL_OK;
}

#define DEFINE_ADD_ROWS(T) \
    static void add_##T##_rows(char *table, char *picked, const int64_t *indices, size_t picks, size_t row_bytes) { \
        typedef T item; \
        for (size_t i = 0; i < picks; i++) { \
            item *restrict sums = (void *)(table + (size_t)indices[i] * row_bytes); \
            const item *restrict row = (void *)(picked + i * row_bytes); \
            for (size_t j = 0; j < row_bytes / sizeof(item); j++) sums[j] += row[j]; \
        } \
    }
DEFINE_ADD_ROWS(float)
DEFINE_ADD_ROWS(double)

// Halves are summed as float32.
static fl_status add_back_run(fl_call *call) {
    fl_type type = call->types[0];
    if (fl_is_half(type.dtype)) type.dtype = FL_FLOAT32;
    fl_tensor *sums = NULL, *slope = NULL;
    fl_status status = fl_tensor_create(&type, NULL, &sums);
    if (status == FL_OK) status = fl_tensor_convert(call->inputs[SLOPE], type.dtype, &slope);
    if (status == FL_OK)
        status = for_each_table(call, sums, slope, type.dtype == FL_FLOAT32 ? add_float_rows : add_double_rows);
    if (status == FL_OK) status = fl_tensor_convert(sums, call->types[0].dtype, &call->outputs[0]);
    fl_release(sums);
    fl_release(slope);
    return status;
}

// Masks

// Unknown while the mask is.
static fl_status count_set(const fl_tensor *mask, int64_t *count) {
    if (mask->type.dtype != FL_BOOL)
        return fl_error_set(FL_WRONG_TYPE, "a mask must have the dtype bool, not %s", fl_dtype_name(mask->type.dtype));
    int64_t set = 0;
    for (size_t i = 0; i < mask->count; i++) set += ((const uint8_t *)mask->data)[i] != 0;
    *count = mask->data ? set : FL_UNKNOWN_SIZE;
    return FL_OK;
}

// The mask covers the axes of x from `axis` on, which become one.
static fl_status mask_shape(fl_call *call) {
    const fl_type *mask = fl_call_type(call, 1);
    fl_type *out = &call->types[0];
    int64_t kept = 0;
    int axis = 0;
    FL_TRY(count_set(call->inputs[1], &kept));
    if (mask->rank == 0) return fl_error_set(FL_INVALID_ARGUMENT, "a mask cannot be a scalar");
    if (fl_call_gives_up(call)) return FL_OK;
    FL_TRY(fl_resolve_axis(call->args[0].integer, out->rank, &axis));
    fl_type covered = {.rank = FL_MIN(mask->rank, out->rank - axis)};
    for (int i = 0; i < covered.rank; i++) covered.dims[i] = out->dims[axis + i];
    if (!fl_shapes_agree(&covered, mask))
        return fl_error_set(FL_INVALID_ARGUMENT, "a mask of the shape %s does not fit the shape %s at axis %d",
                            fl_shape_text(mask).text, fl_shape_text(out).text, axis);
    for (int i = 1; i < mask->rank; i++) fl_type_remove_axis(out, axis);
    out->dims[axis] = kept;
    return FL_OK;
}

static fl_status mask_run(fl_call *call) {
    const fl_tensor *x = call->inputs[0], *mask = call->inputs[1], *out = call->outputs[0];
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[0].integer, x->type.rank, &axis));
    fl_lines lines = fl_lines_along(&out->type, axis, axis + 1);
    size_t tables = out->count ? lines.outer : 0, row_bytes = lines.inner * fl_dtype_size(x->type.dtype);
    const char *from = x->data;
    char *to = out->data;
    for (size_t table = 0; table < tables; table++) {
        for (size_t i = 0; i < mask->count; i++, from += row_bytes) {
            if (!((const uint8_t *)mask->data)[i]) continue;
            memcpy(to, from, row_bytes);
            to += row_bytes;
        }
    }
    return FL_OK;
}

static void mask_gradient(fl_backward *backward) { fl_gradient_of_picking(backward, "boolean_mask"); }

// The coordinates of each true item, one to a row.
static fl_status argwhere_shape(fl_call *call) {
    call->types[0] = (fl_type){FL_INT64, 2, {0, fl_call_type(call, 0)->rank}};
    return count_set(call->inputs[0], &call->types[0].dims[0]);
}

static fl_status argwhere_run(fl_call *call) {
    const fl_tensor *mask = call->inputs[0];
    int64_t *row = call->outputs[0]->data, at[FL_MAX_RANK] = {0};
    int rank = mask->type.rank;
    for (size_t i = 0; i < mask->count; i++) {
        if (((const uint8_t *)mask->data)[i])
            for (int axis = 0; axis < rank; axis++) *row++ = at[axis];
        for (int axis = rank - 1; axis >= 0 && ++at[axis] == mask->type.dims[axis]; axis--) at[axis] = 0;
    }
    return FL_OK;
}

// The axis is `batch_dims` by default.
static const fl_param gather_params[] = {
    [AXIS] = {"axis", FL_ARG_INT, FL_OPTIONAL}, [BATCH_DIMS] = {"batch_dims", FL_ARG_INT}, {0}};

const fl_op fl_ops_gather[] = {
    {"gather", .inputs = 2, .params = gather_params, .flags = FL_OP_MOVES_FIRST | FL_OP_ROWWISE, .shape = gather_shape,
     .run = gather_run, .gradient = gather_gradient, .is_rowwise = gather_is_rowwise, .fixed_inputs = 1 << PARAMS},
    {"gather_gradient", .inputs = 3, .params = gather_params, .flags = FL_OP_ALLOCATES, .shape = add_back_shape,
     .run = add_back_run},
    {"boolean_mask", .inputs = 2, .params = FL_PARAMS({"axis", FL_ARG_INT}), .shape = mask_shape, .run = mask_run,
     .gradient = mask_gradient},
    {"argwhere", .inputs = 1, .shape = argwhere_shape, .run = argwhere_run},
    {0},
};
