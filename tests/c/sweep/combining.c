#include "sweep/recipes.h"
#include "tensor/tensor.h"

enum { MOST_INPUTS = 3 };

// Releases `inputs`, which end with NULL. `extra` and `more` are further arguments.
static fl_dataset *combine(const char *stage, fl_dataset *const *inputs, fl_arg extra, fl_arg more) {
    fl_tensor *tensors[MOST_INPUTS] = {0};
    size_t count = 0;
    for (; inputs[count]; count++) {
        assert_ok(fl_dataset_to_tensor(inputs[count], &tensors[count]));
        fl_dataset_release(inputs[count]);
    }
    fl_dataset *result = NULL;
    assert_ok(fl_dataset_create(stage, FL_ARGS(fl_arg_tensors("inputs", tensors, count), extra, more), &result));
    fl_tensors_release(tensors, count);
    return result;
}

// A second opening of `d`, which shares its epochs and caches.
static fl_dataset *part_of(fl_dataset *d, const char *stage, int64_t count) {
    fl_dataset *part = fl_dataset_retain(d);
    test_then(&part, stage, FL_ARGS(fl_arg_int("count", count)));
    return part;
}

static fl_dataset *shuffled_passes(int64_t length, int64_t count) {
    fl_dataset *d = test_range(length);
    test_shuffle(&d, 3);
    test_then(&d, "repeat", FL_ARGS(fl_arg_int("count", count)));
    return d;
}

RECIPE(zip) {
    *d = combine("zip", (fl_dataset *[]){shuffled_passes(4, -1), *d, part_of(*d, "skip", kind % 2 ? 0 : 2), NULL},
                 (fl_arg){0}, (fl_arg){0});
}

RECIPE(concatenate) {
    *d = combine("concatenate", (fl_dataset *[]){part_of(*d, "take", 3), test_range(0), *d, NULL}, (fl_arg){0},
                 (fl_arg){0});
}

RECIPE(enumerate) { test_then(d, "enumerate", FL_ARGS(fl_arg_int("start", 5))); }
RECIPE(shard) { test_then(d, "shard", FL_ARGS(fl_arg_int("num_shards", 3), fl_arg_int("index", kind % 3))); }

RECIPE(counter) {
    fl_dataset_release(*d);
    assert_ok(fl_dataset_create("counter", FL_ARGS(fl_arg_int("start", 4), fl_arg_int("step", 2 - (int)kind)), d));
    test_then(d, "take", FL_ARGS(fl_arg_int("count", 9)));
}

RECIPE(random) {
    fl_dataset_release(*d);
    assert_ok(fl_dataset_create(
        "random",
        FL_ARGS(fl_arg_ints("seed", (int64_t[]){1, kind}, 2), fl_arg_int("rerandomize_each_iteration", kind % 2)), d));
    test_then(d, "take", FL_ARGS(fl_arg_int("count", 9)));
}

RECIPE(weighted_choice) {
    fl_tensor *weights = test_tensor((fl_type){FL_FLOAT32, 1, {3}}, (float[]){1, 2, 3});
    test_then(d, "batch", FL_ARGS(fl_arg_int("batch_size", 2), fl_arg_int("drop_remainder", 1)));
    test_then(d, "weighted_choice", FL_ARGS(fl_arg_int("count", 3), fl_arg_tensor("weights", weights)));
    fl_tensor_release(weights);
}

// The fourth choice is out of range.
RECIPE(choose_from_datasets) {
    fl_dataset *choices = shuffled_passes(4, 7);
    *d = combine("choose_from_datasets", (fl_dataset *[]){shuffled_passes(2, 2), *d, part_of(*d, "take", 5), NULL},
                 fl_arg_dataset("input", choices), fl_arg_int("stop_on_empty_dataset", kind % 2));
    fl_dataset_release(choices);
}

RECIPE(ignore_errors) { test_then(d, "ignore_errors", NULL); }
RECIPE(assert_cardinality) {
    test_then(d, "assert_cardinality", FL_ARGS(fl_arg_int("expected_cardinality", LENGTH - 1 + kind % 3)));
}
