// from_tensor_slices: the rows of `tensors`, read in place. `structure` nests them; without it, several make a tuple.
#include "base/memory.h"
#include "dataset/sources/indexed.h"

enum { TENSORS, STRUCTURE };

static fl_status row_types(const fl_arg *tensors, fl_type *types) {
    for (size_t i = 0; i < tensors->count; i++) {
        types[i] = tensors->tensors[i]->type;
        if (types[i].rank == 0)
            return fl_error_set(FL_INVALID_ARGUMENT, "tensor %zu is a scalar, which has no rows", i);
        int64_t expected = tensors->tensors[0]->type.dims[0];
        if (types[i].dims[0] != expected)
            return fl_error_set(FL_INVALID_ARGUMENT,
                                "all tensors need as many rows, but the first has %" PRId64 " and another %" PRId64,
                                expected, types[i].dims[0]);
        fl_type_remove_axis(&types[i], 0);
    }
    return FL_OK;
}

static fl_status slices_build(fl_dataset *dataset) {
    const fl_arg *tensors = &dataset->args[TENSORS];
    if (tensors->count == 0) return fl_error_set(FL_INVALID_ARGUMENT, "there is no tensor to slice");
    fl_type *types = NULL;
    FL_TRY(FL_NEW(types, tensors->count));
    fl_status status = row_types(tensors, types);
    if (status == FL_OK) status = fl_dataset_set_spec(dataset, dataset->args[STRUCTURE].spec, types, tensors->count);
    free(types);
    FL_TRY(status);
    for (size_t i = 0; i < tensors->count; i++)
        for (fl_tensor *held = tensors->tensors[i]; held; held = held->owner) held->lasts = true;
    dataset->cardinality = tensors->tensors[0]->type.dims[0];
    dataset->fetchable = true;
    return FL_OK;
}

static fl_status slices_fetch(const fl_dataset *dataset, fl_block *block) {
    const fl_tag *tags = fl_block_tags(block);
    bool is_a_run = true, in_range = true;
    for (size_t row = 0; row < block->count; row++) {
        is_a_run &= tags[row].record == tags[0].record + row;
        in_range &= tags[row].record < (uint64_t)dataset->cardinality;
    }
    FL_TRY(fl_state_require(in_range));
    for (size_t column = FL_FIRST_COMPONENT; column < block->width; column++) {
        fl_tensor *whole = dataset->args[TENSORS].tensors[column - FL_FIRST_COMPONENT];
        FL_TRY(is_a_run ? fl_tensor_rows(whole, tags[0].record, block->count, &block->columns[column].dense)
                        : fl_block_make_items(block, column));
        for (size_t row = 0; !is_a_run && row < block->count; row++)
            FL_TRY(fl_tensor_row(whole, tags[row].record, &block->columns[column].items[row]));
    }
    return FL_OK;
}

const fl_stage fl_stage_from_tensor_slices = {
    .name = "from_tensor_slices",
    .params = FL_PARAMS({"tensors", FL_ARG_TENSORS, FL_REQUIRED}, {"structure", FL_ARG_SPEC, FL_TUNING}),
    .build = slices_build,
    FL_INDEXED_CURSOR,
    .fetch = slices_fetch,
};
