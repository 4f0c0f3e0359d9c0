#include "sweep/recipes.h"

// Gives the results of a function of `input_count` int64 scalars.
typedef size_t emitter(fl_builder *b, const fl_value *inputs, fl_value *outputs);

static fl_function *function_of(size_t input_count, emitter *emit) {
    fl_builder *b = fl_builder_create();
    fl_value inputs[2] = {0}, outputs[2] = {0};
    for (size_t i = 0; i < input_count; i++) inputs[i] = fl_builder_input(b, &(fl_type){FL_INT64});
    fl_function *function = NULL;
    size_t count = emit(b, inputs, outputs);
    assert_ok(fl_builder_finish(b, outputs, count, &function));
    fl_builder_release(b);
    return function;
}

static size_t sum(fl_builder *b, const fl_value *inputs, fl_value *outputs) {
    outputs[0] = FL_APPLY(b, "add", inputs[0], inputs[1]);
    return 1;
}

static size_t sum_and_noisy_sum(fl_builder *b, const fl_value *inputs, fl_value *outputs) {
    sum(b, inputs, outputs);
    outputs[1] = test_add_noise(b, outputs[0]);
    return 2;
}

static size_t noisy(fl_builder *b, const fl_value *inputs, fl_value *outputs) {
    outputs[0] = test_add_noise(b, inputs[0]);
    return 1;
}

static size_t plus_two(fl_builder *b, const fl_value *inputs, fl_value *outputs) {
    outputs[0] = FL_APPLY(b, "add", inputs[0], test_int(b, 2));
    return 1;
}

static fl_value same(fl_builder *b, fl_value x) { return x; }
static fl_value modulo_3(fl_builder *b, fl_value x) { return FL_APPLY(b, "floormod", x, test_int(b, 3)); }
static fl_value modulo_11(fl_builder *b, fl_value x) { return FL_APPLY(b, "floormod", x, test_int(b, 11)); }
static fl_value is_not_14(fl_builder *b, fl_value x) { return FL_APPLY(b, "not_equal", x, test_int(b, 14)); }

RECIPE(scan) {
    fl_function *function = function_of(2, sum_and_noisy_sum);
    fl_tensor *zero = NULL;
    assert_ok(fl_tensor_create(&(fl_type){FL_INT64}, NULL, &zero));
    test_then(d, "scan",
              FL_ARGS(fl_arg_tensors("initial_state", &zero, 1), fl_arg_function("function", function),
                      fl_arg_ints("drawn_seed", (int64_t[]){1, 2}, 2)));
    fl_tensor_release(zero);
    fl_function_release(function);
}

RECIPE(take_while) { test_then_function(d, "take_while", "predicate", is_not_14, NULL); }

RECIPE(unique) {
    test_map(d, modulo_11);
    test_then(d, "unique", NULL);
}

// Overlapping windows first, and then windows with gaps between them.
RECIPE(window) {
    fl_spec *spec = fl_dataset_spec(*d);
    test_then(d, "window", FL_ARGS(fl_arg_int("size", 3), fl_arg_int("shift", 2), fl_arg_int("stride", 2)));
    test_then_function(d, "flat_map", "function", same, FL_ARGS(fl_arg_spec("spec", spec)));
    test_then(d, "window", FL_ARGS(fl_arg_int("size", 2), fl_arg_int("shift", 4)));
    test_then_function(d, "flat_map", "function", same, FL_ARGS(fl_arg_spec("spec", spec)));
}

static size_t the_window(fl_builder *b, const fl_value *inputs, fl_value *outputs) {
    outputs[0] = fl_builder_input(b, &(fl_type){FL_HANDLE});
    return 1;
}

RECIPE(group_by_window) {
    fl_function *reduce = function_of(1, the_window), *size = function_of(1, plus_two);
    test_then_function(d, "group_by_window", "key_func", modulo_3,
                       FL_ARGS(fl_arg_function("reduce_func", reduce), fl_arg_function("window_size_func", size),
                               fl_arg_spec("spec", fl_dataset_spec(*d))));
    fl_function_release(reduce);
    fl_function_release(size);
}

RECIPE(group_by_reducer) {
    fl_function *draw = function_of(1, noisy), *reduce = function_of(2, sum);
    test_then_function(d, "group_by_reducer", "key_func", modulo_11,
                       FL_ARGS(fl_arg_function("init_func", draw), fl_arg_function("reduce_func", reduce),
                               fl_arg_function("finalize_func", draw)));
    fl_function_release(draw);
    fl_function_release(reduce);
}

RECIPE(pad_to_cardinality) {
    if (fl_dataset_cardinality(*d) >= 0)
        test_then(d, "pad_to_cardinality", FL_ARGS(fl_arg_int("cardinality", LENGTH + 5)));
}
