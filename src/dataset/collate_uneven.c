#include "dataset/collate_uneven.h"

#include <string.h>

#include "base/memory.h"
#include "tensor/uneven.h"

// Makes the first `count` axes one, of `size`.
static void merge_axes(fl_type *type, size_t count, int64_t size) {
    for (size_t i = 1; i < count; i++) fl_type_remove_axis(type, 0);
    type->dims[0] = size;
}

fl_status fl_ragged_batch_spec(const fl_spec *row, int64_t size, size_t ragged_rank, fl_dtype splits, fl_spec **out) {
    fl_type types[FL_MAX_RANK + 1] = {row->types[0]};
    merge_axes(&types[0], ragged_rank + 1 - row->width, FL_UNKNOWN_SIZE);
    for (size_t level = 1; level <= ragged_rank; level++) types[level] = fl_vector_type(splits, FL_UNKNOWN_SIZE);
    if (size >= 0 && size < INT64_MAX) types[1].dims[0] = size + 1;
    return fl_spec_ragged(types, ragged_rank, splits, out);
}

fl_status fl_sparse_batch_spec(fl_dtype dtype, int64_t row_rank, fl_spec **out) {
    int64_t rank = row_rank < 0 || row_rank == INT64_MAX ? FL_UNKNOWN_SIZE : row_rank + 1;
    return fl_spec_sparse((fl_type[]){{FL_INT64, 2, {FL_UNKNOWN_SIZE, rank}},
                                      fl_vector_type(dtype, FL_UNKNOWN_SIZE),
                                      fl_vector_type(FL_INT64, rank)},
                          out);
}

// The components of one leaf, row after row.
typedef struct rows {
    fl_tensor **parts;
    size_t count, width;
} rows;

static fl_tensor *const *row_at(const rows *in, size_t row) { return in->parts + row * in->width; }

static fl_status blame(fl_status status, size_t row) {
    return status == FL_OK ? FL_OK : fl_error_set_row(status, (int64_t)row);
}

// The items of one component of all the rows, end to end.
static fl_status join_items(const rows *in, size_t part, const fl_type *type, fl_tensor **out) {
    FL_TRY(fl_tensor_new(type, out));
    char *to = (*out)->data;
    for (size_t row = 0; row < in->count; row++) {
        const fl_tensor *own = row_at(in, row)[part];
        size_t size = own->count * fl_dtype_size(type->dtype);
        memcpy(to, own->data, size);
        to += size;
    }
    return fl_tensor_own_strings(*out);
}

// Ragged

// How many slices a row has at a depth: 1 at depth 0, its length at depth 1, and so on.
static int64_t slices_at(const rows *in, size_t row, size_t depth) {
    fl_tensor *const *parts = row_at(in, row);
    if (depth == 0) return 1;
    if (depth < in->width) return (int64_t)parts[depth]->count - 1;
    fl_type leading = parts[0]->type;
    leading.rank = (int)(depth + 1 - in->width);
    return fl_type_count(&leading);
}

static int64_t total_slices_at(const rows *in, size_t depth) {
    int64_t total = 0;
    for (size_t row = 0; row < in->count; row++)
        if (__builtin_add_overflow(total, slices_at(in, row, depth), &total)) return INT64_MAX;
    return total;
}

// The splits that say which slices at `depth` + 1 make each at `depth`.
static fl_status join_splits(const rows *in, size_t depth, fl_dtype dtype, fl_tensor **out) {
    if (total_slices_at(in, depth + 1) >= (dtype == FL_INT32 ? INT32_MAX : INT64_MAX))
        return fl_error_set(FL_INVALID_ARGUMENT, "the batch is too large for row splits of %s", fl_dtype_name(dtype));
    fl_type type = fl_vector_type(dtype, total_slices_at(in, depth) + 1);
    FL_TRY(fl_tensor_new(&type, out));
    size_t at = 0;
    int64_t start = 0;
    for (size_t row = 0; row < in->count; row++) {
        int64_t count = slices_at(in, row, depth), inner = slices_at(in, row, depth + 1);
        const fl_tensor *own = depth > 0 && depth < in->width ? row_at(in, row)[depth] : NULL;
        for (int64_t i = 0; i < count; i++)
            fl_set_split(*out, at++, start + (own ? fl_split_at(own, (size_t)i) : i * (inner / count)));
        start += inner;
    }
    fl_set_split(*out, at, start);
    return FL_OK;
}

static fl_status join_ragged(const rows *in, const fl_spec *to, fl_tensor **out) {
    size_t ragged_rank = to->width - 1, merged = to->width - in->width;
    fl_type values = {0};
    for (size_t row = 0; row < in->count; row++) {
        FL_TRY(blame(fl_check_ragged(row_at(in, row), in->width - 1), row));
        fl_type own = row_at(in, row)[0]->type;
        if ((size_t)own.rank < merged) return blame(fl_error_set(FL_INVALID_ARGUMENT, "it has too few axes"), row);
        merge_axes(&own, merged, FL_UNKNOWN_SIZE);
        if (row == 0) values = own;
        if (!fl_same_shape(&own, &values))
            return blame(fl_error_set(FL_INVALID_ARGUMENT,
                                      "its values have the shape %s in row %zu of a batch but %s in row 0",
                                      fl_shape_text(&own).text, row, fl_shape_text(&values).text),
                         row);
    }
    for (size_t depth = 0; depth < ragged_rank; depth++)
        FL_TRY(join_splits(in, depth, to->row_splits_dtype, &out[1 + depth]));
    values.dims[0] = total_slices_at(in, ragged_rank);
    return join_items(in, 0, &values, &out[0]);
}

// Sparse

// Makes all three components, and leaves the indices and the shape of a row, which starts as zeros, to be filled.
static fl_status start_sparse(const rows *in, size_t values_part, size_t row_rank, fl_tensor **out) {
    int64_t count = 0, rank = (int64_t)row_rank + 1;
    for (size_t row = 0; row < in->count; row++) count += (int64_t)row_at(in, row)[values_part]->count;
    FL_TRY(fl_tensor_new(&(fl_type){FL_INT64, 2, {count, rank}}, &out[FL_SPARSE_INDICES]));
    FL_TRY(fl_tensor_new(&(fl_type){FL_INT64, 1, {rank}}, &out[FL_SPARSE_SHAPE]));
    int64_t *shape = memset(out[FL_SPARSE_SHAPE]->data, 0, (size_t)rank * sizeof(int64_t));
    shape[0] = (int64_t)in->count;
    return join_items(in, values_part, &(fl_type){in->parts[values_part]->type.dtype, 1, {count}},
                      &out[FL_SPARSE_VALUES]);
}

static fl_status check_sparse_row(fl_tensor *const *parts, size_t rank) {
    FL_TRY(fl_check_sparse_types(&parts[0]->type, &parts[1]->type, &parts[2]->type));
    if (parts[FL_SPARSE_SHAPE]->count == rank) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "it has %zu axes, but %zu in row 0 of its batch",
                        parts[FL_SPARSE_SHAPE]->count, rank);
}

static fl_status join_sparse(const rows *in, fl_tensor **out) {
    size_t rank = in->parts[FL_SPARSE_SHAPE]->count;
    FL_TRY(start_sparse(in, FL_SPARSE_VALUES, rank, out));
    int64_t *index = out[FL_SPARSE_INDICES]->data, *shape = (int64_t *)out[FL_SPARSE_SHAPE]->data + 1;
    for (size_t row = 0; row < in->count; row++) {
        fl_tensor *const *parts = row_at(in, row);
        FL_TRY(blame(check_sparse_row(parts, rank), row));
        const int64_t *own_index = parts[FL_SPARSE_INDICES]->data, *own_shape = parts[FL_SPARSE_SHAPE]->data;
        for (size_t axis = 0; axis < rank; axis++) shape[axis] = FL_MAX(shape[axis], own_shape[axis]);
        for (size_t i = 0; i < parts[FL_SPARSE_VALUES]->count; i++) {
            *index++ = (int64_t)row;
            for (size_t axis = 0; axis < rank; axis++) *index++ = *own_index++;
        }
    }
    return FL_OK;
}

static fl_status widen_to_hold(int64_t *shape, const fl_type *limit, const fl_type *own) {
    bool fits = own->rank == limit->rank;
    for (int axis = 0; fits && axis < own->rank; axis++) {
        fits = limit->dims[axis] < 0 || own->dims[axis] <= limit->dims[axis];
        shape[axis] = FL_MAX(shape[axis], FL_MAX(own->dims[axis], limit->dims[axis]));
    }
    if (fits) return FL_OK;
    return fl_error_set(own->rank == limit->rank ? FL_DATA_LOSS : FL_INVALID_ARGUMENT,
                        "its shape %s does not fit in the `row_shape` %s", fl_shape_text(own).text,
                        fl_shape_text(limit).text);
}

static fl_status join_dense_as_sparse(const rows *in, const fl_arg *row_shape, fl_tensor **out) {
    fl_type limit = {.rank = (int)row_shape->count};
    for (int axis = 0; axis < limit.rank; axis++) limit.dims[axis] = row_shape->ints[axis];
    FL_TRY(start_sparse(in, 0, row_shape->count, out));
    int64_t *index = out[FL_SPARSE_INDICES]->data;
    for (size_t row = 0; row < in->count; row++) {
        const fl_tensor *own = in->parts[row];
        FL_TRY(blame(widen_to_hold((int64_t *)out[FL_SPARSE_SHAPE]->data + 1, &limit, &own->type), row));
        int64_t place[FL_MAX_RANK] = {0};
        for (size_t i = 0; i < own->count; i++) {
            *index++ = (int64_t)row;
            for (int axis = 0; axis < limit.rank; axis++) *index++ = place[axis];
            for (int axis = limit.rank - 1; axis >= 0 && ++place[axis] == own->type.dims[axis]; axis--) place[axis] = 0;
        }
    }
    return FL_OK;
}

static fl_status join(const rows *in, const fl_spec *from, const fl_spec *to, const fl_arg *row_shape,
                      fl_tensor **out) {
    if (to->kind == FL_SPEC_RAGGED) return join_ragged(in, to, out);
    return from->kind == FL_SPEC_SPARSE ? join_sparse(in, out) : join_dense_as_sparse(in, row_shape, out);
}

fl_status fl_collate_uneven(const fl_spec *from, const fl_spec *to, const fl_arg *row_shape, const fl_block *group,
                            size_t column, fl_tensor **out) {
    rows in = {.count = group->count, .width = from->width};
    FL_TRY(FL_NEW(in.parts, in.count * in.width));
    fl_status status = FL_OK;
    for (size_t row = 0; row < in.count; row++)
        for (size_t part = 0; part < in.width && status == FL_OK; part++)
            status = fl_block_get(group, column + part, row, &in.parts[row * in.width + part]);
    if (status == FL_OK) status = join(&in, from, to, row_shape, out);
    fl_tensors_release(in.parts, in.count * in.width);
    free(in.parts);
    return status;
}
