// Branches, loops and arrays of tensors, as a C program builds them.
#include "function/function.h"
#include "support/testing.h"

static const fl_type number = {FL_INT64}, handle = {FL_HANDLE};

static fl_function *finished(fl_builder *builder, const fl_value *outputs, size_t count) {
    fl_function *function = NULL;
    assert_ok(fl_builder_finish(builder, outputs, count, &function));
    fl_builder_release(builder);
    return function;
}

static fl_status run_on(const fl_function *function, int64_t value, fl_tensor **output) {
    fl_tensor *input = test_tensor(number, &value);
    fl_status status = fl_function_run(function, &input, 1, NULL, output);
    fl_tensor_release(input);
    return status;
}

// The squares of the numbers below its input, gathered in an array with room for three.
static fl_function *squares(void) {
    fl_builder *b = fl_builder_create();
    fl_value at = fl_builder_input(b, &number);
    fl_builder_input(b, &handle);
    fl_value goes_on = FL_APPLY(b, "less", at, fl_builder_input(b, &number));
    fl_function *condition = finished(b, &goes_on, 1);

    b = fl_builder_create();
    at = fl_builder_input(b, &number);
    fl_value array = FL_APPLY(b, "array_write", fl_builder_input(b, &handle), at, FL_APPLY(b, "square", at));
    fl_function *body = finished(b, (fl_value[]){FL_APPLY(b, "add", at, fl_scalar_like(b, at, 1)), array}, 2);

    b = fl_builder_create();
    fl_spec *element = NULL;
    size_t count = 0;
    assert_ok(fl_spec_tensor(&number, &element));
    fl_value limit = fl_builder_input(b, &number);
    array = FL_APPLY(b, "array_create", fl_scalar_like(b, limit, 3));
    FL_APPLY_WITH(b, "while", FL_ARGS(fl_arg_function("condition", condition), fl_arg_function("body", body)),
                  fl_scalar_like(b, limit, 0), array, limit);
    array = fl_builder_results(b, &count)[1];
    fl_value stacked = FL_APPLY_WITH(b, "array_join", FL_ARGS(fl_arg_spec("element", element)), array);
    fl_spec_release(element);
    fl_function_release(condition);
    fl_function_release(body);
    return finished(b, &stacked, 1);
}

static void a_loop_fills_an_array_and_cleans_up_after_a_failure(void **state) {
    static const int64_t expected[][3] = {{0, 0, 0}, {0, 0, 0}, {0, 1, 0}, {0, 1, 4}};
    fl_function *function = squares();
    fl_tensor *output = NULL;
    for (int64_t limit = 0; limit <= 3; limit++) {
        assert_ok(run_on(function, limit, &output));
        assert_int_equal(output->count, 3);
        assert_memory_equal(output->data, expected[limit], sizeof expected[limit]);
        fl_tensor_release(output);
    }
    assert_fails(run_on(function, 4, &output), FL_INVALID_ARGUMENT, "less than 3, not 3");
    fl_function_release(function);
}

static void a_branch_that_only_fails_is_kept_and_its_inputs_are_checked(void **state) {
    fl_builder *b = fl_builder_create();
    fl_builder_apply(b, "fail", NULL, 0, FL_ARGS(fl_arg_string("message", "lost"), fl_arg_int("status", FL_NOT_FOUND)));
    fl_function *failing = finished(b, NULL, 0), *idle = finished(fl_builder_create(), NULL, 0);
    const fl_arg *branches = FL_ARGS(fl_arg_function("if_true", failing), fl_arg_function("if_false", idle));

    b = fl_builder_create();
    fl_value x = fl_builder_input(b, &number), is_negative = FL_APPLY(b, "less", x, fl_scalar_like(b, x, 0));
    FL_APPLY_WITH(b, "cond", branches, x);
    assert_fails(fl_builder_check(b), FL_INVALID_ARGUMENT, "must be one bool");
    FL_APPLY_WITH(b, "cond", branches, is_negative, x);
    assert_fails(fl_builder_check(b), FL_INVALID_ARGUMENT, "call for 1 inputs, not 2");
    FL_APPLY_WITH(b, "cond", branches, is_negative);
    fl_function *function = finished(b, NULL, 0);
    assert_ok(run_on(function, 1, &(fl_tensor *){NULL}));
    assert_fails(run_on(function, -1, &(fl_tensor *){NULL}), FL_NOT_FOUND, "lost");
    fl_function_release(function);
    fl_function_release(failing);
    fl_function_release(idle);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_fills_an_array_and_cleans_up_after_a_failure),
        cmocka_unit_test(a_branch_that_only_fails_is_kept_and_its_inputs_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
