// Layers. Each is a plan, which checks its arguments and lists its weights, and a formula.
#include <string.h>

#include "feedline/nn.h"
#include "nn/activations.h"
#include "nn/formulas.h"

enum { MOST_WEIGHTS = 2 };

typedef struct weight_list {
    fl_weight of[MOST_WEIGHTS];
    size_t count;
} weight_list;

typedef struct layer {
    /// Leaves a dimension unknown if that of the input is.
    fl_status (*plan)(const fl_arg *args, const fl_type *x, weight_list *weights);
    fl_value (*formula)(const fl_expansion *e, fl_value x);
    bool takes_ids;
} layer;

static void add_weight(weight_list *weights, const char *name, const char *initializer, fl_type type) {
    weights->of[weights->count++] = (fl_weight){name, type, initializer};
}

static fl_status check_positive(const fl_arg *args, size_t count) {
    for (const fl_arg *arg = args; arg < args + count; arg++)
        if (arg->integer < 1)
            return fl_error_set(FL_INVALID_ARGUMENT, "`%s` must be at least 1, not %" PRId64, arg->name, arg->integer);
    return FL_OK;
}

static int64_t dimension(const fl_type *type, int axis) {
    return type->rank < 0 ? FL_UNKNOWN_SIZE : type->dims[axis < 0 ? axis + type->rank : axis];
}

static bool is_channels_first(const fl_arg *data_format) { return strcmp(data_format->string, "channels_first") == 0; }

static fl_status check_sequences(const fl_type *x, const fl_arg *data_format) {
    if (!is_channels_first(data_format) && strcmp(data_format->string, "channels_last") != 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "`data_format` must be 'channels_last' or 'channels_first', not '%s'",
                            data_format->string);
    if (x->rank == 3 || x->rank < 0) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT,
                        "the input must have three axes (batch, steps, channels), not the shape %s",
                        fl_shape_text(x).text);
}

// dense

enum { UNITS, DENSE_ACTIVATION, DENSE_USE_BIAS };
static const fl_param dense_params[] = {
    [UNITS] = {"units", FL_ARG_INT, FL_REQUIRED},
    [DENSE_ACTIVATION] = {"activation", FL_ARG_STRING, .text = "linear"},
    [DENSE_USE_BIAS] = {"use_bias", FL_ARG_INT, .number = true},
    {0},
};

static fl_status plan_dense(const fl_arg *args, const fl_type *x, weight_list *weights) {
    FL_TRY(check_positive(&args[UNITS], 1));
    if (x->rank == 0 || x->rank == 1)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "the input must have at least two axes (batch, features), not the shape %s",
                            fl_shape_text(x).text);
    add_weight(weights, "kernel", "glorot_uniform", (fl_type){FL_FLOAT32, 2, {dimension(x, -1), args[UNITS].integer}});
    if (args[DENSE_USE_BIAS].integer)
        add_weight(weights, "bias", "zeros", fl_vector_type(FL_FLOAT32, args[UNITS].integer));
    return fl_check_activation(args[DENSE_ACTIVATION].string);
}

static fl_value apply_with_weights(const fl_expansion *e, const char *op, const fl_arg *args, fl_value x) {
    fl_value inputs[1 + MOST_WEIGHTS] = {x};
    memcpy(inputs + 1, e->inputs + 1, (e->input_count - 1) * sizeof *inputs);
    return fl_builder_apply(e->builder, op, inputs, e->input_count, args);
}

static fl_value dense(const fl_expansion *e, fl_value x) {
    return fl_activate(e->builder, e->args[DENSE_ACTIVATION].string, apply_with_weights(e, "matmul", NULL, x));
}

// embedding

enum { INPUT_DIM, OUTPUT_DIM };
static const fl_param embedding_params[] = {
    [INPUT_DIM] = {"input_dim", FL_ARG_INT, FL_REQUIRED}, [OUTPUT_DIM] = {"output_dim", FL_ARG_INT, FL_REQUIRED}, {0}};

static fl_status plan_embedding(const fl_arg *args, const fl_type *x, weight_list *weights) {
    add_weight(weights, "embeddings", "uniform",
               (fl_type){FL_FLOAT32, 2, {args[INPUT_DIM].integer, args[OUTPUT_DIM].integer}});
    return check_positive(args, OUTPUT_DIM + 1);
}

static fl_value embedding(const fl_expansion *e, fl_value ids) {
    return apply_with_weights(e, "embedding_lookup", NULL, ids);
}

// conv1d

enum { FILTERS, KERNEL_SIZE, STRIDES, DILATION_RATE, GROUPS, PADDING, CONV_FORMAT, CONV_ACTIVATION, CONV_USE_BIAS };
static const fl_param conv1d_params[] = {
    [FILTERS] = {"filters", FL_ARG_INT, FL_REQUIRED},
    [KERNEL_SIZE] = {"kernel_size", FL_ARG_INT, FL_REQUIRED},
    [STRIDES] = {"strides", FL_ARG_INT, .number = 1},
    [DILATION_RATE] = {"dilation_rate", FL_ARG_INT, .number = 1},
    [GROUPS] = {"groups", FL_ARG_INT, .number = 1},
    [PADDING] = {"padding", FL_ARG_STRING, .text = "valid"},
    [CONV_FORMAT] = {"data_format", FL_ARG_STRING, .text = "channels_last"},
    [CONV_ACTIVATION] = {"activation", FL_ARG_STRING, .text = "linear"},
    [CONV_USE_BIAS] = {"use_bias", FL_ARG_INT, .number = true},
    {0},
};

static fl_status plan_conv1d(const fl_arg *args, const fl_type *x, weight_list *weights) {
    FL_TRY(check_positive(args, GROUPS + 1));
    FL_TRY(check_sequences(x, &args[CONV_FORMAT]));
    int64_t channels = dimension(x, is_channels_first(&args[CONV_FORMAT]) ? 1 : 2);
    int64_t filters = args[FILTERS].integer, groups = args[GROUPS].integer;
    if (filters % groups != 0 || (channels >= 0 && channels % groups != 0))
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "`groups` is %" PRId64 ", but must divide the %" PRId64
                            " filters and the channels of the shape %s",
                            groups, filters, fl_shape_text(x).text);
    add_weight(
        weights, "kernel", "glorot_uniform",
        (fl_type){FL_FLOAT32, 3, {args[KERNEL_SIZE].integer, channels < 0 ? channels : channels / groups, filters}});
    if (args[CONV_USE_BIAS].integer) add_weight(weights, "bias", "zeros", fl_vector_type(FL_FLOAT32, filters));
    return fl_check_activation(args[CONV_ACTIVATION].string);
}

static fl_value conv1d(const fl_expansion *e, fl_value x) {
    const fl_arg *args = e->args;
    int64_t channel_axis = is_channels_first(&args[CONV_FORMAT]) ? 1 : -1; // Moving axis 1 twice puts it back.
    fl_value y =
        apply_with_weights(e, "convolve1d", FL_ARGS(args[STRIDES], args[PADDING], args[DILATION_RATE], args[GROUPS]),
                           fl_move_axis_last(e->builder, x, channel_axis));
    return fl_activate(e->builder, args[CONV_ACTIVATION].string, fl_move_axis_last(e->builder, y, channel_axis));
}

// global_average_pooling1d

enum { POOLING_FORMAT, KEEPDIMS };
static const fl_param pooling_params[] = {[POOLING_FORMAT] = {"data_format", FL_ARG_STRING, .text = "channels_last"},
                                          [KEEPDIMS] = {"keepdims", FL_ARG_INT},
                                          {0}};

static fl_status plan_pooling(const fl_arg *args, const fl_type *x, weight_list *weights) {
    return check_sequences(x, &args[POOLING_FORMAT]);
}

static fl_value global_average_pooling1d(const fl_expansion *e, fl_value x) {
    fl_builder *b = e->builder;
    int64_t steps_axis = is_channels_first(&e->args[POOLING_FORMAT]) ? 2 : 1;
    bool keepdims = e->args[KEEPDIMS].integer;
    if (e->input_count == 1) return fl_along(b, "reduce_mean", x, steps_axis, keepdims);
    fl_value mask = fl_expand_axis(b, fl_as_dtype(b, e->inputs[1], fl_builder_type(b, x).dtype), 3 - steps_axis);
    fl_value total = fl_along(b, "reduce_sum", FL_APPLY(b, "multiply", x, mask), steps_axis, keepdims);
    // A row that is all padding gives zeros, since one NaN would ruin every weight.
    return FL_APPLY(b, "divide", total,
                    fl_with_number(b, "maximum", fl_along(b, "reduce_sum", mask, steps_axis, keepdims), 1));
}

// activation

static const fl_param activation_params[] = {{"name", FL_ARG_STRING, FL_REQUIRED}, {0}};

static fl_status plan_activation(const fl_arg *args, const fl_type *x, weight_list *weights) {
    return fl_check_activation(args[0].string);
}

static fl_value activation(const fl_expansion *e, fl_value x) { return fl_activate(e->builder, e->args[0].string, x); }

// What all layers share

static fl_status check_weights(const fl_expansion *e, const fl_type *x, const weight_list *weights) {
    if (weights->count > 0 && e->input_count != 1 + weights->count)
        return fl_error_set(FL_INVALID_ARGUMENT, "with these arguments it takes %zu weights, not %zu", weights->count,
                            e->input_count - 1);
    for (size_t i = 0; i < weights->count; i++) {
        fl_type given = fl_builder_type(e->builder, e->inputs[1 + i]);
        if (!fl_shapes_agree(&given, &weights->of[i].type))
            return fl_error_set(
                FL_INVALID_ARGUMENT,
                "an input of shape %s does not fit the layer: its %s has the shape %s, and this input needs %s",
                fl_shape_text(x).text, weights->of[i].name, fl_shape_text(&given).text,
                fl_shape_text(&weights->of[i].type).text);
    }
    return FL_OK;
}

static fl_status expand(fl_expansion *e) {
    const layer *kind = e->op->data;
    fl_type x = fl_builder_type(e->builder, e->inputs[0]);
    weight_list weights = {0};
    if (x.dtype == FL_STRING) return fl_error_set(FL_WRONG_TYPE, "a layer's input must be numbers, not strings");
    FL_TRY(kind->plan(e->args, &x, &weights));
    FL_TRY(check_weights(e, &x, &weights));
    fl_dtype dtype = weights.count > 0      ? fl_builder_type(e->builder, e->inputs[1]).dtype
                     : fl_is_float(x.dtype) ? x.dtype
                                            : FL_FLOAT32;
    e->outputs[0] = kind->formula(e, kind->takes_ids ? fl_as_ids(e->builder, e->inputs[0])
                                                     : fl_as_dtype(e->builder, e->inputs[0], dtype));
    return FL_OK;
}

const fl_op fl_ops_layers[] = {
    {"dense", .inputs = 2, .optional_inputs = 1, .params = dense_params, .expand = expand,
     .data = &(const layer){plan_dense, dense}},
    {"embedding", .inputs = 2, .params = embedding_params, .expand = expand,
     .data = &(const layer){plan_embedding, embedding, .takes_ids = true}},
    {"conv1d", .inputs = 2, .optional_inputs = 1, .params = conv1d_params, .expand = expand,
     .data = &(const layer){plan_conv1d, conv1d}},
    {"global_average_pooling1d", .inputs = 1, .optional_inputs = 1, .params = pooling_params, .expand = expand,
     .data = &(const layer){plan_pooling, global_average_pooling1d}},
    {"activation", .inputs = 1, .params = activation_params, .expand = expand,
     .data = &(const layer){plan_activation, activation}},
    {0},
};

static fl_status plan(const char *kind, const fl_arg *args, const fl_type *input, weight_list *weights) {
    const fl_op *op = fl_op_find(kind);
    if (!op || (op->expand != expand && op->inputs != 1)) return fl_error_set(FL_NOT_FOUND, "there is no such layer");
    fl_arg *bound = NULL;
    FL_TRY(fl_type_check(input));
    FL_TRY(fl_args_bind(op->params, args, &bound));
    fl_status status = op->expand == expand ? ((const layer *)op->data)->plan(bound, input, weights) : FL_OK;
    fl_args_free(bound);
    for (size_t i = 0; i < weights->count && status == FL_OK; i++)
        if (fl_type_count(&weights->of[i].type) < 0)
            status =
                fl_error_set(FL_INVALID_ARGUMENT, "the input's number of features must be known, but its shape is %s",
                             fl_shape_text(input).text);
    return status;
}

fl_status fl_layer_weights(const char *kind, const fl_arg *args, const fl_type *input, fl_weight *weights,
                           size_t *count) {
    weight_list list = {0};
    FL_TRY(fl_error_wrap(plan(kind, args, input, &list), "%s", kind));
    size_t room = *count;
    *count = list.count;
    if (room < list.count)
        return fl_error_set(FL_RESOURCE_EXHAUSTED, "%s has %zu weights, and room for %zu", kind, list.count, room);
    for (size_t i = 0; i < list.count; i++) weights[i] = list.of[i];
    return FL_OK;
}
