// Reducing the rows of `data` that share an id into one row of the result. Rows are taken in order.
#include <float.h>

#include "ops/elementwise.h"
#include "ops/moving.h"
#include "tensor/convert.h"
#include "tensor/copy.h"

enum { DATA, IDS, COUNT };

typedef void segment_loop(void *out, const void *data, const int64_t *ids, size_t rows, size_t width);
typedef enum origin { ZERO, ONE, LOWEST, HIGHEST } origin; // What a segment with no rows holds.

typedef struct segment_rule {
    segment_loop *loops[FL_DTYPE_LIMIT];
    origin start;
} segment_rule;

#define SEGMENT_LOOP(name, type, combined) \
    static void name(void *out, const void *data, const int64_t *ids, size_t rows, size_t width) { \
        for (size_t i = 0; i < rows; i++) \
            for (size_t j = 0; ids[i] >= 0 && j < width; j++) { \
                type a = ((type *)out)[(size_t)ids[i] * width + j], b = ((const type *)data)[i * width + j]; \
                ((type *)out)[(size_t)ids[i] * width + j] = (combined); \
            } \
    }
FL_FOR_FLOATS(SEGMENT_LOOP, sum, a + b)
FL_FOR_WORDS(SEGMENT_LOOP, sum, a + b)
FL_FOR_COMPLEX(SEGMENT_LOOP, sum, a + b)
FL_FOR_FLOATS(SEGMENT_LOOP, product, (a * b))
FL_FOR_WORDS(SEGMENT_LOOP, product, (a * b))
FL_FOR_COMPLEX(SEGMENT_LOOP, product, (a * b))
FL_FOR_FLOATS(SEGMENT_LOOP, greatest, FL_GREATER_OF(a, b))
FL_FOR_INTEGERS(SEGMENT_LOOP, greatest, FL_MAX(a, b))
FL_FOR_FLOATS(SEGMENT_LOOP, least, FL_LESSER_OF(a, b))
FL_FOR_INTEGERS(SEGMENT_LOOP, least, FL_MIN(a, b))

static fl_status unsorted_shape(fl_call *call) {
    const segment_rule *rule = call->op->data;
    const fl_type *ids = fl_call_type(call, IDS);
    fl_type *out = &call->types[0], count, leading = *out;
    if (!rule->loops[fl_working_dtype(out->dtype)]) return fl_refuse_dtype(out->dtype);
    FL_TRY(fl_call_need_integers(call, IDS, "the segment ids"));
    FL_TRY(fl_call_need_scalar(call, COUNT, "the number of segments"));
    FL_TRY(fl_call_read_sizes(call, COUNT, "the number of segments", &count));
    if (fl_call_gives_up(call)) return FL_OK;
    leading.rank = FL_MIN(leading.rank, ids->rank);
    if (!fl_shapes_agree(&leading, ids))
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "the shape of the data, %s, must start with that of the segment ids, %s",
                            fl_shape_text(out).text, fl_shape_text(ids).text);
    for (int axis = 0; axis < ids->rank; axis++) fl_type_remove_axis(out, 0);
    return fl_type_insert_axis(out, 0, count.dims[0]);
}

// Fills `totals`, which have the working dtype of `dtype`.
static void fill_start(fl_tensor *totals, fl_dtype dtype, origin start) {
    static const double largest[FL_DTYPE_LIMIT] = {
        [FL_FLOAT16] = 65504, [FL_BFLOAT16] = 0x1.fep127, [FL_FLOAT32] = FLT_MAX, [FL_FLOAT64] = DBL_MAX};
    size_t unused_bits = 64 - 8 * fl_dtype_size(dtype);
    bool is_signed = dtype >= FL_INT8 && dtype <= FL_INT64;
    uint64_t highest = UINT64_MAX >> unused_bits >> is_signed, item = 0;
    uint64_t integers[] = {[ONE] = 1, [LOWEST] = is_signed ? ~highest : 0, [HIGHEST] = highest};
    double reals[] = {[ONE] = 1, [LOWEST] = -largest[dtype], [HIGHEST] = largest[dtype]};
    if (fl_is_integer(dtype))
        fl_convert(&item, totals->type.dtype, &integers[start], FL_UINT64, 1);
    else
        fl_convert(&item, totals->type.dtype, &reals[start], FL_FLOAT64, 1);
    fl_fill(totals->data, &item, fl_dtype_size(totals->type.dtype), totals->count);
}

static fl_status check_ids(const fl_tensor *ids, int64_t count) {
    const int64_t *items = ids->data;
    for (size_t i = 0; i < ids->count; i++)
        if (items[i] >= count)
            return fl_error_set(FL_INVALID_ARGUMENT,
                                "the segment id %" PRId64 " is out of range for %" PRId64 " segments", items[i], count);
    return FL_OK;
}

static fl_status unsorted_run(fl_call *call) {
    const segment_rule *rule = call->op->data;
    fl_dtype dtype = call->types[0].dtype;
    fl_type wide = call->types[0];
    wide.dtype = fl_working_dtype(dtype);
    fl_tensor *ids = NULL, *data = NULL, *totals = NULL;
    fl_status status = fl_tensor_convert(call->inputs[IDS], FL_INT64, &ids);
    if (status == FL_OK) status = check_ids(ids, wide.dims[0]);
    if (status == FL_OK) status = fl_tensor_convert(call->inputs[DATA], wide.dtype, &data);
    if (status == FL_OK) status = fl_tensor_new(&wide, &totals);
    if (status == FL_OK) {
        fill_start(totals, dtype, rule->start);
        if (data->count)
            rule->loops[wide.dtype](totals->data, data->data, ids->data, ids->count, data->count / ids->count);
        status = fl_tensor_convert(totals, dtype, &call->outputs[0]);
    }
    fl_tensors_release((fl_tensor *[]){ids, data, totals}, 3);
    return status;
}

// For each row of the data, its segment's row of `x`, or zeros if it is left out.
static fl_value back_to_rows(fl_backward *g, fl_value x) {
    fl_builder *b = g->builder;
    fl_value ids = fl_cast(b, g->inputs[IDS], FL_INT64), one = fl_scalar_like(b, ids, 1);
    fl_value no_rows = FL_APPLY_WITH(b, "subscript", FL_ARGS(fl_arg_string("key", ":0")), x);
    const fl_arg *over_rows = FL_ARGS(fl_arg_ints("axes", &(int64_t){0}, 1), fl_arg_int("keepdims", true));
    fl_value table = FL_APPLY(b, "concat", FL_APPLY_WITH(b, "reduce_sum", over_rows, no_rows), x);
    return FL_APPLY(b, "gather", table, FL_APPLY(b, "relu", FL_APPLY(b, "add", ids, one)));
}

static void sum_gradient(fl_backward *g) { g->input_slopes[DATA] = back_to_rows(g, g->slopes[0]); }

// Ties share the slope.
static void extreme_gradient(fl_backward *g) {
    fl_builder *b = g->builder;
    fl_value wins = FL_APPLY(b, "equal", g->inputs[DATA], back_to_rows(g, g->outputs[0]));
    fl_value winners = fl_cast(b, wins, fl_builder_type(b, g->inputs[DATA]).dtype);
    fl_value ties = FL_APPLY(b, "unsorted_segment_sum", winners, g->inputs[IDS], g->inputs[COUNT]);
    g->input_slopes[DATA] =
        FL_APPLY(b, "multiply", winners, back_to_rows(g, FL_APPLY(b, "divide_no_nan", g->slopes[0], ties)));
}

// The number of rows in each segment, as int64, in a shape that broadcasts against the result.
static fl_value segment_sizes(const fl_expansion *e, fl_value count) {
    fl_builder *b = e->builder;
    int data_rank = fl_builder_type(b, e->inputs[DATA]).rank, id_rank = fl_builder_type(b, e->inputs[IDS]).rank;
    bool has_ranks = data_rank >= 0 && id_rank >= 0;
    fl_value ones = FL_APPLY(b, "broadcast_like", fl_builder_scalar(b, FL_INT64, 1), e->inputs[has_ranks ? IDS : DATA]);
    fl_value sizes = FL_APPLY(b, "unsorted_segment_sum", ones, e->inputs[IDS], count);
    for (int axis = id_rank; has_ranks && axis < data_rank; axis++)
        sizes = FL_APPLY_WITH(b, "expand_dims", FL_ARGS(fl_arg_int("axis", -1)), sizes);
    return sizes;
}

// The sums, divided by the segments' sizes or by the roots of those. Integers are rounded towards zero.
static fl_status average(fl_expansion *e, fl_value count, bool by_root) {
    fl_builder *b = e->builder;
    fl_dtype dtype = fl_builder_type(b, e->inputs[DATA]).dtype, wide = fl_working_dtype(dtype);
    fl_value sums = FL_APPLY(b, "unsorted_segment_sum", fl_cast(b, e->inputs[DATA], wide), e->inputs[IDS], count);
    fl_value sizes = segment_sizes(e, count);
    fl_value divisor = fl_cast(b, FL_APPLY(b, "maximum", sizes, fl_scalar_like(b, sizes, 1)), wide);
    if (by_root) divisor = FL_APPLY(b, "sqrt", divisor);
    e->outputs[0] = fl_cast(b, FL_APPLY(b, fl_is_integer(dtype) ? "truncatediv" : "divide", sums, divisor), dtype);
    return FL_OK;
}

static fl_status unsorted_mean(fl_expansion *e) { return average(e, e->inputs[COUNT], false); }
static fl_status unsorted_sqrt_n(fl_expansion *e) { return average(e, e->inputs[COUNT], true); }

// With sorted ids, the last one gives the number of segments. The table's `data` names the unsorted op.

static fl_status count_shape(fl_call *call) {
    FL_TRY(fl_call_need_integers(call, 0, "the segment ids"));
    if (call->types[0].rank == 0 || call->types[0].rank > 1)
        return fl_error_set(FL_INVALID_ARGUMENT, "sorted segment ids must be a vector, but have the shape %s",
                            fl_shape_text(&call->types[0]).text);
    call->types[0] = fl_scalar_type(FL_INT64);
    return FL_OK;
}

static fl_status count_run(fl_call *call) {
    int64_t last = -1;
    for (size_t i = 0; i < call->inputs[0]->count; i++) {
        int64_t id = fl_tensor_int(call->inputs[0], i);
        if (id < 0 || id == INT64_MAX)
            return fl_error_set(FL_INVALID_ARGUMENT, "the segment id %" PRId64 " is out of range", id);
        if (id < last)
            return fl_error_set(FL_INVALID_ARGUMENT,
                                "the segment ids must be sorted, but %" PRId64 " follows %" PRId64
                                "; the unsorted_segment ops take any order",
                                id, last);
        last = id;
    }
    *(int64_t *)call->outputs[0]->data = last + 1;
    return FL_OK;
}

static fl_value count_segments(const fl_expansion *e) { return FL_APPLY(e->builder, "count_segments", e->inputs[IDS]); }

static fl_status sorted(fl_expansion *e) {
    e->outputs[0] = FL_APPLY(e->builder, e->op->data, e->inputs[DATA], e->inputs[IDS], count_segments(e));
    return FL_OK;
}

static fl_status sorted_mean(fl_expansion *e) { return average(e, count_segments(e), false); }

// A segment with no rows is zero.
static fl_status sorted_extreme(fl_expansion *e) {
    fl_builder *b = e->builder;
    fl_value count = count_segments(e), extremes = FL_APPLY(b, e->op->data, e->inputs[DATA], e->inputs[IDS], count);
    fl_value has_rows = fl_cast(b, segment_sizes(e, count), FL_BOOL);
    e->outputs[0] = FL_APPLY(b, "select", has_rows, extremes, fl_scalar_like(b, extremes, 0));
    return FL_OK;
}

#define UNSORTED(op_name, gradient_rule, ...) \
    { \
        op_name, .inputs = 3, .flags = FL_OP_ALLOCATES, .data = &(const segment_rule){__VA_ARGS__}, \
                 .shape = unsorted_shape, .run = unsorted_run, .gradient = (gradient_rule) \
    }
#define WRAPPING(name) .loops = {FL_FLOAT_LOOPS(name), FL_WORD_LOOPS(name), FL_COMPLEX_LOOPS(name)}
#define ORDERED(name) .loops = {FL_FLOAT_LOOPS(name), FL_INTEGER_LOOPS(name)}

const fl_op fl_ops_segments[] = {
    UNSORTED("unsorted_segment_sum", sum_gradient, WRAPPING(sum), .start = ZERO),
    UNSORTED("unsorted_segment_prod", NULL, WRAPPING(product), .start = ONE),
    UNSORTED("unsorted_segment_max", extreme_gradient, ORDERED(greatest), .start = LOWEST),
    UNSORTED("unsorted_segment_min", extreme_gradient, ORDERED(least), .start = HIGHEST),
    {"unsorted_segment_mean", .inputs = 3, .expand = unsorted_mean},
    {"unsorted_segment_sqrt_n", .inputs = 3, .expand = unsorted_sqrt_n},
    {"count_segments", .inputs = 1, .shape = count_shape, .run = count_run},
    {"segment_sum", .inputs = 2, .data = "unsorted_segment_sum", .expand = sorted},
    {"segment_prod", .inputs = 2, .data = "unsorted_segment_prod", .expand = sorted},
    {"segment_max", .inputs = 2, .data = "unsorted_segment_max", .expand = sorted_extreme},
    {"segment_min", .inputs = 2, .data = "unsorted_segment_min", .expand = sorted_extreme},
    {"segment_mean", .inputs = 2, .expand = sorted_mean},
    {0},
};
