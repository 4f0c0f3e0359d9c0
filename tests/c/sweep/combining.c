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
