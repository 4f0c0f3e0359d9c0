#include "sweep/recipes.h"

// A function of a running total and an element, which gives the new total and then `more` times a noisy one.
static fl_function *running_total(size_t more) {
    fl_builder *b = fl_builder_create();
    fl_value total = fl_builder_input(b, &(fl_type){FL_INT64}), x = fl_builder_input(b, &(fl_type){FL_INT64});
    total = FL_APPLY(b, "add", total, x);
    fl_function *function = NULL;
    assert_ok(fl_builder_finish(b, (fl_value[]){total, test_add_noise(b, total)}, 1 + more, &function));
    fl_builder_release(b);
    return function;
}

RECIPE(scan) {
    fl_function *function = running_total(1);
    fl_tensor *zero = NULL;
    assert_ok(fl_tensor_create(&(fl_type){FL_INT64}, NULL, &zero));
    test_then(d, "scan",
              FL_ARGS(fl_arg_tensors("initial_state", &zero, 1), fl_arg_function("function", function),
                      fl_arg_ints("drawn_seed", (int64_t[]){1, 2}, 2)));
    fl_tensor_release(zero);
    fl_function_release(function);
}

static fl_value is_not_14(fl_builder *b, fl_value x) { return FL_APPLY(b, "not_equal", x, test_int(b, 14)); }

RECIPE(take_while) { test_then_function(d, "take_while", "predicate", is_not_14, NULL); }
