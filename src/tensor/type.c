#include "tensor/type.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [FL_BOOL] = {"bool", 1},
    [FL_INT8] = {"int8", 1},
    [FL_INT16] = {"int16", 2},
    [FL_INT32] = {"int32", 4},
    [FL_INT64] = {"int64", 8},
    [FL_UINT8] = {"uint8", 1},
    [FL_UINT16] = {"uint16", 2},
    [FL_UINT32] = {"uint32", 4},
    [FL_UINT64] = {"uint64", 8},
    [FL_FLOAT16] = {"float16", 2},
    [FL_FLOAT32] = {"float32", 4},
    [FL_FLOAT64] = {"float64", 8},
    [FL_STRING] = {"string", sizeof(fl_string)},
    [FL_HANDLE] = {"variant", sizeof(void *)},
    [FL_BFLOAT16] = {"bfloat16", 2},
    [FL_COMPLEX64] = {"complex64", 8},
};

const char *fl_dtype_name(fl_dtype dtype) { return (size_t)dtype < FL_LENGTH(dtypes) ? dtypes[dtype].name : NULL; }
size_t fl_dtype_size(fl_dtype dtype) { return (size_t)dtype < FL_LENGTH(dtypes) ? dtypes[dtype].size : 0; }

static fl_status refuse_rank(int rank) {
    return fl_error_set(FL_INVALID_ARGUMENT, "a tensor has at most %d axes, and this one would have %d", FL_MAX_RANK,
                        rank);
}

fl_status fl_type_check(const fl_type *type) {
    if (!fl_dtype_name(type->dtype)) return fl_error_set(FL_WRONG_TYPE, "%d is not a dtype", (int)type->dtype);
    if (type->rank < FL_UNKNOWN_SIZE || type->rank > FL_MAX_RANK) return refuse_rank(type->rank);
    if (type->dtype == FL_HANDLE && type->rank != 0)
        return fl_error_set(FL_WRONG_TYPE,
                            "datasets cannot be joined into a tensor or a batch; use flat_map to read them");
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] < FL_UNKNOWN_SIZE)
            return fl_error_set(FL_INVALID_ARGUMENT, "the shape %s has a negative dimension", fl_shape_text(type).text);
    return FL_OK;
}

int64_t fl_type_count(const fl_type *type) {
    size_t count = 1;
    if (type->rank < 0) return FL_UNKNOWN_SIZE;
    for (int axis = 0; axis < type->rank; axis++) {
        if (type->dims[axis] < 0) return FL_UNKNOWN_SIZE;
        count = fl_saturating_mul(count, (size_t)type->dims[axis]);
    }
    return (int64_t)FL_MIN(count, (size_t)INT64_MAX);
}

bool fl_same_shape(const fl_type *a, const fl_type *b) {
    if (a->rank != b->rank) return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis]) return false;
    return true;
}

bool fl_shapes_agree(const fl_type *a, const fl_type *b) {
    if (a->rank < 0 || b->rank < 0) return true;
    if (a->rank != b->rank) return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis] && a->dims[axis] >= 0 && b->dims[axis] >= 0) return false;
    return true;
}

void fl_type_sharpen(fl_type *type, const fl_type *other) {
    bool open = type->rank < 0;
    if (open) type->rank = other->rank;
    for (int axis = 0; axis < other->rank; axis++)
        if (open || type->dims[axis] < 0) type->dims[axis] = other->dims[axis];
}

fl_status fl_type_insert_axis(fl_type *type, int axis, int64_t size) {
    if (type->rank < 0) return FL_OK;
    if (type->rank == FL_MAX_RANK) return refuse_rank(FL_MAX_RANK + 1);
    for (int i = type->rank++; i > axis; i--) type->dims[i] = type->dims[i - 1];
    type->dims[axis] = size;
    return FL_OK;
}

void fl_type_remove_axis(fl_type *type, int axis) {
    if (type->rank < 0) return;
    type->rank--;
    for (int i = axis; i < type->rank; i++) type->dims[i] = type->dims[i + 1];
}

fl_status fl_type_broadcast(fl_type *type, const fl_type *other) {
    if (type->rank < 0 || other->rank < 0) {
        type->rank = FL_UNKNOWN_SIZE;
        return FL_OK;
    }
    if (other->rank == 0 || fl_same_shape(type, other)) return FL_OK;
    fl_type both = {.dtype = type->dtype, .rank = FL_MAX(type->rank, other->rank)};
    for (int back = 1; back <= both.rank; back++) {
        int64_t a = back <= type->rank ? type->dims[type->rank - back] : 1;
        int64_t b = back <= other->rank ? other->dims[other->rank - back] : 1;
        if (a != b && a != 1 && b != 1 && a >= 0 && b >= 0)
            return fl_error_set(FL_INVALID_ARGUMENT, "the shapes %s and %s do not broadcast together",
                                fl_shape_text(type).text, fl_shape_text(other).text);
        both.dims[both.rank - back] = a == 1 || (a < 0 && b != 1) ? b : a;
    }
    *type = both;
    return FL_OK;
}

static fl_text describe(const char *prefix, const fl_type *type) {
    fl_text out;
    char *at = out.text, *end = out.text + sizeof out.text; // Eight dimensions of 20 digits fit.
    at += snprintf(at, (size_t)(end - at), "%s%s%s", prefix, *prefix ? " " : "", type->rank < 0 ? "<unknown>" : "(");
    for (int axis = 0; axis < type->rank; axis++) {
        const char *comma = axis ? ", " : "";
        if (type->dims[axis] == FL_UNKNOWN_SIZE)
            at += snprintf(at, (size_t)(end - at), "%sNone", comma);
        else
            at += snprintf(at, (size_t)(end - at), "%s%" PRId64, comma, type->dims[axis]);
    }
    if (type->rank >= 0) (void)snprintf(at, (size_t)(end - at), type->rank == 1 ? ",)" : ")");
    return out;
}

fl_text fl_shape_text(const fl_type *type) { return describe("", type); }

fl_text fl_type_text(const fl_type *type) {
    const char *name = fl_dtype_name(type->dtype);
    return describe(name ? name : "no dtype", type);
}
