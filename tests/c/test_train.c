// The training loop, over a model that only writes down what happens to it.
#include <stdio.h>
#include <string.h>

#include "support/testing.h"

typedef struct diary {
    char text[4000];
    double sum; // Of the elements since the last reset. The model's one log.
    int reads, releases;
    int64_t fails_on, stops_after; // An element and a number of steps, or 0 for never.
} diary;

__attribute__((format(printf, 2, 3))) static void note(diary *d, const char *format, ...) {
    size_t length = strlen(d->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(d->text + length, sizeof d->text - length, format, arguments);
    va_end(arguments);
}

static fl_status step(diary *d, char kind, const fl_tensor *element) {
    int64_t value = *(const int64_t *)fl_tensor_items(element);
    if (value == d->fails_on) return fl_error_set(FL_INVALID_ARGUMENT, "a bad batch");
    d->sum += (double)value;
    note(d, "%c%d ", kind, (int)value);
    return FL_OK;
}

static fl_status train_step(void *d, fl_tensor *const *components, size_t count) { return step(d, 't', *components); }
static fl_status test_step(void *d, fl_tensor *const *components, size_t count) { return step(d, 'v', *components); }

static fl_status predict_step(void *d, fl_tensor *const *components, size_t count, fl_tensor **outputs,
                              size_t output_count) {
    outputs[0] = fl_tensor_retain(components[0]);
    return FL_OK;
}

static fl_status reset_logs(void *context) {
    diary *d = context;
    d->sum = 0;
    note(d, "| ");
    return FL_OK;
}

static fl_status read_logs(void *context, fl_logs *out) {
    static const char *const names[] = {"sum"};
    diary *d = context;
    d->reads++;
    *out = (fl_logs){1, names, &d->sum};
    return FL_OK;
}

static void release(void *d) { ((diary *)d)->releases++; }

static fl_model *model_of(diary *d) {
    static const fl_model_methods methods = {sizeof methods, train_step, test_step, predict_step,
                                             reset_logs,     read_logs,  release};
    fl_model *model = NULL;
    assert_ok(fl_model_create(&methods, d, &model));
    return model;
}

static fl_status note_event(void *context, fl_event event, fl_loop *loop) {
    diary *d = context;
    const fl_position *at = fl_loop_position(loop);
    if (event == FL_ON_TRAIN_BATCH_BEGIN) note(d, "( ");
    if (event == FL_ON_TRAIN_BATCH_END) note(d, ") ");
    if (event == FL_ON_OUT_OF_DATA) note(d, "short ");
    if (event == FL_ON_TRAIN_BATCH_END && at->steps_done == d->stops_after) fl_loop_stop(loop);
    if (event != FL_ON_EPOCH_END) return FL_OK;
    fl_logs logs;
    assert_ok(fl_loop_logs(loop, &logs));
    for (size_t i = 0; i < logs.count; i++) note(d, "%s=%g ", logs.names[i], logs.values[i]);
    return FL_OK;
}

/// 1, 2, ... `last`.
static fl_dataset *numbers(int64_t last) {
    fl_dataset *data = NULL;
    assert_ok(fl_dataset_create("range", FL_ARGS(fl_arg_int("start", 1), fl_arg_int("stop", last + 1)), &data));
    return data;
}

static fl_dataset *of_unknown_length(fl_dataset *data) {
    fl_builder *builder = fl_builder_create();
    fl_builder_input(builder, &(fl_type){FL_INT64});
    fl_function *always = NULL;
    assert_ok(fl_builder_finish(builder, (fl_value[]){fl_builder_scalar(builder, FL_BOOL, 1)}, 1, &always));
    assert_ok(fl_dataset_then(&data, "filter", FL_ARGS(fl_arg_function("predicate", always))));
    fl_function_release(always);
    fl_builder_release(builder);
    return data;
}

static fl_dataset *endless(fl_dataset *data) {
    assert_ok(fl_dataset_then(&data, "repeat", NULL));
    return data;
}

/// Takes over the datasets.
static fl_status fit(diary *d, fl_dataset *data, uint32_t events, fl_fit_options options) {
    fl_model *model = model_of(d);
    fl_callback callback = {events, note_event, d};
    options.size = sizeof options;
    if (events) options.callbacks = &callback, options.callback_count = 1;
    fl_status status = fl_fit(model, data, &options);
    fl_model_release(model);
    fl_dataset_release(data);
    fl_dataset_release(options.validation_data);
    assert_int_equal(d->releases, 1);
    return status;
}

static void assert_fit(fl_dataset *data, uint32_t events, fl_fit_options options, const char *expected) {
    diary d = {0};
    assert_ok(fit(&d, data, events, options));
    assert_string_equal(d.text, expected);
}

static void each_epoch_is_one_pass_and_unwanted_logs_are_never_read(void **state) {
    diary d = {0};
    assert_ok(fit(&d, numbers(3), 0, (fl_fit_options){.epochs = 3, .initial_epoch = 1, .validation_data = numbers(1)}));
    assert_string_equal(d.text, "| t1 t2 t3 | v1 | t1 t2 t3 | v1 ");
    assert_int_equal(d.reads, 0);
}

static void steps_per_epoch_go_on_through_the_data(void **state) {
    fl_fit_options options = {.epochs = 3, .steps_per_epoch = 2};
    assert_fit(endless(numbers(3)), FL_ON_OUT_OF_DATA, options, "| t1 t2 | t3 t1 | t2 t3 ");
    assert_fit(numbers(3), FL_ON_OUT_OF_DATA, options, "| t1 t2 | t3 short | t1 t2 ");
    assert_fit(numbers(4), FL_ON_OUT_OF_DATA, options, "| t1 t2 | t3 t4 | t1 t2 ");
    assert_fit(of_unknown_length(numbers(4)), FL_ON_OUT_OF_DATA, options, "| t1 t2 | t3 t4 | t1 t2 ");
}

static void steps_per_execution_only_group_the_events(void **state) {
    uint32_t events = FL_ON_TRAIN_BATCH_BEGIN | FL_ON_TRAIN_BATCH_END;
    assert_fit(numbers(5), events, (fl_fit_options){.steps_per_execution = 2}, "| ( t1 t2 ) ( t3 t4 ) ( t5 ) ");
    assert_fit(numbers(2), events, (fl_fit_options){.steps_per_execution = 2}, "| ( t1 t2 ) ");
    assert_fit(numbers(5), events, (fl_fit_options){.steps_per_execution = INT64_MAX, .steps_per_epoch = 3},
               "| ( t1 t2 t3 ) ");
}

static void validation_starts_over_and_adds_its_logs(void **state) {
    fl_fit_options options = {.epochs = 3, .validation_steps = 2, .validation_freq = 2};
    options.validation_data = endless(numbers(3));
    assert_fit(numbers(1), FL_ON_EPOCH_END, options, "| t1 sum=1 | t1 | v1 v2 sum=1 val_sum=3 | t1 sum=1 ");
    options.validation_data = numbers(3);
    options.validation_epochs = (int64_t[]){1, 3};
    options.validation_epoch_count = 2;
    assert_fit(numbers(1), 0, options, "| t1 | v1 v2 | t1 | t1 | v1 v2 ");
}

static void stopping_still_validates(void **state) {
    diary d = {.stops_after = 2};
    assert_ok(fit(&d, numbers(5), FL_ON_TRAIN_BATCH_END, (fl_fit_options){.epochs = 9, .validation_data = numbers(3)}));
    assert_string_equal(d.text, "| t1 ) t2 ) | v1 v2 v3 ");
}

static void failures_say_which_step(void **state) {
    assert_fails(fit(&(diary){.fails_on = 3}, numbers(5), 0, (fl_fit_options){.epochs = 9, .initial_epoch = 6}),
                 FL_INVALID_ARGUMENT, "at step 3 of epoch 7");
    assert_message_has("a bad batch");
    assert_fails(fit(&(diary){.fails_on = 2}, numbers(1), 0, (fl_fit_options){.validation_data = numbers(3)}),
                 FL_INVALID_ARGUMENT, "at step 2 of the validation after epoch 1");
}

static void what_cannot_run_or_end_is_refused(void **state) {
    diary d = {0};
    assert_fails(fit(&d, numbers(2), 0, (fl_fit_options){.validation_data = endless(numbers(2))}), FL_INVALID_ARGUMENT,
                 "validation_steps");
    assert_string_equal(d.text, "");
    assert_fails(fit(&(diary){0}, endless(numbers(2)), 0, (fl_fit_options){0}), FL_INVALID_ARGUMENT, "steps_per_epoch");
    assert_fails(fit(&(diary){0}, numbers(0), 0, (fl_fit_options){0}), FL_INVALID_ARGUMENT, "no batches");
    assert_fails(fit(&(diary){0}, numbers(2), 0, (fl_fit_options){.epochs = -1}), FL_INVALID_ARGUMENT, "epochs");

    fl_model *idle = NULL;
    fl_dataset *data = numbers(2);
    assert_ok(fl_model_create(&(fl_model_methods){sizeof(fl_model_methods)}, NULL, &idle));
    assert_fails(fl_fit(idle, data, NULL), FL_FAILED_PRECONDITION, "no step for training");
    assert_fails(fl_fit(idle, data, &(fl_fit_options){.epochs = 2}), FL_INVALID_ARGUMENT, "sizeof(fl_fit_options)");
    fl_model_release(idle);
    fl_dataset_release(data);
}

static bool always(void) { return true; }

static void an_interrupt_ends_the_loop(void **state) {
    fl_set_interrupt_hook(always);
    fl_status status = fit(&(diary){0}, endless(numbers(2)), 0, (fl_fit_options){.steps_per_epoch = INT64_MAX});
    fl_set_interrupt_hook(NULL);
    assert_int_equal(status, FL_INTERRUPTED);
}

static void evaluate_gives_logs_and_predict_joins_batches(void **state) {
    diary d = {0};
    fl_model *model = model_of(&d);
    fl_dataset *data = numbers(5);
    fl_logs logs;
    assert_ok(fl_evaluate(model, data, &(fl_pass_options){sizeof(fl_pass_options), .steps = 4}, &logs));
    assert_true(logs.count == 1 && strcmp(logs.names[0], "sum") == 0 && logs.values[0] == 10);

    fl_tensor *joined = NULL, *expected = test_tensor((fl_type){FL_INT64, 1, {5}}, (int64_t[]){1, 2, 3, 4, 5});
    assert_fails(fl_predict(model, data, NULL, &joined, 1), FL_INVALID_ARGUMENT, "scalar");
    assert_ok(fl_dataset_then(&data, "batch", FL_ARGS(fl_arg_int("batch_size", 2))));
    assert_ok(fl_predict(model, data, NULL, &joined, 1));
    assert_true(test_tensors_equal(joined, expected));
    fl_tensor_release(joined);
    fl_tensor_release(expected);
    fl_dataset_release(data);
    fl_model_release(model);
}

// One random number for each of `count` steps.
static void draw_numbers(fl_function *function, uint64_t seed, uint64_t first_step, int64_t count, float *numbers_out) {
    fl_model *model = NULL;
    fl_dataset *data = numbers(count);
    fl_tensor *drawn = NULL;
    fl_model_functions functions = {sizeof functions, .predict_step = function, .seed = {seed}, first_step};
    assert_ok(fl_model_from_functions(&functions, &model));
    assert_ok(fl_predict(model, data, NULL, &drawn, 1));
    memcpy(numbers_out, fl_tensor_items(drawn), (size_t)count * sizeof(float));
    fl_tensor_release(drawn);
    fl_dataset_release(data);
    fl_model_release(model);
}

static void steps_draw_by_the_seed_and_their_number(void **state) {
    fl_builder *builder = fl_builder_create();
    fl_builder_input(builder, &(fl_type){FL_INT64});
    fl_value number = FL_APPLY(builder, "uniform_initializer", fl_builder_ints(builder, (int64_t[]){1}, 1));
    fl_function *function = NULL;
    assert_ok(fl_builder_finish(builder, &number, 1, &function));
    float whole[3], resumed[1], other[1];
    draw_numbers(function, 7, 0, 3, whole);
    draw_numbers(function, 7, 2, 1, resumed);
    draw_numbers(function, 8, 0, 1, other);
    assert_true(whole[0] != whole[1] && whole[2] == resumed[0] && whole[0] != other[0]);
    fl_function_release(function);
    fl_builder_release(builder);
}

static fl_status write_down(void *d, const char *text) {
    note(d, "%s", text);
    return FL_OK;
}

// Shows two epochs of three steps, with an update after every step.
static void show(diary *screen, fl_progress_style style, size_t width) {
    fl_progress *bar = NULL;
    assert_ok(fl_progress_create(
        &(fl_progress_options){sizeof(fl_progress_options), write_down, screen, style, width, 1e-12}, &bar));
    fl_callback callback = fl_progress_callback(bar);
    assert_ok(
        fit(&(diary){0}, of_unknown_length(numbers(3)), 0,
            (fl_fit_options){.epochs = 2, .validation_data = numbers(1), .callbacks = &callback, .callback_count = 1}));
    fl_progress_release(bar);
}

static void the_bar_learns_the_length_and_keeps_a_log_plain(void **state) {
    diary screen = {0};
    show(&screen, FL_PROGRESS_LOG, 0);
    const char *at = screen.text;
    const char *parts[] = {"Epoch 1/2 - 1/? in ",
                           " - sum: 1.0000\n",
                           "Epoch 1/2 - validating 1/1",
                           "Epoch 1/2 - 3 steps in ",
                           "/step) - sum: 6.0000 - val_sum: 1.0000\n",
                           "Epoch 2/2 - 1/3 ETA "};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) assert_non_null(at = strstr(at, parts[i]));
    assert_null(strpbrk(screen.text, "\r\033\b"));
}

static void a_redrawn_line_fits_any_terminal(void **state) {
    for (size_t width = 1; width < 120; width++) {
        diary screen = {0};
        show(&screen, FL_PROGRESS_TERMINAL, width);
        int redrawn = 0;
        for (const char *line = screen.text; *line;) {
            size_t length = strcspn(line, "\r\n");
            bool is_erased = line[length] == '\r';
            assert_true(!is_erased || length < width);
            redrawn += is_erased;
            line += length + (is_erased ? strlen("\r\033[K") : 1);
        }
        assert_int_equal(redrawn, 8);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_epoch_is_one_pass_and_unwanted_logs_are_never_read),
        cmocka_unit_test(steps_per_epoch_go_on_through_the_data),
        cmocka_unit_test(steps_per_execution_only_group_the_events),
        cmocka_unit_test(validation_starts_over_and_adds_its_logs),
        cmocka_unit_test(stopping_still_validates),
        cmocka_unit_test(failures_say_which_step),
        cmocka_unit_test(what_cannot_run_or_end_is_refused),
        cmocka_unit_test(an_interrupt_ends_the_loop),
        cmocka_unit_test(evaluate_gives_logs_and_predict_joins_batches),
        cmocka_unit_test(steps_draw_by_the_seed_and_their_number),
        cmocka_unit_test(the_bar_learns_the_length_and_keeps_a_log_plain),
        cmocka_unit_test(a_redrawn_line_fits_any_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
