// filter: the elements for which a function gives true.
#include "base/recycler.h"
#include "dataset/apply.h"
#include "dataset/stage.h"

enum { INPUT, PREDICATE };

static fl_status filter_build(fl_dataset *dataset) {
    FL_TRY(fl_require_scalar_result(dataset->args[PREDICATE].function, true, "the predicate's answer"));
    dataset->cardinality = FL_UNKNOWN_CARDINALITY;
    dataset->fetchable = dataset->input->fetchable;
    return fl_dataset_adopt_function(dataset, dataset->args[PREDICATE].function);
}

static fl_status select_rows(const fl_layout *layout, fl_block *in, const fl_block *answers, fl_block **out) {
    size_t *rows = fl_recycler_take(in->count * sizeof *rows), count = 0;
    if (!rows) return FL_RESOURCE_EXHAUSTED;
    const uint8_t *dense = answers->columns[0].dense ? answers->columns[0].dense->data : NULL;
    for (size_t row = 0; row < answers->count; row++) { // Without a branch, which could not be predicted.
        rows[count] = row;
        count += (dense ? dense[row] : fl_block_scalar(answers, 0, row)) != 0;
    }
    fl_status status = FL_OK;
    if (count == in->count)
        *out = in;
    else
        status = fl_block_keep_if_ok(fl_block_append(out, layout, in, fl_rows_in(rows), count, FL_COPY), out);
    fl_recycler_give(rows, in->count * sizeof *rows);
    return status;
}

static fl_status filter_transform(const fl_dataset *dataset, const fl_epoch *epoch, fl_block *in, fl_block **out) {
    fl_block *answers = NULL;
    fl_status status = fl_block_apply(dataset->args[PREDICATE].function, epoch, in, 0, &answers);
    if (!answers) return status;
    fl_status selected = select_rows(&dataset->layout, in, answers, out);
    if (selected == FL_OK && status == FL_DEFERRED) (*out)->covered = answers->count;
    fl_block_free(answers);
    FL_TRY(selected);
    return status;
}

const fl_stage fl_stage_filter = {
    .name = "filter",
    .params = FL_PARAMS(FL_INPUT_PARAM, {"predicate", FL_ARG_FUNCTION, FL_REQUIRED}, FL_DRAWN_SEED_PARAM),
    .build = filter_build,
    .transform = filter_transform,
    .only_selects = true,
};
