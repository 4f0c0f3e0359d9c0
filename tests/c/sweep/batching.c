#include "sweep/recipes.h"

// The sweep's consumers pad, so a recipe that makes ragged or sparse batches ends by making them dense.

RECIPE(unbatch) {
    bool of_rows = kind == DRAWING || kind == FAILING || kind == FOREIGN;
    if (of_rows) test_then(d, "take", FL_ARGS(fl_arg_int("count", 11)));
    if (of_rows)
        test_map(d, test_to_row);
    else
        test_then(d, "batch", FL_ARGS(fl_arg_int("batch_size", 4)));
    test_then(d, "unbatch", NULL);
    test_map(d, test_add_noise);
}

RECIPE(rebatch) {
    test_map(d, test_to_row);
    test_then(d, "rebatch", FL_ARGS(fl_arg_ints("batch_sizes", (int64_t[]){3, 1, 4}, kind == PLAIN ? 1 : 3)));
}

RECIPE(ragged_batch) {
    test_map(d, test_to_row);
    test_then(d, "ragged_batch", FL_ARGS(fl_arg_int("batch_size", 3)));
    test_then(d, "unbatch", NULL);
}

RECIPE(sparse_batch) {
    test_map(d, test_to_row);
    test_then(d, "sparse_batch", FL_ARGS(fl_arg_int("batch_size", 3), fl_arg_ints("row_shape", (int64_t[]){-1}, 1)));
    test_then(d, "unbatch", NULL);

    fl_builder *b = fl_builder_create();
    fl_function *to_dense = NULL;
    const fl_type *types = fl_spec_types(fl_dataset_spec(*d));
    fl_value parts[3];
    for (size_t i = 0; i < 3; i++) parts[i] = fl_builder_input(b, &types[i]);
    fl_value dense = FL_APPLY(b, "sparse_to_dense", parts[0], parts[1], parts[2], test_int(b, -1));
    assert_ok(fl_builder_finish(b, &dense, 1, &to_dense));
    test_then(d, "map", FL_ARGS(fl_arg_function("function", to_dense)));
    fl_function_release(to_dense);
    fl_builder_release(b);
}
