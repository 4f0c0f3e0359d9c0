// Ops that walk along one axis in order: finding the place of an extreme, and running sums and products.
#include <math.h>

#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "tensor/convert.h"

enum { AXIS, DTYPE, EXCLUSIVE = 1, REVERSE };

typedef void scan_loop(void *out, const void *in, fl_lines lines, const fl_arg *args);
typedef struct scan_rule {
    scan_loop *loops[FL_DTYPE_LIMIT];
    bool gives_places;
} scan_rule;

// The first of equal items wins, and NaN counts as `worst`.
#define FINDER(name, type, BEATS, worst) \
    static void name(void *out, const void *in, fl_lines lines, const fl_arg *args) { \
        for (size_t i = 0; i < lines.outer; i++) \
            for (size_t j = 0; j < lines.inner; j++) { \
                const type *x = (const type *)in + i * lines.length * lines.inner + j; \
                size_t place = 0; \
                type best = isnan((double)x[0]) ? (worst) : x[0]; \
                for (size_t k = 1; k < lines.length; k++) { \
                    type item = x[k * lines.inner]; \
                    place += (k - place) * (item BEATS best); \
                    best = item BEATS best ? item : best; \
                } \
                ((int64_t *)out)[i * lines.inner + j] = (int64_t)place; \
            } \
    }
FL_FOR_FLOATS(FINDER, argmax, >, -INFINITY)
FL_FOR_INTEGERS(FINDER, argmax, >, 0)
FL_FOR_FLOATS(FINDER, argmin, <, INFINITY)
FL_FOR_INTEGERS(FINDER, argmin, <, 0)

#define RUNNING(name, type, start, combined) \
    static void name(void *out, const void *in, fl_lines lines, const fl_arg *args) { \
        bool exclusive = args[EXCLUSIVE].integer, reverse = args[REVERSE].integer; \
        const type *x = in; \
        for (size_t i = 0; i < lines.outer; i++) \
            for (size_t k = 0, last = 0; k < lines.length; k++) { \
                size_t row = (i * lines.length + (reverse ? lines.length - 1 - k : k)) * lines.inner; \
                for (size_t j = 0; j < lines.inner; j++) { \
                    type a = k ? ((type *)out)[last + j] : (start); \
                    type b = !exclusive ? x[row + j] : k ? x[last + j] : (start); \
                    ((type *)out)[row + j] = (type)(combined); \
                } \
                last = row; \
            } \
    }
FL_FOR_FLOATS(RUNNING, cumsum, 0, a + b)
FL_FOR_WORDS(RUNNING, cumsum, 0, a + b)
FL_FOR_COMPLEX(RUNNING, cumsum, 0, a + b)
FL_FOR_FLOATS(RUNNING, cumprod, 1, (a * b))
FL_FOR_WORDS(RUNNING, cumprod, 1, (a * b))
FL_FOR_COMPLEX(RUNNING, cumprod, 1, (a * b))

static double log_of_sum(double a, double b) { return a == b ? a + M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b))); }
FL_FOR_FLOATS(RUNNING, logsumexp, -INFINITY, log_of_sum(a, b))

static fl_status scan_run(fl_call *call) {
    const scan_rule *rule = call->op->data;
    fl_tensor *x = call->inputs[0], *out = call->outputs[0], *wide = NULL, *result = NULL;
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[AXIS].integer, x->type.rank, &axis));
    if (out->count == 0) return FL_OK;
    fl_dtype dtype = x->type.dtype == FL_BOOL ? FL_INT32 : fl_working_dtype(x->type.dtype);
    fl_type type = out->type;
    type.dtype = rule->gives_places ? FL_INT64 : dtype;

    fl_status status = fl_tensor_convert(x, dtype, &wide);
    if (status == FL_OK && type.dtype != out->type.dtype) status = fl_tensor_new(&type, &result);
    if (status == FL_OK) {
        fl_lines lines = fl_lines_along(&x->type, axis, axis + 1);
        rule->loops[dtype]((result ? result : out)->data, wide->data, lines, call->args);
        if (result) fl_convert(out->data, out->type.dtype, result->data, type.dtype, out->count);
    }
    fl_release(wide);
    fl_release(result);
    return status;
}

static bool counts_axis_from_the_end(const fl_arg *args) { return args[AXIS].integer < 0; }

static fl_status find_shape(fl_call *call) {
    fl_type *type = &call->types[0];
    if (type->dtype != FL_BOOL && !fl_is_number(type->dtype)) return fl_refuse_dtype(type->dtype);
    FL_TRY(fl_resolve_dtype(call->args[DTYPE].integer, &type->dtype));
    if (!fl_is_integer(type->dtype))
        return fl_error_set(FL_WRONG_TYPE, "indices are integers, not %s", fl_dtype_name(type->dtype));
    if (type->rank < 0) return FL_OK;
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[AXIS].integer, type->rank, &axis));
    if (type->dims[axis] == 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "axis %d of the shape %s is empty, so it has no extreme", axis,
                            fl_shape_text(type).text);
    fl_type_remove_axis(type, axis);
    return FL_OK;
}

static fl_status running_shape(fl_call *call) {
    const fl_type *type = &call->types[0];
    int axis = 0;
    const scan_rule *rule = call->op->data;
    if (!rule->loops[fl_working_dtype(type->dtype)]) return fl_refuse_dtype(type->dtype);
    return type->rank < 0 ? FL_OK : fl_resolve_axis(call->args[AXIS].integer, type->rank, &axis);
}

static fl_value summed_the_other_way(fl_backward *g, fl_value x) {
    const fl_arg *args = FL_ARGS(g->args[AXIS], g->args[EXCLUSIVE], fl_arg_int("reverse", !g->args[REVERSE].integer));
    return FL_APPLY_WITH(g->builder, "cumsum", args, x);
}

static void cumsum_gradient(fl_backward *g) { g->input_slopes[0] = summed_the_other_way(g, g->slopes[0]); }

// A zero cannot be divided out, so its slope is left at zero, as in TensorFlow.
static void cumprod_gradient(fl_backward *g) {
    fl_value total = summed_the_other_way(g, FL_APPLY(g->builder, "multiply", g->slopes[0], g->outputs[0]));
    g->input_slopes[0] = FL_APPLY(g->builder, "divide_no_nan", total, g->inputs[0]);
}

static const fl_param find_params[] = {
    [AXIS] = {"axis", FL_ARG_INT}, [DTYPE] = {"dtype", FL_ARG_INT, .number = FL_INT64}, {0}};
static const fl_param running_params[] = {
    [AXIS] = {"axis", FL_ARG_INT}, [EXCLUSIVE] = {"exclusive", FL_ARG_INT}, [REVERSE] = {"reverse", FL_ARG_INT}, {0}};

static const scan_rule argmax = {{FL_FLOAT_LOOPS(argmax), FL_INTEGER_LOOPS(argmax)}, .gives_places = true};
static const scan_rule argmin = {{FL_FLOAT_LOOPS(argmin), FL_INTEGER_LOOPS(argmin)}, .gives_places = true};
static const scan_rule cumsum = {{FL_FLOAT_LOOPS(cumsum), FL_WORD_LOOPS(cumsum), FL_COMPLEX_LOOPS(cumsum)}};
static const scan_rule cumprod = {{FL_FLOAT_LOOPS(cumprod), FL_WORD_LOOPS(cumprod), FL_COMPLEX_LOOPS(cumprod)}};
static const scan_rule logsumexp = {{FL_FLOAT_LOOPS(logsumexp)}};

const fl_op fl_ops_scans[] = {
    {"argmax", .inputs = 1, .params = find_params, .flags = FL_OP_ROWWISE, .data = &argmax, .shape = find_shape,
     .run = scan_run, .is_rowwise = counts_axis_from_the_end},
    {"argmin", .inputs = 1, .params = find_params, .flags = FL_OP_ROWWISE, .data = &argmin, .shape = find_shape,
     .run = scan_run, .is_rowwise = counts_axis_from_the_end},
    {"cumsum", .inputs = 1, .params = running_params, .flags = FL_OP_ROWWISE, .data = &cumsum, .shape = running_shape,
     .run = scan_run, .gradient = cumsum_gradient, .is_rowwise = counts_axis_from_the_end},
    {"cumprod", .inputs = 1, .params = running_params, .flags = FL_OP_ROWWISE, .data = &cumprod, .shape = running_shape,
     .run = scan_run, .gradient = cumprod_gradient, .is_rowwise = counts_axis_from_the_end},
    {"cumulative_logsumexp", .inputs = 1, .params = running_params, .flags = FL_OP_ROWWISE, .data = &logsumexp,
     .shape = running_shape, .run = scan_run, .is_rowwise = counts_axis_from_the_end},
    {0},
};
