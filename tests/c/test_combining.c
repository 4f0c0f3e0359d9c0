// What Python's checks hide of the stages with several inputs, and the walk through folders.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dataset/plan.h"
#include "formats/glob.h"
#include "support/pipelines.h"

// Releases both.
static fl_status join(const char *stage, fl_dataset *first, fl_dataset *second, fl_dataset **out) {
    fl_tensor *inputs[2] = {0};
    assert_ok(fl_dataset_to_tensor(first, &inputs[0]));
    assert_ok(fl_dataset_to_tensor(second, &inputs[1]));
    fl_status status = fl_dataset_create(stage, FL_ARGS(fl_arg_tensors("inputs", inputs, 2)), out);
    fl_tensors_release(inputs, 2);
    fl_dataset_release(first);
    fl_dataset_release(second);
    return status;
}

static void limits_are_inherited_from_every_input(void **state) {
    fl_dataset *first = test_range(2), *second = test_range(2), *zipped = NULL;
    test_then(&first, "with_options", FL_ARGS(fl_arg_int("max_threads", 3), fl_arg_int("ram_budget", 10)));
    test_then(&second, "with_options", FL_ARGS(fl_arg_int("ram_budget", 20)));
    assert_ok(join("zip", first, second, &zipped));
    assert_int_equal(zipped->max_threads, 3);
    assert_int_equal(zipped->ram_budget, 20);
    fl_dataset_release(zipped);
}

static void inputs_must_be_datasets_that_agree(void **state) {
    fl_dataset *pairs = test_range(2), *floats = NULL, *out = NULL;
    test_then(&pairs, "enumerate", NULL);
    assert_int_equal(join("concatenate", test_range(2), pairs, &out), FL_WRONG_TYPE);
    assert_ok(fl_dataset_create("counter", FL_ARGS(fl_arg_int("dtype", FL_FLOAT32)), &floats));
    assert_int_equal(join("concatenate", test_range(2), floats, &out), FL_WRONG_TYPE);
    fl_tensor *number = test_tensor((fl_type){.dtype = FL_INT64}, (int64_t[]){1});
    assert_int_equal(fl_dataset_create("zip", FL_ARGS(fl_arg_tensors("inputs", &number, 1)), &out), FL_WRONG_TYPE);
    assert_int_equal(fl_dataset_create("zip", FL_ARGS(fl_arg_tensors("inputs", &number, 0)), &out),
                     FL_INVALID_ARGUMENT);
    fl_tensor_release(number);
}

static size_t count_matches(const char *pattern) {
    fl_paths found = {0};
    assert_ok(fl_glob(pattern, strlen(pattern), &found));
    size_t count = found.count;
    fl_paths_free(&found);
    return count;
}

static void a_walk_ends_at_loops_and_at_the_longest_path(void **state) {
    char folder[] = "/tmp/feedline-glob-XXXXXX", name[201] = {0}, pattern[200] = {0};
    memset(name, 'n', sizeof name - 1);
    assert_true(mkdtemp(folder) && chdir(folder) == 0 && symlink(".", name) == 0 && symlink("loop", "loop") == 0);
    assert_int_equal(count_matches("*/*/n*"), 1);
    for (size_t i = 0; i < 2 * 30 - 1; i++) pattern[i] = i % 2 ? '/' : '*';
    assert_int_equal(count_matches(pattern), 0);
    assert_true(unlink(name) == 0 && unlink("loop") == 0 && rmdir(folder) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(limits_are_inherited_from_every_input),
                                       cmocka_unit_test(inputs_must_be_datasets_that_agree),
                                       cmocka_unit_test(a_walk_ends_at_loops_and_at_the_longest_path)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
