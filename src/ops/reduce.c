// Each run of neighbouring axes is reduced in one pass, along rows if it is the last and else down columns.
#include "ops/reduce.h"

#include <math.h>

#include "base/pool.h"
#include "ops/elementwise.h"
#include "tensor/convert.h"
#include "tensor/copy.h"

enum { LANES = 16, MOST_COLUMNS = 256, ITEMS_PER_PART = 1 << 17 };

// Reduces the first `width` columns of each [length, inner] matrix of `lines`.
typedef void reduce_loop(void *restrict out, const void *restrict in, fl_lines lines, size_t width);

#define REDUCER(name, type, total_type, COMBINE) \
    FL_INLINE type name##_row(const type *x, size_t length) { \
        total_type total = x[0]; \
        size_t i = 1; \
        if (length >= LANES) { \
            total_type lanes[LANES]; \
            for (size_t j = 0; j < LANES; j++) lanes[j] = x[j]; \
            for (i = LANES; i + LANES <= length; i += LANES) \
                _Pragma("GCC unroll 4") for (size_t j = 0; j < LANES; j++) lanes[j] = COMBINE(lanes[j], x[i + j]); \
            for (size_t j = 0; j < LANES / 2; j++) lanes[j] = COMBINE(lanes[j], lanes[j + LANES / 2]); \
            for (size_t j = 0; j < LANES / 4; j++) lanes[j] = COMBINE(lanes[j], lanes[j + LANES / 4]); \
            total = lanes[0]; \
            for (size_t j = 1; j < LANES / 4; j++) total = COMBINE(total, lanes[j]); \
        } \
        for (; i < length; i++) total = COMBINE(total, x[i]); \
        return (type)total; \
    } \
    FL_INLINE void name##_columns(type y[], const type *x, fl_lines lines, size_t width) { \
        total_type totals[MOST_COLUMNS]; \
        for (size_t j = 0; j < width; j++) totals[j] = x[j]; \
        for (size_t i = 1; i < lines.length; i++) \
            for (size_t j = 0; j < width; j++) totals[j] = COMBINE(totals[j], x[i * lines.inner + j]); \
        for (size_t j = 0; j < width; j++) y[j] = (type)totals[j]; \
    } \
    FL_VECTORIZED(name, (void *restrict out, const void *restrict in, fl_lines lines, size_t width), \
                  (out, in, lines, width)) { \
        for (size_t i = 0; i < lines.outer; i++) { \
            const type *x = (const type *)in + i * lines.length * lines.inner; \
            if (lines.inner == 1) \
                ((type *)out)[i] = name##_row(x, lines.length); \
            else \
                name##_columns((type *)out + i * lines.inner, x, lines, width); \
        } \
    }
#define PLAIN_REDUCER(name, type, COMBINE) REDUCER(name, type, type, COMBINE)
#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))

REDUCER(sum_f32, float, double, PLUS) // A total in double keeps the longest sum accurate.
PLAIN_REDUCER(sum_f64, double, PLUS)
FL_FOR_WORDS(PLAIN_REDUCER, sum, PLUS)
REDUCER(sum_c64, float _Complex, double _Complex, PLUS)
FL_FOR_FLOATS(PLAIN_REDUCER, product, TIMES)
FL_FOR_COMPLEX(PLAIN_REDUCER, product, TIMES)
FL_FOR_WORDS(PLAIN_REDUCER, product, TIMES)
FL_FOR_FLOATS(PLAIN_REDUCER, greatest, FL_GREATER_OF)
FL_FOR_INTEGERS(PLAIN_REDUCER, greatest, FL_MAX)
PLAIN_REDUCER(greatest_u8, uint8_t, FL_MAX)
FL_FOR_FLOATS(PLAIN_REDUCER, least, FL_LESSER_OF)
FL_FOR_INTEGERS(PLAIN_REDUCER, least, FL_MIN)
PLAIN_REDUCER(least_u8, uint8_t, FL_MIN)

static reduce_loop *const loops[][FL_DTYPE_LIMIT] = {
    [FL_SUM] = {FL_FLOAT_LOOPS(sum), FL_COMPLEX_LOOPS(sum), FL_WORD_LOOPS(sum)},
    [FL_MEAN] = {FL_FLOAT_LOOPS(sum), FL_COMPLEX_LOOPS(sum), [FL_INT64] = sum_u64, [FL_UINT64] = sum_u64},
    [FL_PRODUCT] = {FL_FLOAT_LOOPS(product), FL_COMPLEX_LOOPS(product), FL_WORD_LOOPS(product)},
    [FL_GREATEST] = {FL_FLOAT_LOOPS(greatest),
                     FL_INTEGER_LOOPS(greatest), [FL_BOOL] = greatest_u8, [FL_UINT8] = greatest_u8},
    [FL_LEAST] = {FL_FLOAT_LOOPS(least), FL_INTEGER_LOOPS(least), [FL_BOOL] = least_u8, [FL_UINT8] = least_u8},
};

fl_lines fl_lines_along(const fl_type *type, int first, int end) {
    fl_lines lines = {1, 1, 1};
    for (int axis = 0; axis < first; axis++) lines.outer *= (size_t)type->dims[axis];
    for (int axis = first; axis < end; axis++) lines.length *= (size_t)type->dims[axis];
    for (int axis = end; axis < type->rank; axis++) lines.inner *= (size_t)type->dims[axis];
    return lines;
}

// No line is split between parts, so threads cannot change a result.
typedef struct pass {
    reduce_loop *loop;
    char *out;
    const char *in;
    fl_lines lines;
    size_t item_size, matrices_per_part, column_groups;
} pass;

static void run_part(void *context, size_t index) {
    const pass *p = context;
    fl_lines lines = p->lines;
    size_t matrix = index / p->column_groups * p->matrices_per_part, column = index % p->column_groups * MOST_COLUMNS;
    lines.outer = FL_MIN(p->matrices_per_part, lines.outer - matrix);
    p->loop(p->out + (matrix * lines.inner + column) * p->item_size,
            p->in + (matrix * lines.length * lines.inner + column) * p->item_size, lines,
            FL_MIN((size_t)MOST_COLUMNS, lines.inner - column));
}

static void run_pass(reduce_loop *loop, const fl_tensor *x, fl_lines lines, fl_tensor *out) {
    if (x->count <= ITEMS_PER_PART && lines.inner <= MOST_COLUMNS) {
        loop(out->data, x->data, lines, lines.inner);
        return;
    }
    pass p = {loop, out->data, x->data, lines, fl_dtype_size(x->type.dtype)};
    p.matrices_per_part = fl_ceil_div(ITEMS_PER_PART, lines.length * FL_MIN(lines.inner, (size_t)MOST_COLUMNS));
    p.column_groups = fl_ceil_div(lines.inner, MOST_COLUMNS);
    size_t parts = fl_ceil_div(lines.outer, p.matrices_per_part) * p.column_groups;
    if (x->count > ITEMS_PER_PART)
        fl_parallel_for(parts, run_part, &p);
    else
        for (size_t i = 0; i < parts; i++) run_part(&p, i);
}

// Reduces the last run of `axes`, and what that leaves in turn.
static fl_status run_passes(reduce_loop *loop, const fl_tensor *x, fl_axes axes, fl_tensor *out) {
    fl_type rest = x->type;
    int end = rest.rank;
    while (end > 0 && (!fl_axes_have(axes, end - 1) || rest.dims[end - 1] == 1)) end--;
    int first = end;
    while (first > 0 && (fl_axes_have(axes, first - 1) || rest.dims[first - 1] == 1)) rest.dims[--first] = 1;
    fl_lines lines = fl_lines_along(&x->type, first, end);
    if (lines.outer * lines.inner == out->count) {
        run_pass(loop, x, lines, out);
        return FL_OK;
    }
    fl_tensor *partial = NULL;
    FL_TRY(fl_tensor_new(&rest, &partial));
    run_pass(loop, x, lines, partial);
    fl_status status = run_passes(loop, partial, axes, out);
    fl_release(partial);
    return status;
}

// The mean of integers is rounded towards zero.
static void divide_all(fl_tensor *sums, size_t divisor) {
    fl_dtype dtype = sums->type.dtype;
    size_t count = sums->count, floats = dtype == FL_FLOAT32 ? count : dtype == FL_COMPLEX64 ? 2 * count : 0;
    for (size_t i = 0; i < floats; i++) ((float *)sums->data)[i] /= (float)divisor;
    for (size_t i = 0; dtype == FL_FLOAT64 && i < count; i++) ((double *)sums->data)[i] /= (double)divisor;
    for (size_t i = 0; dtype == FL_INT64 && i < count; i++) ((int64_t *)sums->data)[i] /= (int64_t)divisor;
    for (size_t i = 0; dtype == FL_UINT64 && i < count; i++) ((uint64_t *)sums->data)[i] /= divisor;
}

static void reduce_nothing(fl_reduction reduction, fl_tensor *out) {
    static const double floats[] = {
        [FL_SUM] = 0, [FL_MEAN] = NAN, [FL_PRODUCT] = 1, [FL_GREATEST] = -INFINITY, [FL_LEAST] = INFINITY};
    fl_dtype dtype = out->type.dtype;
    size_t size = fl_dtype_size(dtype);
    uint64_t lowest = dtype >= FL_INT8 && dtype <= FL_INT64 ? UINT64_MAX << (8 * size - 1) : 0, item = 0;
    uint64_t integers[] = {[FL_PRODUCT] = 1, [FL_GREATEST] = lowest, [FL_LEAST] = ~lowest};
    if (fl_is_float(dtype) || fl_is_complex(dtype))
        fl_convert(&item, dtype, &floats[reduction], FL_FLOAT64, 1);
    else
        fl_convert(&item, dtype, &integers[reduction], FL_UINT64, 1);
    fl_fill(out->data, &item, size, out->count);
}

static fl_status reduce_widened(fl_reduction reduction, fl_tensor *x, fl_axes axes, fl_tensor *out) {
    fl_type type = out->type;
    type.dtype = reduction == FL_MEAN && fl_is_integer(type.dtype) ? FL_INT64 : fl_working_dtype(type.dtype);
    fl_tensor *wide = NULL, *result = NULL;
    fl_status status = fl_tensor_convert(x, type.dtype, &wide);
    if (status == FL_OK) status = fl_tensor_new(&type, &result);
    if (status == FL_OK) status = fl_reduce(reduction, wide, axes, result);
    if (status == FL_OK) fl_convert(out->data, out->type.dtype, result->data, type.dtype, out->count);
    fl_release(wide);
    fl_release(result);
    return status;
}

fl_status fl_reduce(fl_reduction reduction, fl_tensor *x, fl_axes axes, fl_tensor *out) {
    reduce_loop *loop = loops[reduction][x->type.dtype];
    if (x->count == 0) {
        reduce_nothing(reduction, out);
        return FL_OK;
    }
    if (!loop) return reduce_widened(reduction, x, axes, out);
    FL_TRY(run_passes(loop, x, axes, out));
    if (reduction == FL_MEAN) divide_all(out, x->count / out->count);
    return FL_OK;
}
