// take_while: the elements before the first for which a function gives false. The answers come from a hidden stage, so
// that they are computed in parallel.
#include "dataset/apply.h"
#include "dataset/stage.h"

enum { INPUT, PREDICATE };

static fl_status take_while_build(fl_dataset *dataset) {
    FL_TRY(fl_require_scalar_result(dataset->args[PREDICATE].function, true, "the predicate's answer"));
    dataset->cardinality = FL_UNKNOWN_CARDINALITY;
    return fl_dataset_annotate_input(dataset, dataset->args[PREDICATE].function);
}

static fl_status take_while_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    fl_block *in = NULL;
    want.need = FL_MIN(want.need, 1); // Any element may be the last.
    FL_TRY(fl_cursor_next(cursor->input, want, &in));
    size_t count = 0;
    while (count < in->count && fl_block_scalar(in, in->width - 1, count)) count++;
    bool ends = count < in->count;
    fl_status status = fl_block_append(out, &cursor->dataset->layout, in, fl_rows_from(0), count, FL_MOVE);
    fl_block_free(in);
    FL_TRY(fl_block_keep_if_ok(status, out));
    return ends ? FL_END : FL_OK;
}

const fl_stage fl_stage_take_while = {
    .name = "take_while",
    .params = FL_PARAMS(FL_INPUT_PARAM, {"predicate", FL_ARG_FUNCTION, FL_REQUIRED}, FL_DRAWN_SEED_PARAM),
    .build = take_while_build,
    .next = take_while_next,
};
