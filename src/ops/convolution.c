// convolve1d (x, kernel, [bias]) and its gradients, as matrix products that read the windows of `x` in place.
// `x` is (batch, length, channels) and `kernel` is (taps, channels / groups, filters). Padding is never stored: a tap
// is applied only to the outputs at which it meets the input.
#include <string.h>

#include "ops/gemm.h"
#include "ops/op.h"
#include "ops/parts.h"

enum { X, KERNEL, BIAS, SLOPE = BIAS };
enum { STRIDE, PADDING, DILATION, GROUPS };
static const fl_param params[] = {
    [STRIDE] = {"strides", FL_ARG_INT, .number = 1},
    [PADDING] = {"padding", FL_ARG_STRING, .text = "valid"},
    [DILATION] = {"dilation_rate", FL_ARG_INT, .number = 1},
    [GROUPS] = {"groups", FL_ARG_INT, .number = 1},
    {0},
};

enum { MOST_PARTS = 32, MOST_PARTIAL_SUMS = 1 << 22 };

typedef struct span {
    int64_t first, end;
} span;

typedef struct convolution {
    int64_t batch, length, channels, taps, filters, stride, dilation, groups;
    int64_t outputs, padding; // For each sample: the length of the result, and the zeros before the input.
    const float *x, *kernel, *bias, *slope;
    float *result;
    size_t parts;
} convolution;

static fl_status check_operands(const fl_call *call) {
    for (size_t i = 0; i < call->input_count; i++)
        if (fl_call_type(call, i)->dtype != FL_FLOAT32)
            return fl_error_set(FL_WRONG_TYPE, "a convolution needs float32, not %s",
                                fl_dtype_name(fl_call_type(call, i)->dtype));
    for (const fl_arg *arg = call->args; arg->name; arg++)
        if (arg->kind == FL_ARG_INT && (arg->integer < 1 || arg->integer > INT32_MAX))
            return fl_error_set(FL_INVALID_ARGUMENT, "`%s` must be from 1 to %d, not %" PRId64, arg->name, INT32_MAX,
                                arg->integer);
    return FL_OK;
}

static fl_status place_windows(convolution *c, const char *padding) {
    bool valid = strcmp(padding, "valid") == 0, same = strcmp(padding, "same") == 0;
    if (!valid && !same && strcmp(padding, "causal") != 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "`padding` must be 'valid', 'same' or 'causal', not '%s'", padding);
    c->outputs = FL_UNKNOWN_SIZE;
    if (c->length < 0 || c->taps < 0) return FL_OK;
    int64_t window = (c->taps - 1) * c->dilation + 1;
    if (valid && c->length < window)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "a length of %" PRId64 " is shorter than the convolution's window of %" PRId64
                            "; pad the input, or use padding 'same'",
                            c->length, window);
    int64_t places = valid ? c->length - window + 1 : c->length;
    c->outputs = places / c->stride + (places % c->stride != 0);
    int64_t overhang = window - (c->length - (c->outputs - 1) * c->stride);
    c->padding = valid ? 0 : same ? FL_MAX(overhang, 0) / 2 : window - 1;
    return FL_OK;
}

// Any dimension may be unknown, while a function is built.
static fl_status measure(const fl_call *call, convolution *c) {
    fl_type x = {FL_FLOAT32, 3, {-1, -1, -1}}, kernel = x;
    FL_TRY(check_operands(call));
    if (!fl_shapes_agree(fl_call_type(call, X), &x) || !fl_shapes_agree(fl_call_type(call, KERNEL), &kernel))
        return fl_error_set(FL_INVALID_ARGUMENT, "the input and the kernel need three axes, not the shapes %s and %s",
                            fl_shape_text(fl_call_type(call, X)).text, fl_shape_text(fl_call_type(call, KERNEL)).text);
    fl_type_sharpen(&x, fl_call_type(call, X));
    fl_type_sharpen(&kernel, fl_call_type(call, KERNEL));
    *c = (convolution){x.dims[0],
                       x.dims[1],
                       x.dims[2],
                       kernel.dims[0],
                       kernel.dims[2],
                       call->args[STRIDE].integer,
                       call->args[DILATION].integer,
                       call->args[GROUPS].integer};
    bool channels_fit = c->channels < 0 || kernel.dims[1] < 0 ||
                        (c->channels % c->groups == 0 && c->channels / c->groups == kernel.dims[1]);
    if (!channels_fit || c->taps == 0 || c->taps > INT32_MAX || (c->filters >= 0 && c->filters % c->groups != 0))
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "a kernel of shape %s with `groups` = %" PRId64 " does not fit an input of shape %s",
                            fl_shape_text(&kernel).text, c->groups, fl_shape_text(&x).text);
    return place_windows(c, call->args[PADDING].string);
}

static fl_status expect_shape(const fl_call *call, size_t input, const char *what, const fl_type *type) {
    if (fl_shapes_agree(fl_call_type(call, input), type)) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the %s must have the shape %s, not %s", what, fl_shape_text(type).text,
                        fl_shape_text(fl_call_type(call, input)).text);
}

static fl_status convolve_shape(fl_call *call) {
    convolution c = {0};
    FL_TRY(measure(call, &c));
    call->types[0] = (fl_type){FL_FLOAT32, 3, {c.batch, c.outputs, c.filters}};
    return call->input_count > BIAS ? expect_shape(call, BIAS, "bias", &(fl_type){FL_FLOAT32, 1, {c.filters}}) : FL_OK;
}

static fl_status input_gradient_shape(fl_call *call) {
    convolution c = {0};
    FL_TRY(measure(call, &c));
    return expect_shape(call, SLOPE, "slope", &(fl_type){FL_FLOAT32, 3, {c.batch, c.outputs, c.filters}});
}

static fl_status kernel_gradient_shape(fl_call *call) {
    call->types[0] = *fl_call_type(call, KERNEL);
    return input_gradient_shape(call);
}

static span overlap(span a, span b) {
    int64_t first = FL_MAX(a.first, b.first), end = FL_MIN(a.end, b.end);
    return (span){first, FL_MAX(first, end)};
}

// The outputs at which `tap` meets one of `inputs`.
static span outputs_meeting(const convolution *c, int64_t tap, span inputs) {
    int64_t round_up = c->padding - tap * c->dilation + c->stride - 1;
    return overlap((span){(inputs.first + round_up) / c->stride, (inputs.end + round_up) / c->stride},
                   (span){0, c->outputs});
}

// Some taps of one group, applied at some outputs of one sample: y += x kernel, for three matrices at these offsets.
typedef struct piece {
    size_t x, kernel, y;
    size_t rows, depth, columns;
    size_t x_stride, filters; // The second is the stride of the other two.
} piece;

typedef void piece_fn(const convolution *c, const piece *p, float *result);

static void visit_groups(const convolution *c, int64_t sample, span taps, span outputs, piece_fn *visit,
                         float *result) {
    if (outputs.first >= outputs.end) return;
    int64_t channels = c->channels / c->groups, filters = c->filters / c->groups;
    int64_t position = outputs.first * c->stride + taps.first * c->dilation - c->padding;
    for (int64_t group = 0; group < c->groups; group++) {
        piece p = {.x = (size_t)((sample * c->length + position) * c->channels + group * channels),
                   .kernel = (size_t)(taps.first * channels * c->filters + group * filters),
                   .y = (size_t)((sample * c->outputs + outputs.first) * c->filters + group * filters),
                   .rows = (size_t)(outputs.end - outputs.first),
                   .depth = (size_t)((taps.end - taps.first) * channels),
                   .columns = (size_t)filters,
                   .x_stride = (size_t)(c->stride * c->channels),
                   .filters = (size_t)c->filters};
        visit(c, &p, result);
    }
}

// Those of `outputs` whose whole window is one run of items in the input, and so one row of a matrix.
static span whole_windows(const convolution *c, span outputs) {
    span all = {0, c->length}, none = {outputs.end, outputs.end};
    if (c->dilation > 1 || c->groups > 1) return none;
    span whole = overlap(outputs, overlap(outputs_meeting(c, 0, all), outputs_meeting(c, c->taps - 1, all)));
    return whole.first < whole.end ? whole : none;
}

// Visits the rest of `outputs`, tap by tap.
static void visit_broken_windows(const convolution *c, int64_t sample, span outputs, span whole, piece_fn *visit,
                                 float *result) {
    span sides[] = {{outputs.first, whole.first}, {whole.end, outputs.end}};
    for (const span *side = sides; side < sides + FL_LENGTH(sides); side++)
        for (int64_t tap = 0; side->first < side->end && tap < c->taps; tap++)
            visit_groups(c, sample, (span){tap, tap + 1}, overlap(*side, outputs_meeting(c, tap, (span){0, c->length})),
                         visit, result);
}

// A part is a run of the batch's rows, of which each sample has `length`. This visits its share of each sample.
static void visit_samples(const convolution *c, size_t part, int64_t length,
                          void (*visit)(const convolution *c, int64_t sample, span rows, float *result),
                          float *result) {
    size_t count = (size_t)(c->batch * length);
    span rows = {(int64_t)fl_part_start(count, c->parts, part), (int64_t)fl_part_start(count, c->parts, part + 1)};
    for (int64_t sample = rows.first / length; sample * length < rows.end; sample++)
        visit(c, sample, overlap((span){rows.first - sample * length, rows.end - sample * length}, (span){0, length}),
              result);
}

static fl_product forward_product(const convolution *c, const piece *p, float *y) {
    return (fl_product){
        p->rows,  p->columns, p->depth,        {c->x + p->x, p->x_stride, 1}, {c->kernel + p->kernel, p->filters, 1},
        y + p->y, p->filters, .start = c->bias};
}

static void accumulate(fl_product product) {
    product.start = product.c;
    product.start_stride = product.c_stride;
    fl_gemm(&product);
}

static void set_outputs(const convolution *c, const piece *p, float *y) {
    fl_product product = forward_product(c, p, y);
    fl_gemm(&product);
}

static void add_to_outputs(const convolution *c, const piece *p, float *y) { accumulate(forward_product(c, p, y)); }

static void start_outputs(const convolution *c, int64_t sample, span outputs, float *y) {
    for (int64_t row = sample * c->outputs + outputs.first; row < sample * c->outputs + outputs.end; row++)
        for (int64_t j = 0; j < c->filters; j++) y[row * c->filters + j] = c->bias ? c->bias[j] : 0;
}

static void convolve_sample(const convolution *c, int64_t sample, span outputs, float *y) {
    span whole = whole_windows(c, outputs);
    visit_groups(c, sample, (span){0, c->taps}, whole, set_outputs, y);
    start_outputs(c, sample, (span){outputs.first, whole.first}, y);
    start_outputs(c, sample, (span){whole.end, outputs.end}, y);
    visit_broken_windows(c, sample, outputs, whole, add_to_outputs, y);
}

static void convolve_part(void *context, size_t part) {
    const convolution *c = context;
    visit_samples(c, part, c->outputs, convolve_sample, c->result);
}

static void add_to_input_slope(const convolution *c, const piece *p, float *x_slope) {
    accumulate((fl_product){p->rows,
                            p->depth,
                            p->columns,
                            {c->slope + p->y, p->filters, 1},
                            {c->kernel + p->kernel, 1, p->filters},
                            x_slope + p->x,
                            p->x_stride});
}

// Windows overlap, so here parts own positions of the input, and taps go one at a time.
static void find_input_slope(const convolution *c, int64_t sample, span inputs, float *x_slope) {
    memset(x_slope + (sample * c->length + inputs.first) * c->channels, 0,
           (size_t)((inputs.end - inputs.first) * c->channels) * sizeof(float));
    for (int64_t tap = 0; tap < c->taps; tap++)
        visit_groups(c, sample, (span){tap, tap + 1}, outputs_meeting(c, tap, inputs), add_to_input_slope, x_slope);
}

static void input_gradient_part(void *context, size_t part) {
    const convolution *c = context;
    visit_samples(c, part, c->length, find_input_slope, c->result);
}

static void add_to_kernel_slope(const convolution *c, const piece *p, float *kernel_slope) {
    accumulate((fl_product){p->depth,
                            p->columns,
                            p->rows,
                            {c->x + p->x, 1, p->x_stride},
                            {c->slope + p->y, p->filters, 1},
                            kernel_slope + p->kernel,
                            p->filters});
}

static void add_sample_to_kernel_slope(const convolution *c, int64_t sample, span outputs, float *kernel_slope) {
    span whole = whole_windows(c, outputs);
    visit_groups(c, sample, (span){0, c->taps}, whole, add_to_kernel_slope, kernel_slope);
    visit_broken_windows(c, sample, outputs, whole, add_to_kernel_slope, kernel_slope);
}

static void kernel_gradient_part(void *context, size_t part, float *kernel_slope) {
    const convolution *c = context;
    memset(kernel_slope, 0, (size_t)(c->taps * (c->channels / c->groups) * c->filters) * sizeof(float));
    if (c->outputs > 0) visit_samples(c, part, c->outputs, add_sample_to_kernel_slope, kernel_slope);
}

static fl_status set_up(const fl_call *call, convolution *c) {
    FL_TRY(measure(call, c));
    c->x = call->inputs[X]->data;
    c->kernel = call->inputs[KERNEL]->data;
    c->result = call->outputs[0]->data;
    c->parts = fl_count_parts(fl_saturating_mul((size_t)c->batch * (size_t)c->outputs, call->inputs[KERNEL]->count),
                              MOST_PARTS);
    return FL_OK;
}

static fl_status convolve_run(fl_call *call) {
    convolution c = {0};
    FL_TRY(set_up(call, &c));
    c.bias = call->input_count > BIAS ? call->inputs[BIAS]->data : NULL;
    if (call->outputs[0]->count > 0) fl_parallel_for(c.parts, convolve_part, &c);
    return FL_OK;
}

static fl_status input_gradient_run(fl_call *call) {
    convolution c = {0};
    FL_TRY(set_up(call, &c));
    c.slope = call->inputs[SLOPE]->data;
    if (call->outputs[0]->count > 0) fl_parallel_for(c.parts, input_gradient_part, &c);
    return FL_OK;
}

static fl_status kernel_gradient_run(fl_call *call) {
    convolution c = {0};
    size_t count = call->outputs[0]->count;
    if (count == 0) return FL_OK;
    FL_TRY(set_up(call, &c));
    c.slope = call->inputs[SLOPE]->data;
    c.parts = FL_MIN(c.parts, MOST_PARTIAL_SUMS / count + 2);
    return fl_parallel_sum(c.parts, kernel_gradient_part, &c, c.result, count);
}

static void convolve_gradient(fl_backward *g) {
    fl_value x = g->inputs[X], kernel = g->inputs[KERNEL], slope = g->slopes[0];
    if (g->input_count > BIAS) g->input_slopes[BIAS] = FL_APPLY(g->builder, "sum_like", slope, g->inputs[BIAS]);
    g->input_slopes[KERNEL] = FL_APPLY_WITH(g->builder, "convolve1d_kernel_gradient", g->args, x, kernel, slope);
    g->input_slopes[X] = FL_APPLY_WITH(g->builder, "convolve1d_input_gradient", g->args, x, kernel, slope);
}

const fl_op fl_ops_convolution[] = {
    {"convolve1d", .inputs = 2, .optional_inputs = 1, .params = params, .shape = convolve_shape, .run = convolve_run,
     .gradient = convolve_gradient},
    {"convolve1d_input_gradient", .inputs = 3, .params = params, .shape = input_gradient_shape,
     .run = input_gradient_run},
    {"convolve1d_kernel_gradient", .inputs = 3, .params = params, .shape = kernel_gradient_shape,
     .run = kernel_gradient_run},
    {0},
};
