// random: numbers from 0 to 2^32 - 1, without end. For a given seed they are TensorFlow's.
#include "dataset/sources/indexed.h"
#include "dataset/words.h"

enum { SEED, DRAWN_SEED, RERANDOMIZE };

static fl_status random_build(fl_dataset *dataset) {
    dataset->cardinality = FL_INFINITE_CARDINALITY;
    FL_TRY(fl_dataset_set_seed(dataset, dataset->args[RERANDOMIZE].integer));
    return fl_dataset_set_spec(dataset, NULL, &(fl_type){.dtype = FL_INT64}, 1);
}

static fl_status random_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    uint64_t *position = cursor->own;
    FL_TRY(fl_source_block(cursor->dataset, *position, want.most, out));
    FL_TRY(fl_block_keep_if_ok(fl_block_make_column(*out, FL_FIRST_COMPONENT, cursor->dataset->spec->types), out));
    int64_t *numbers = (*out)->columns[FL_FIRST_COMPONENT].dense->data;
    fl_philox words = fl_cursor_words(cursor, *position);
    for (size_t row = 0; row < want.most; row++) numbers[row] = fl_philox_next(&words);
    *position += want.most;
    return FL_OK;
}

const fl_stage fl_stage_random = {
    .name = "random",
    .params = FL_PARAMS({"seed", FL_ARG_INTS}, FL_DRAWN_SEED_PARAM, {"rerandomize_each_iteration", FL_ARG_INT}),
    .build = random_build,
    FL_COUNTING_CURSOR,
    .next = random_next,
};
