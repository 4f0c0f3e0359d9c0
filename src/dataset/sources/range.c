// range: the numbers from `start` by `step`, up to but without `stop`. counter: the same, without end.
#include "dataset/sources/indexed.h"
#include "ops/op.h"
#include "tensor/convert.h"

enum { START, STOP, STEP };

static fl_status counter_build(fl_dataset *dataset) {
    fl_type type = {0};
    FL_TRY(fl_resolve_dtype(fl_args_find(dataset->args, "dtype")->integer, &type.dtype));
    if (!fl_is_number(type.dtype))
        return fl_error_set(FL_WRONG_TYPE, "a %s cannot be of %s", dataset->name, fl_dtype_name(type.dtype));
    dataset->cardinality = FL_INFINITE_CARDINALITY;
    dataset->fetchable = true;
    return fl_dataset_set_spec(dataset, NULL, &type, 1);
}

static fl_status range_build(fl_dataset *dataset) {
    int64_t start = dataset->args[START].integer, stop = dataset->args[STOP].integer,
            step = dataset->args[STEP].integer;
    if (step == 0) return fl_error_set(FL_INVALID_ARGUMENT, "`step` cannot be 0");
    FL_TRY(counter_build(dataset));

    // Unsigned, since the span may not fit otherwise.
    uint64_t span = step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
    uint64_t count =
        (step > 0 ? stop > start : stop < start) ? fl_ceil_div(span, step > 0 ? (uint64_t)step : -(uint64_t)step) : 0;
    dataset->cardinality = (int64_t)FL_MIN(count, INT64_MAX);
    return FL_OK;
}

static fl_status range_fetch(const fl_dataset *dataset, fl_block *block) {
    uint64_t start = (uint64_t)dataset->args[START].integer,
             step = (uint64_t)fl_args_find(dataset->args, "step")->integer;
    fl_type type = fl_vector_type(FL_INT64, (int64_t)block->count);
    fl_tensor *numbers = NULL;
    FL_TRY(fl_tensor_new(&type, &numbers));
    const fl_tag *tags = fl_block_tags(block);
    for (size_t i = 0; i < numbers->count; i++) ((uint64_t *)numbers->data)[i] = start + tags[i].record * step;
    fl_status status =
        fl_tensor_convert(numbers, dataset->spec->types[0].dtype, &block->columns[FL_FIRST_COMPONENT].dense);
    fl_release(numbers);
    return status;
}

const fl_stage fl_stage_range = {
    .name = "range",
    .params = FL_PARAMS({"start", FL_ARG_INT}, {"stop", FL_ARG_INT, FL_REQUIRED}, {"step", FL_ARG_INT, .number = 1},
                        {"dtype", FL_ARG_INT, .number = FL_INT64}),
    .build = range_build,
    FL_INDEXED_CURSOR,
    .fetch = range_fetch,
};

const fl_stage fl_stage_counter = {
    .name = "counter",
    .params =
        FL_PARAMS({"start", FL_ARG_INT}, {"step", FL_ARG_INT, .number = 1}, {"dtype", FL_ARG_INT, .number = FL_INT64}),
    .build = counter_build,
    FL_INDEXED_CURSOR,
    .fetch = range_fetch,
};
