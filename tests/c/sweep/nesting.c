#include "sweep/recipes.h"

// Builds the last stage of `template` anew from `input`, and releases the template.
static fl_value remake(fl_builder *b, const char *op, fl_dataset *template, const char *fills, fl_value input) {
    fl_value made =
        FL_APPLY_WITH(b, op, FL_ARGS(fl_arg_dataset("template", template), fl_arg_string("fills", fills)), input);
    fl_dataset_release(template);
    return made;
}

// range(x % 3).shuffle(2).map(noise).repeat(2): some are empty, and all take epochs.
static fl_value inner_dataset(fl_builder *b, fl_value x) {
    fl_dataset *shuffled = test_range(1), *noisy = test_range(1), *repeated = test_range(1);
    test_shuffle(&shuffled, 2);
    test_map(&noisy, test_add_noise);
    test_then(&repeated, "repeat", FL_ARGS(fl_arg_int("count", 2)));
    fl_value d = remake(b, "make_dataset", test_range(1), "stop", FL_APPLY(b, "floormod", x, test_int(b, 3)));
    d = remake(b, "make_seeded_dataset", shuffled, "input", d);
    d = remake(b, "make_seeded_dataset", noisy, "input", d);
    return remake(b, "make_dataset", repeated, "input", d);
}

static fl_dataset *shorten(fl_dataset **d) {
    test_then(d, "take", FL_ARGS(fl_arg_int("count", 7)));
    return *d;
}

// The datasets are elements first, so that a shuffle must store their plans.
static fl_value same(fl_builder *b, fl_value x) { return x; }

RECIPE(flat_map) {
    fl_spec *spec = fl_dataset_spec(shorten(d));
    test_map(d, inner_dataset);
    test_shuffle(d, 3);
    test_then_function(d, "flat_map", "function", same, FL_ARGS(fl_arg_spec("spec", spec)));
}

RECIPE(interleave) {
    fl_spec *spec = fl_dataset_spec(shorten(d));
    test_then_function(
        d, "interleave", "function", inner_dataset,
        FL_ARGS(fl_arg_spec("spec", spec), fl_arg_int("cycle_length", 3), fl_arg_int("block_length", 2)));
}
