// Whole models, trained through the public API.
#include <math.h>
#include <string.h>

#include "base/common.h"
#include "support/testing.h"

enum { ROWS = 64, BATCH = 16, LENGTH = 500, VOCABULARY = 5000 }; // Large enough that kernels split their work.

static const char *const ACCURACY[] = {"accuracy"};

// Consumes the tensors.
static fl_dataset *batches_of(fl_tensor **columns, size_t count, int64_t batch_size) {
    fl_dataset *dataset = NULL;
    assert_ok(fl_dataset_create("from_tensor_slices", FL_ARGS(fl_arg_tensors("tensors", columns, count)), &dataset));
    assert_ok(fl_dataset_then(&dataset, "batch", FL_ARGS(fl_arg_int("batch_size", batch_size))));
    for (size_t i = 0; i < count; i++) fl_tensor_release(columns[i]);
    return dataset;
}

// A quarter of a text's tokens are its label. The others are noise.
static fl_dataset *texts(uint64_t seed, int32_t last_token) {
    static int32_t tokens[ROWS][LENGTH];
    int64_t labels[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        labels[row] = (int64_t)(test_random(&seed) % 3);
        for (size_t i = 0; i < LENGTH; i++)
            tokens[row][i] =
                (int32_t)(test_random(&seed) % 4 ? test_random(&seed) % VOCABULARY : (uint64_t)labels[row]);
    }
    tokens[ROWS - 1][LENGTH - 1] = last_token;
    fl_tensor *columns[] = {test_tensor((fl_type){FL_INT32, 2, {ROWS, LENGTH}}, tokens),
                            test_tensor((fl_type){FL_INT64, 1, {ROWS}}, labels)};
    return batches_of(columns, 2, BATCH);
}

static fl_sequential *text_classifier(uint64_t seed) {
    fl_sequential *stack = NULL;
    assert_ok(fl_sequential_create(&(fl_type){FL_INT32, 2, {FL_UNKNOWN_SIZE, FL_UNKNOWN_SIZE}}, seed, &stack));
    assert_ok(fl_sequential_add(stack, "embedding",
                                FL_ARGS(fl_arg_int("input_dim", VOCABULARY), fl_arg_int("output_dim", 8))));
    assert_ok(fl_sequential_add(stack, "conv1d",
                                FL_ARGS(fl_arg_int("filters", 20), fl_arg_int("kernel_size", 3),
                                        fl_arg_string("padding", "same"), fl_arg_string("activation", "elu"))));
    assert_ok(fl_sequential_add(stack, "dense", FL_ARGS(fl_arg_int("units", 9))));
    assert_ok(fl_sequential_add(stack, "global_average_pooling1d", NULL));
    assert_ok(fl_sequential_add(stack, "dense", FL_ARGS(fl_arg_int("units", 3))));
    assert_ok(fl_sequential_add(stack, "softmax", NULL));
    return stack;
}

static fl_model *compile(fl_sequential *stack, fl_dataset *data, const char *loss, const char *optimizer, double rate) {
    fl_compile_options options = {sizeof options, loss, .metrics = ACCURACY, .metric_count = 1};
    fl_model *model = NULL;
    assert_ok(fl_optimizer_create(optimizer, FL_ARGS(fl_arg_float("learning_rate", rate)), &options.optimizer));
    assert_ok(fl_sequential_compile(stack, fl_dataset_spec(data), &options, &model));
    fl_optimizer_release(options.optimizer);
    return model;
}

static fl_status fit(fl_model *model, fl_dataset *data, int64_t epochs) {
    return fl_fit(model, data, &(fl_fit_options){sizeof(fl_fit_options), .epochs = epochs});
}

static bool same_weights(const fl_sequential *a, const fl_sequential *b) {
    bool same = true;
    for (size_t i = 0; i < fl_sequential_weight_count(a); i++) {
        fl_tensor *x = fl_variable_read(fl_sequential_weight(a, i)), *y = fl_variable_read(fl_sequential_weight(b, i));
        same &= memcmp(fl_tensor_items(x), fl_tensor_items(y), fl_tensor_count(x) * sizeof(float)) == 0;
        fl_tensor_release(x);
        fl_tensor_release(y);
    }
    return same;
}

static void a_text_classifier_learns(void **state) {
    fl_dataset *training = texts(1, 0), *held_out = texts(2, 0);
    fl_sequential *stack = text_classifier(1);
    fl_model *model = compile(stack, training, "sparse_categorical_crossentropy", "adam", 0.02);
    fl_sequential_release(stack);
    fl_logs logs;
    assert_ok(fl_evaluate(model, held_out, NULL, &logs));
    assert_true(fabs(logs.values[0] - log(3)) < 0.05);

    assert_ok(fit(model, training, 6));
    assert_ok(fl_evaluate(model, held_out, NULL, &logs));
    assert_int_equal(logs.count, 2);
    assert_string_equal(logs.names[1], "accuracy");
    assert_true(logs.values[0] < 0.3 && logs.values[1] > 0.95);
    fl_model_release(model);
    fl_dataset_release(training);
    fl_dataset_release(held_out);
}

static fl_sequential *trained_on_threads(size_t threads, uint64_t seed) {
    fl_set_thread_count(threads);
    fl_dataset *data = texts(1, 0);
    fl_sequential *stack = text_classifier(seed);
    fl_model *model = compile(stack, data, "sparse_categorical_crossentropy", "adam", 0.02);
    assert_ok(fit(model, data, 1));
    fl_model_release(model);
    fl_dataset_release(data);
    fl_set_thread_count(0);
    return stack;
}

static void weights_depend_on_the_seed_and_not_on_threads(void **state) {
    fl_sequential *stacks[] = {trained_on_threads(1, 1), trained_on_threads(2, 1), trained_on_threads(8, 1),
                               trained_on_threads(1, 2)};
    assert_true(same_weights(stacks[0], stacks[1]));
    assert_true(same_weights(stacks[0], stacks[2]));
    assert_false(same_weights(stacks[0], stacks[3]));
    for (size_t i = 0; i < FL_LENGTH(stacks); i++) fl_sequential_release(stacks[i]);
}

static void a_bad_id_names_its_row_and_changes_no_weight(void **state) {
    fl_dataset *data = texts(1, VOCABULARY);
    fl_sequential *failed = text_classifier(1), *stopped = text_classifier(1);
    fl_model *model = compile(failed, data, "sparse_categorical_crossentropy", "adam", 0.02);
    assert_fails(fit(model, data, 1), FL_INVALID_ARGUMENT, "the id 5000 is outside the embedding");
    assert_message_has("63");
    fl_model_release(model);

    model = compile(stopped, data, "sparse_categorical_crossentropy", "adam", 0.02);
    assert_ok(fl_fit(model, data, &(fl_fit_options){sizeof(fl_fit_options), .steps_per_epoch = ROWS / BATCH - 1}));
    assert_true(same_weights(failed, stopped));
    fl_model_release(model);
    fl_sequential_release(failed);
    fl_sequential_release(stopped);
    fl_dataset_release(data);
}

// y = w x from w = 1, where x = (1, 2, 3), the labels are (3, 2, 0) and the sample weights (1, 1, 2).
static void a_weighted_regression_worked_by_hand(void **state) {
    fl_tensor *columns[] = {test_tensor((fl_type){FL_FLOAT64, 2, {3, 1}}, (double[]){1, 2, 3}),
                            test_tensor((fl_type){FL_INT32, 1, {3}}, (int32_t[]){3, 2, 0}),
                            test_tensor((fl_type){FL_FLOAT32, 1, {3}}, (float[]){1, 1, 2})};
    fl_dataset *data = batches_of(columns, 3, 2);
    fl_sequential *stack = NULL;
    assert_ok(fl_sequential_create(&(fl_type){FL_FLOAT32, 2, {FL_UNKNOWN_SIZE, 1}}, 0, &stack));
    assert_ok(fl_sequential_add(stack, "dense", FL_ARGS(fl_arg_int("units", 1), fl_arg_int("use_bias", false))));
    fl_tensor *one = test_tensor((fl_type){FL_FLOAT32, 2, {1, 1}}, &(float){1}), *predictions = NULL;
    assert_ok(fl_variable_assign(fl_sequential_weight(stack, 0), one));
    fl_model *model = compile(stack, data, "mean_squared_error", "sgd", 0.25);

    fl_logs logs;
    assert_ok(fl_evaluate(model, data, NULL, &logs));
    assert_true(fabs(logs.values[0] - (4 + 0 + 2 * 9) / 3.0) < 1e-6);
    assert_ok(fit(model, data, 1)); // The slopes are -2, and then 2 * 2 * 4.5 * 3, which leaves w = -12.
    assert_ok(fl_predict(model, data, NULL, &predictions, 1));
    assert_memory_equal(fl_tensor_items(predictions), ((float[]){-12, -24, -36}), sizeof(float[3]));
    fl_tensor_release(predictions);
    fl_tensor_release(one);
    fl_model_release(model);
    fl_sequential_release(stack);
    fl_dataset_release(data);
}

static void mistakes_are_refused_and_leave_the_stack_usable(void **state) {
    fl_sequential *stack = NULL;
    const fl_arg *filters = FL_ARGS(fl_arg_int("filters", 2), fl_arg_int("kernel_size", 9));
    assert_ok(fl_sequential_create(&(fl_type){FL_FLOAT32, 3, {FL_UNKNOWN_SIZE, 4, 3}}, 0, &stack));
    assert_fails(fl_sequential_add(stack, "lstm", NULL), FL_NOT_FOUND, "lstm");
    assert_fails(fl_sequential_add(stack, "dense", NULL), FL_INVALID_ARGUMENT, "`units` is required");
    assert_fails(fl_sequential_add(stack, "conv1d", filters), FL_INVALID_ARGUMENT, "shorter than");
    assert_int_equal(fl_sequential_weight_count(stack), 0);
    assert_ok(fl_sequential_add(stack, "dense", FL_ARGS(fl_arg_int("units", 5))));
    assert_int_equal(fl_function_output_type(fl_sequential_function(stack), 0)->dims[2], 5);

    fl_spec *unlabelled = NULL, *too_wide = NULL;
    fl_model *model = NULL;
    assert_ok(fl_spec_tensor(&(fl_type){FL_FLOAT32, 3, {8, 4, 3}}, &unlabelled));
    assert_ok(fl_spec_tensor(&(fl_type){FL_FLOAT32, 3, {8, 4, 7}}, &too_wide));
    fl_compile_options options = {sizeof options, .loss = "mean_squared_error"};
    assert_fails(fl_sequential_compile(stack, unlabelled, &options, &model), FL_INVALID_ARGUMENT, "needs labels");
    assert_fails(fl_sequential_compile(stack, too_wide, NULL, &model), FL_INVALID_ARGUMENT, "(None, 4, 7)");
    assert_ok(fl_sequential_compile(stack, unlabelled, NULL, &model));
    fl_model_release(model);
    fl_spec_release(unlabelled);
    fl_spec_release(too_wide);
    fl_sequential_release(stack);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_classifier_learns),
        cmocka_unit_test(weights_depend_on_the_seed_and_not_on_threads),
        cmocka_unit_test(a_bad_id_names_its_row_and_changes_no_weight),
        cmocka_unit_test(a_weighted_regression_worked_by_hand),
        cmocka_unit_test(mistakes_are_refused_and_leave_the_stack_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
