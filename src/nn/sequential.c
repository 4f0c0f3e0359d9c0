// A stack is one function, which each new layer extends, and the variables that it reads.
#include "feedline/sequential.h"

#include "base/memory.h"
#include "nn/steps.h"

enum { MOST_LAYER_WEIGHTS = 16 };

struct fl_sequential {
    fl_network network;
    size_t weight_capacity;
};

static void drop_weights(fl_network *network, size_t kept) {
    while (network->weight_count > kept) fl_variable_release(network->weights[--network->weight_count]);
}

void fl_sequential_release(fl_sequential *stack) {
    if (!stack) return;
    drop_weights(&stack->network, 0);
    fl_function_release(stack->network.forward);
    free(stack->network.weights);
    free(stack);
}

fl_status fl_sequential_create(const fl_type *input, uint64_t seed, fl_sequential **out) {
    FL_TRY(FL_NEW(*out, 1));
    (*out)->network.seed = seed;
    fl_builder *builder = fl_builder_create();
    fl_value x = fl_builder_input(builder, input);
    fl_status status = fl_builder_finish(builder, &x, 1, &(*out)->network.forward);
    fl_builder_release(builder);
    if (status == FL_OK) return FL_OK;
    fl_sequential_release(*out);
    *out = NULL;
    return status;
}

static fl_status add_weight(fl_sequential *stack, const fl_weight *weight) {
    fl_network *network = &stack->network;
    fl_tensor *shape = NULL, *initial = NULL;
    FL_TRY(FL_RESERVE(network->weights, stack->weight_capacity, network->weight_count + 1));
    FL_TRY(fl_tensor_create(&(fl_type){FL_INT64, 1, {weight->type.rank}}, weight->type.dims, &shape));
    fl_draw draw = {.seed = {network->seed, network->weight_count + 1}}; // The steps draw from the pair (seed, 0).
    fl_status status = fl_op_run("initializer", &shape, 1, FL_ARGS(fl_arg_string("name", weight->initializer)), &draw,
                                 &initial, &(size_t){1});
    if (status == FL_OK) status = fl_variable_create(initial, &network->weights[network->weight_count]);
    if (status == FL_OK) network->weight_count++;
    fl_tensor_release(initial);
    fl_tensor_release(shape);
    return status;
}

static fl_status extend(fl_network *network, const char *kind, const fl_arg *args, size_t first_weight) {
    fl_builder *builder = fl_builder_create();
    fl_value x = fl_builder_input(builder, fl_function_input_type(network->forward, 0));
    fl_value inputs[1 + MOST_LAYER_WEIGHTS] = {fl_builder_call(builder, network->forward, &x, 1)};
    size_t count = 1;
    for (size_t i = first_weight; i < network->weight_count; i++)
        inputs[count++] = fl_builder_read(builder, network->weights[i]);
    fl_value y = fl_builder_apply(builder, kind, inputs, count, args);
    fl_function *extended = NULL;
    fl_status status = fl_builder_finish(builder, &y, 1, &extended);
    fl_builder_release(builder);
    FL_TRY(status);
    fl_function_release(network->forward);
    network->forward = extended;
    return FL_OK;
}

fl_status fl_sequential_add(fl_sequential *stack, const char *kind, const fl_arg *args) {
    fl_weight weights[MOST_LAYER_WEIGHTS];
    size_t count = FL_LENGTH(weights), before = stack->network.weight_count;
    fl_status status =
        fl_layer_weights(kind, args, fl_function_output_type(stack->network.forward, 0), weights, &count);
    for (size_t i = 0; i < count && status == FL_OK; i++) status = add_weight(stack, &weights[i]);
    if (status == FL_OK) status = extend(&stack->network, kind, args, before);
    if (status != FL_OK) drop_weights(&stack->network, before);
    return status;
}

size_t fl_sequential_weight_count(const fl_sequential *stack) { return stack->network.weight_count; }

fl_variable *fl_sequential_weight(const fl_sequential *stack, size_t index) {
    return index < stack->network.weight_count ? stack->network.weights[index] : NULL;
}

fl_function *fl_sequential_function(const fl_sequential *stack) { return stack->network.forward; }

fl_status fl_sequential_compile(fl_sequential *stack, const fl_spec *batch, const fl_compile_options *options,
                                fl_model **out) {
    return fl_network_compile(&stack->network, batch, options, out);
}
