// What the Python tests of these ops cannot see: arbitrary inputs, keys written by hand, and the threads.
#include "support/testing.h"

#include "ops/op.h"
#include "tensor/convert.h"

extern const fl_op fl_ops_creation[], fl_ops_gather[], fl_ops_growing[], fl_ops_joining[], fl_ops_random[],
    fl_ops_shapes[], fl_ops_sorting[], fl_ops_subscript[], fl_ops_windows[];

enum { MOST_INPUTS = 4, MOST_OUTPUTS = 4, MOST_ARGS = 2, MOST_ITEMS = 27 };

static uint64_t seed;
static int64_t below(size_t limit) { return (int64_t)(test_random(&seed) >> 8 & INT32_MAX) % (int64_t)limit; }
#define ONE_OF(array) ((array)[below(FL_LENGTH(array))])

static int64_t any_integer(void) {
    static const int64_t extremes[] = {-2, -1, -1, INT64_MIN, INT64_MAX};
    return below(8) ? below(3) : ONE_OF(extremes);
}

static fl_tensor *any_tensor(fl_dtype dtype) {
    static const int ranks[] = {0, 0, 1, 1, 1, 2, 2, 3};
    static const int64_t sizes[] = {0, 1, 2, 2, 2, 3};
    fl_type type = {dtype, ONE_OF(ranks)};
    for (int axis = 0; axis < type.rank; axis++) type.dims[axis] = ONE_OF(sizes);
    fl_string items[MOST_ITEMS]; // The largest kind.
    for (size_t i = 0; i < MOST_ITEMS; i++) {
        if (dtype == FL_STRING)
            items[i] = (fl_string){"abc", (size_t)below(4)};
        else
            fl_convert((char *)items + i * fl_dtype_size(dtype), dtype, &(int64_t){any_integer()}, FL_INT64, 1);
    }
    return test_tensor(type, items);
}

typedef struct trial {
    const fl_op *op;
    size_t input_count;
    fl_tensor *inputs[MOST_INPUTS];
    fl_arg args[MOST_ARGS + 1];
    int64_t ints[3];
} trial;

static void choose_args(trial *t) {
    static const char *const keys[] = {"?", "?:?", "::?", "..., None, -1", "1:, ::-2", "?:?:?", ""};
    static const char *const modes[] = {"constant", "reflect", "symmetric"};
    for (size_t i = 0; i < FL_LENGTH(t->ints); i++) t->ints[i] = any_integer();
    fl_arg *arg = t->args;
    for (const fl_param *param = t->op->params; param && param->name; param++) {
        if (!(param->flags & FL_REQUIRED) && below(2)) continue;
        if (param->kind == FL_ARG_STRING)
            *arg++ = fl_arg_string(param->name, param->text ? ONE_OF(modes) : ONE_OF(keys));
        else if (param->kind == FL_ARG_INTS)
            *arg++ = fl_arg_ints(param->name, t->ints, (size_t)below(4));
        else
            *arg++ = fl_arg_int(param->name, any_integer());
    }
}

static void choose_inputs(trial *t) {
    static const fl_dtype dtypes[] = {FL_INT64, FL_INT64, FL_FLOAT32, FL_FLOAT16, FL_BOOL, FL_STRING};
    size_t spare = t->op->optional_inputs == FL_ANY_NUMBER ? 2 : (size_t)t->op->optional_inputs;
    t->input_count = (size_t)t->op->inputs + (size_t)below(spare + 1);
    for (size_t i = 0; i < t->input_count; i++) {
        fl_dtype usual = i == 0 ? ONE_OF(dtypes) : below(2) ? FL_INT64 : t->inputs[0]->type.dtype;
        t->inputs[i] = any_tensor(below(8) ? usual : ONE_OF(dtypes));
    }
}

// A function of the trial's inputs that knows only some of their values, sizes and ranks.
static fl_status build_vaguely(const trial *t, fl_function **out) {
    fl_builder *builder = fl_builder_create();
    fl_value values[MOST_INPUTS];
    for (size_t i = 0; i < t->input_count; i++) {
        fl_type type = t->inputs[i]->type;
        for (int axis = 0; axis < type.rank; axis++)
            if (below(2)) type.dims[axis] = FL_UNKNOWN_SIZE;
        if (!below(6)) type.rank = FL_UNKNOWN_SIZE;
        values[i] = fl_builder_input(builder, &type);
        if (!below(3)) values[i] = fl_builder_constant(builder, t->inputs[i]);
    }
    size_t count = 0;
    fl_builder_apply(builder, t->op->name, values, t->input_count, t->args);
    const fl_value *results = fl_builder_results(builder, &count);
    fl_status status = fl_builder_finish(builder, results, count, out);
    fl_builder_release(builder);
    return status;
}

// Whether the op accepted the trial.
static bool check_trial(const trial *t) {
    const fl_draw draw = {{1, 2}};
    fl_tensor *expected[MOST_OUTPUTS] = {0}, *found[MOST_OUTPUTS] = {0};
    fl_function *function = NULL;
    size_t count = MOST_OUTPUTS;
    bool accepted = fl_op_run(t->op->name, t->inputs, t->input_count, t->args, &draw, expected, &count) == FL_OK;
    fl_status status = build_vaguely(t, &function);
    if (status == FL_OK) status = fl_function_run(function, t->inputs, t->input_count, &draw, found);
    if (accepted && status != FL_OK) fail_msg("%s failed for knowing less: %s", t->op->name, fl_last_error());
    for (size_t i = 0; accepted && i < count; i++) {
        const fl_type *inferred = fl_function_output_type(function, i);
        if (!test_tensors_equal(found[i], expected[i]) || !fl_type_fits(&found[i]->type, inferred))
            fail_msg("%s inferred %s and gave %s for %s", t->op->name, fl_type_text(inferred).text,
                     fl_type_text(&found[i]->type).text, fl_type_text(&expected[i]->type).text);
    }
    fl_tensors_release(expected, MOST_OUTPUTS);
    fl_tensors_release(found, MOST_OUTPUTS);
    fl_function_release(function);
    return accepted;
}

static void knowing_less_changes_no_result_of_any_input(void **state) {
    const fl_op *const families[] = {fl_ops_creation, fl_ops_gather,  fl_ops_growing,   fl_ops_joining, fl_ops_random,
                                     fl_ops_shapes,   fl_ops_sorting, fl_ops_subscript, fl_ops_windows};
    for (size_t i = 0; i < FL_LENGTH(families); i++) {
        for (const fl_op *op = families[i]; op->name; op++) {
            int accepted = 0;
            for (int round = 0; round < 3000 || (accepted < 10 && round < 100000); round++) {
                trial t = {op};
                choose_args(&t);
                choose_inputs(&t);
                accepted += check_trial(&t);
                fl_tensors_release(t.inputs, t.input_count);
            }
            if (accepted < 10) fail_msg("%s accepted only %d trials", op->name, accepted);
        }
    }
}

static fl_status subscript(fl_tensor *x, const char *key, fl_tensor **out) {
    return fl_op_run("subscript", &x, 1, FL_ARGS(fl_arg_string("key", key)), NULL, out, &(size_t){1});
}

static void keys_are_read_as_python_reads_them(void **state) {
    fl_tensor *x = test_tensor((fl_type){FL_INT32, 2, {2, 3}}, (int32_t[]){0, 1, 2, 3, 4, 5}), *out = NULL;
    fl_tensor *expected = test_tensor((fl_type){FL_INT32, 2, {1, 2}}, (int32_t[]){5, 3});
    assert_ok(subscript(x, " -1 , None,..., 99999999999999999999 : : -2 ", &out));
    assert_true(test_tensors_equal(out, expected));
    fl_tensors_release(&out, 1);

    assert_fails(subscript(x, "0, a", &out), FL_INVALID_ARGUMENT, "part 2");
    assert_fails(subscript(x, "0 1", &out), FL_INVALID_ARGUMENT, "part 1");
    assert_fails(subscript(x, ":::", &out), FL_INVALID_ARGUMENT, "part 1");
    assert_fails(subscript(x, "?", &out), FL_INVALID_ARGUMENT, "takes 1 values, not 0");
    assert_fails(subscript(x, "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0", &out), FL_INVALID_ARGUMENT, "too many parts");
    fl_tensor_release(expected);
    fl_tensor_release(x);
}

static void gather_names_the_row_of_a_bad_index(void **state) {
    fl_tensor *out = NULL, *inputs[] = {test_tensor((fl_type){FL_FLOAT32, 1, {4}}, NULL),
                                        test_tensor((fl_type){FL_INT32, 2, {3, 2}}, (int32_t[]){0, 1, 2, 3, 0, 4})};
    assert_fails(fl_op_run("gather", inputs, 2, NULL, NULL, &out, &(size_t){1}), FL_INVALID_ARGUMENT, "index 4");
    assert_int_equal(fl_error_row(), 2);
    fl_tensors_release(inputs, 2);
}

static void random_numbers_do_not_depend_on_the_threads(void **state) {
    static const char *const ops[] = {"random_uniform", "random_normal", "truncated_normal"};
    fl_tensor *shape = test_tensor(fl_vector_type(FL_INT32, 1), &(int32_t){40001});
    for (size_t i = 0; i < FL_LENGTH(ops); i++) {
        for (fl_dtype dtype = FL_FLOAT16; dtype <= FL_FLOAT64; dtype++) {
            fl_tensor *drawn[2] = {0};
            for (size_t run = 0; run < 2; run++) {
                fl_set_thread_count(1 + 3 * run);
                assert_ok(fl_op_run(ops[i], &shape, 1, FL_ARGS(fl_arg_int("dtype", dtype)), &(fl_draw){{1, 2}},
                                    &drawn[run], &(size_t){1}));
            }
            assert_true(test_tensors_equal(drawn[0], drawn[1]));
            fl_tensors_release(drawn, 2);
        }
    }
    fl_tensor_release(shape);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knowing_less_changes_no_result_of_any_input),
        cmocka_unit_test(keys_are_read_as_python_reads_them),
        cmocka_unit_test(gather_names_the_row_of_a_bad_index),
        cmocka_unit_test(random_numbers_do_not_depend_on_the_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
