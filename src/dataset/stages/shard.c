// shard: every `num_shards`-th element, from the one at `index` on. A failure belongs to no shard: each one raises it.
// Keys stay as they are, so an element draws the same numbers however the data is divided.
#include "base/recycler.h"
#include "dataset/sources/indexed.h"

enum { INPUT, NUM_SHARDS, INDEX };

static fl_status shard_build(fl_dataset *dataset) {
    int64_t shards = dataset->args[NUM_SHARDS].integer, index = dataset->args[INDEX].integer,
            have = dataset->cardinality;
    FL_TRY(fl_require_positive(&dataset->args[NUM_SHARDS]));
    if (index < 0 || index >= shards)
        return fl_error_set(FL_INVALID_ARGUMENT, "`index` must be from 0 to %" PRId64 ", not %" PRId64, shards - 1,
                            index);
    if (have > 0) dataset->cardinality = have / shards + (index < have % shards);
    if (shards == 1) dataset->traits |= FL_TRANSPARENT;
    dataset->fetchable = dataset->input->fetchable;
    return FL_OK;
}

static fl_status pick(const fl_layout *layout, fl_block *in, size_t first, size_t stride, fl_block **out) {
    size_t count = fl_ceil_div(in->count - first, stride), *rows = fl_recycler_take(count * sizeof *rows);
    if (!rows) return FL_RESOURCE_EXHAUSTED;
    for (size_t i = 0; i < count; i++) rows[i] = first + i * stride;
    fl_status status = fl_block_append(out, layout, in, fl_rows_in(rows), count, FL_MOVE);
    fl_recycler_give(rows, count * sizeof *rows);
    return fl_block_keep_if_ok(status, out);
}

static fl_status shard_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    uint64_t *position = cursor->own, shards = (uint64_t)cursor->args[NUM_SHARDS].integer;
    while (!*out) {
        size_t before = ((uint64_t)cursor->args[INDEX].integer + shards - *position % shards) % shards;
        fl_block *in = NULL;
        FL_TRY(fl_cursor_next(cursor->input, fl_want_scaled(want, before + 1, shards), &in));
        *position += in->count;
        fl_status status = before < in->count ? pick(&cursor->dataset->layout, in, before, shards, out) : FL_OK;
        fl_block_free(in);
        FL_TRY(status);
    }
    return FL_OK;
}

const fl_stage fl_stage_shard = {
    .name = "shard",
    .params = FL_PARAMS(FL_INPUT_PARAM, {"num_shards", FL_ARG_INT, FL_REQUIRED}, {"index", FL_ARG_INT, FL_REQUIRED}),
    .build = shard_build,
    FL_COUNTING_CURSOR,
    .next = shard_next,
};
