// Building, running, differentiating and storing functions.
#include <string.h>

#include "function/function.h"
#include "support/testing.h"

static const fl_type floats = {FL_FLOAT32, 1, {FL_UNKNOWN_SIZE}};

// sum(x * x * [1, 2, 3][:size(x)]), and its gradient.
static fl_function *weighted_squares(void) {
    fl_builder *b = fl_builder_create();
    fl_builder_set_line(b, "model.c:7");
    fl_value x = fl_builder_input(b, &floats), results[2];
    fl_tensor *weights = test_tensor((fl_type){FL_FLOAT32, 1, {3}}, (float[]){1, 2, 3});
    fl_value used = FL_APPLY_WITH(b, "subscript", FL_ARGS(fl_arg_string("key", ":?")), fl_builder_constant(b, weights),
                                  FL_APPLY(b, "size", x));
    FL_APPLY(b, "exp", x); // Unused.
    results[0] = FL_APPLY(b, "reduce_sum", FL_APPLY(b, "multiply", FL_APPLY(b, "multiply", x, x), used));
    assert_ok(fl_builder_gradients(b, results[0], &x, 1, &results[1]));
    fl_function *function = NULL;
    assert_ok(fl_builder_finish(b, results, 2, &function));
    fl_tensor_release(weights);
    fl_builder_release(b);
    return function;
}

static fl_status run_on(const fl_function *function, int64_t length, fl_tensor **outputs) {
    fl_tensor *x = test_tensor((fl_type){FL_FLOAT32, 1, {length}}, (float[]){3, -1, 2, 5});
    fl_status status = fl_function_run(function, &x, 1, NULL, outputs);
    fl_tensor_release(x);
    return status;
}

static void assert_is_weighted_squares(const fl_function *function) {
    static const float sums[] = {0, 9, 11, 23}, slopes[] = {6, -4, 12};
    fl_tensor *outputs[2];
    for (int64_t length = 0; length <= 3; length++) {
        assert_ok(run_on(function, length, outputs));
        assert_memory_equal(outputs[0]->data, &sums[length], sizeof(float));
        assert_int_equal(outputs[1]->count, length);
        assert_memory_equal(outputs[1]->data, slopes, (size_t)length * sizeof(float));
        fl_tensors_release(outputs, 2);
    }
    assert_fails(run_on(function, 4, outputs), FL_INVALID_ARGUMENT, "in op multiply at model.c:7");
    assert_null(outputs[0]);
}

static void one_function_serves_every_length(void **state) {
    fl_function *function = weighted_squares();
    assert_is_weighted_squares(function);
    fl_function_release(function);
}

static fl_status parse(const fl_tensor *stored, fl_function **out) {
    const fl_string *bytes = stored->data;
    return fl_function_parse(bytes->data, bytes->size, out);
}

static void a_stored_function_runs_alike_and_a_forged_one_does_no_harm(void **state) {
    fl_function *function = weighted_squares(), *parsed = NULL;
    fl_tensor *stored = NULL;
    assert_ok(fl_function_serialize(function, &stored));
    assert_ok(parse(stored, &parsed));
    assert_is_weighted_squares(parsed);
    fl_function_release(parsed);

    size_t refused = 0, size = ((const fl_string *)stored->data)->size - 4;
    assert_null(memmem(((const fl_string *)stored->data)->data, size, "exp", 4));
    for (size_t at = 0; at < 3 * size; at++) {
        fl_tensor *forged = test_forge(stored, at / 3, (uint8_t[]){1, 6, 128}[at % 3]), *outputs[2] = {0};
        refused += parse(forged, &parsed) != FL_OK;
        if (parsed && fl_function_output_count(parsed) <= 2) run_on(parsed, 2, outputs);
        fl_tensors_release(outputs, 2);
        fl_function_release(parsed);
        fl_tensor_release(forged);
    }
    assert_in_range(refused, size, 3 * size - 1);
    fl_tensor_release(stored);
    fl_function_release(function);
}

static void a_function_of_format_version_1_opens(void **state) {
    fl_function *function = NULL;
    fl_tensor *stored = test_read_sample("function.v1");
    assert_ok(parse(stored, &function));
    assert_is_weighted_squares(function);
    fl_function_release(function);
    fl_tensor_release(stored);
}

static void a_builder_keeps_its_first_error(void **state) {
    fl_builder *b = fl_builder_create();
    fl_function *function = NULL;
    fl_value x = fl_builder_input(b, &floats);
    fl_value y = FL_APPLY(b, "no_such_op", FL_APPLY(b, "add", x, fl_builder_scalar(b, FL_INT32, 1)));
    assert_int_equal(y, FL_NO_VALUE);
    assert_fails(fl_builder_finish(b, &y, 1, &function), FL_WRONG_TYPE, "float32 and int32");
    FL_APPLY_WITH(b, "reduce_sum", FL_ARGS(fl_arg_int("axe", 0)), x);
    assert_fails(fl_builder_check(b), FL_INVALID_ARGUMENT, "no argument `axe`");
    FL_APPLY(b, "add", x, 99);
    assert_fails(fl_builder_check(b), FL_INVALID_ARGUMENT, "not made by this builder");
    fl_builder_release(b);
}

static void an_inlined_function_reads_what_was_assigned_before_it(void **state) {
    fl_variable *total = NULL;
    fl_function *doubling = NULL, *twice = NULL;
    fl_tensor *initial = test_tensor((fl_type){FL_INT32}, &(int32_t){5}), *result = NULL;
    assert_ok(fl_variable_create(initial, &total));
    fl_builder *inner = fl_builder_create(), *outer = fl_builder_create();
    fl_value before = fl_builder_read(inner, total);
    FL_APPLY_WITH(inner, "assign_variable", FL_ARGS(fl_arg_variable("variable", total)),
                  FL_APPLY(inner, "add", before, before));
    assert_ok(fl_builder_finish(inner, &before, 1, &doubling));
    fl_builder_call(outer, doubling, NULL, 0);
    fl_value between = fl_builder_call(outer, doubling, NULL, 0);
    assert_ok(fl_builder_finish(outer, &between, 1, &twice));

    assert_ok(fl_function_run(twice, NULL, 0, NULL, &result));
    fl_tensor *after = fl_variable_read(total), *stored = NULL;
    assert_int_equal(fl_tensor_int(result, 0), 10);
    assert_int_equal(fl_tensor_int(after, 0), 20);
    assert_fails(fl_function_serialize(twice, &stored), FL_UNSUPPORTED, "variables");
    fl_tensors_release((fl_tensor *[]){initial, result, after}, 3);
    fl_function_release(doubling);
    fl_function_release(twice);
    fl_builder_release(inner);
    fl_builder_release(outer);
    fl_variable_release(total);
}

static void an_op_runs_at_once_if_there_is_room(void **state) {
    fl_tensor *x = test_tensor((fl_type){FL_INT32}, &(int32_t){-4}), *y = NULL;
    size_t count = 0;
    assert_int_equal(fl_op_run("abs", &x, 1, NULL, NULL, &y, &count), FL_RESOURCE_EXHAUSTED);
    assert_ok(fl_op_run("abs", &x, 1, NULL, NULL, &y, &count));
    assert_int_equal(fl_tensor_int(y, 0), 4);
    fl_tensors_release((fl_tensor *[]){x, y}, 2);
}

static bool says_stop_once(void) {
    static bool has_said;
    return !has_said && (has_said = true);
}

static void an_interrupt_is_not_lost_on_an_op_of_constants(void **state) {
    static const char near_miss[] = "aaaaaaaaaaaaaaaaaaaaaa!b";
    fl_tensor *inputs[] = {test_tensor((fl_type){FL_STRING}, &(fl_string){near_miss, strlen(near_miss)}),
                           test_tensor((fl_type){FL_STRING}, &(fl_string){"(a+)+b", strlen("(a+)+b")})};
    fl_tensor *matches = NULL;
    fl_set_interrupt_hook(says_stop_once);
    fl_status status = fl_op_run("regex_full_match", inputs, 2, NULL, NULL, &matches, &(size_t){1});
    fl_set_interrupt_hook(NULL);
    assert_int_equal(status, FL_INTERRUPTED);
    fl_tensors_release(inputs, 2);
}

static void every_op_is_listed_once_and_whole(void **state) {
    for (size_t i = 0; fl_op_at(i); i++) {
        const fl_op *op = fl_op_at(i);
        if (i > 0) assert_string_not_equal(fl_op_at(i - 1)->name, op->name);
        assert_true(op->expand ? !op->run : op->shape && op->run);
        assert_true(!op->prepare || op->forget);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_function_serves_every_length),
        cmocka_unit_test(a_stored_function_runs_alike_and_a_forged_one_does_no_harm),
        cmocka_unit_test(a_function_of_format_version_1_opens),
        cmocka_unit_test(a_builder_keeps_its_first_error),
        cmocka_unit_test(an_inlined_function_reads_what_was_assigned_before_it),
        cmocka_unit_test(an_op_runs_at_once_if_there_is_room),
        cmocka_unit_test(an_interrupt_is_not_lost_on_an_op_of_constants),
        cmocka_unit_test(every_op_is_listed_once_and_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
