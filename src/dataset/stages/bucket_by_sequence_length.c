// bucket_by_sequence_length: batches of elements of similar length. A bucket leaves when it is full, and at the end the
// rest leave from short to long. The lengths come from a hidden stage, so that they are measured in parallel.
#include "base/memory.h"
#include "dataset/apply.h"
#include "dataset/collate.h"
#include "dataset/stage.h"

enum {
    INPUT,
    FUNCTION,
    DRAWN_SEED,
    BOUNDARIES,
    SIZES,
    PADDED_SHAPES,
    PADDING_VALUES,
    TO_BOUNDARY,
    NO_PADDING,
    DROP_REMAINDER
};

typedef struct bucketer {
    fl_block **buckets; // Tables, or NULL while empty.
} bucketer;

static fl_status check_buckets(const fl_arg *boundaries, const fl_arg *sizes) {
    if (sizes->count != boundaries->count + 1)
        return fl_error_set(FL_INVALID_ARGUMENT, "%zu `bucket_boundaries` need %zu `bucket_batch_sizes`, not %zu",
                            boundaries->count, boundaries->count + 1, sizes->count);
    for (size_t i = 0; i < sizes->count; i++) // 0 will do for a bucket that stays empty.
        if (sizes->ints[i] < 0)
            return fl_error_set(FL_INVALID_ARGUMENT, "`bucket_batch_sizes` cannot hold %" PRId64, sizes->ints[i]);
    for (size_t i = 1; i < boundaries->count; i++)
        if (boundaries->ints[i] < boundaries->ints[i - 1])
            return fl_error_set(FL_INVALID_ARGUMENT, "`bucket_boundaries` must rise, but %" PRId64 " follows %" PRId64,
                                boundaries->ints[i], boundaries->ints[i - 1]);
    return FL_OK;
}

static fl_status bucket_build(fl_dataset *dataset) {
    const fl_arg *args = dataset->args;
    FL_TRY(fl_require_scalar_result(args[FUNCTION].function, false, "a length"));
    FL_TRY(check_buckets(&args[BOUNDARIES], &args[SIZES]));
    int64_t common_size = args[DROP_REMAINDER].integer ? args[SIZES].ints[0] : FL_UNKNOWN_SIZE;
    for (size_t i = 0; i < args[SIZES].count; i++)
        if (args[SIZES].ints[i] != common_size) common_size = FL_UNKNOWN_SIZE;
    FL_TRY(fl_collate_build(dataset, dataset->input->spec, common_size, !args[NO_PADDING].integer));
    if (dataset->cardinality != FL_INFINITE_CARDINALITY) dataset->cardinality = FL_UNKNOWN_CARDINALITY;
    return fl_dataset_annotate_input(dataset, args[FUNCTION].function);
}

// Adds the buckets that this fills to `*out`.
static fl_status deal(fl_cursor *cursor, fl_block *in, fl_block **out) {
    bucketer *self = cursor->own;
    const fl_arg *boundaries = &cursor->args[BOUNDARIES];
    const fl_layout *layout = &cursor->dataset->input->layout;
    for (size_t row = 0; row < in->count; row++) {
        int64_t length = fl_block_scalar(in, in->width - 1, row);
        size_t index = 0;
        for (size_t i = 0; i < boundaries->count; i++) index += length >= boundaries->ints[i];
        size_t size = (size_t)cursor->args[SIZES].ints[index];
        fl_block **bucket = &self->buckets[index];
        if (!*bucket) FL_TRY(fl_block_new_table(layout, FL_MIN(size, FL_LARGEST_BLOCK), bucket));
        (*bucket)->label = index;
        FL_TRY(fl_block_append(bucket, layout, in, fl_rows_from(row), 1, FL_MOVE | FL_UNPIN));
        if ((*bucket)->count < size) continue;
        fl_block_seal(*bucket);
        FL_TRY(fl_add_group(out, in->count - row, bucket));
    }
    return FL_OK;
}

static fl_status flush(fl_cursor *cursor, fl_block **out) {
    bucketer *self = cursor->own;
    size_t count = cursor->args[SIZES].count;
    for (size_t i = 0; i < count && !cursor->args[DROP_REMAINDER].integer; i++) {
        if (!self->buckets[i] || self->buckets[i]->count == 0) continue;
        fl_block_seal(self->buckets[i]);
        FL_TRY(fl_add_group(out, count, &self->buckets[i]));
    }
    return FL_END;
}

static fl_status bucket_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    // Any element may be the one that fills a bucket, so only one at a time is sure to be needed.
    fl_want rows = {fl_saturating_mul(want.most, (size_t)FL_MAX(cursor->args[SIZES].ints[0], 1)), FL_MIN(want.need, 1),
                    want.deadline};
    fl_status status = FL_OK;
    while (status == FL_OK && !*out) {
        fl_block *in = NULL;
        status = fl_cursor_next(cursor->input, rows, &in);
        if (status == FL_OK) status = deal(cursor, in, out);
        fl_block_free(in);
    }
    return status == FL_END ? flush(cursor, out) : status;
}

static fl_status size_below_boundary(const fl_dataset *dataset, size_t bucket, int64_t *out) {
    const fl_arg *boundaries = &dataset->args[BOUNDARIES];
    if (bucket == boundaries->count)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "with `pad_to_bucket_boundary`, every length must be below the last of the "
                            "`bucket_boundaries`; filter out the longer elements, or add a boundary");
    *out = FL_MAX(boundaries->ints[bucket], 1) - 1;
    return FL_OK;
}

static fl_status bucket_transform(const fl_dataset *dataset, const fl_epoch *epoch, fl_block *in, fl_block **out) {
    const fl_arg *args = dataset->args;
    for (size_t i = 0; i < in->count; i++)
        if (args[SIZES].ints[in->groups[i]->label] == 0)
            return fl_error_set(FL_INVALID_ARGUMENT,
                                "an element falls in bucket %zu, for which `bucket_batch_sizes` has 0",
                                in->groups[i]->label);
    fl_padding padding = {&args[PADDING_VALUES], args[TO_BOUNDARY].integer ? size_below_boundary : NULL};
    return fl_collate(dataset, args[INPUT].dataset->spec, args[NO_PADDING].integer ? NULL : &padding, in, out);
}

static fl_status bucket_open(fl_cursor *cursor, const fl_state *saved) {
    bucketer *self = cursor->own;
    FL_TRY(FL_NEW(self->buckets, cursor->args[SIZES].count));
    fl_block *waiting = NULL, *filled = NULL;
    fl_status status = fl_cursor_restore_rows(cursor->input, fl_state_rows(saved, "waiting"), &waiting);
    if (waiting) status = deal(cursor, waiting, &filled);
    if (status == FL_OK) status = fl_state_require(!filled);
    fl_block_free(waiting);
    fl_block_free(filled);
    return status;
}

static fl_status bucket_save(const fl_cursor *cursor, fl_state *state) {
    const bucketer *self = cursor->own;
    fl_block *rows = NULL;
    for (size_t i = 0; i < cursor->args[SIZES].count; i++)
        if (self->buckets[i])
            FL_TRY(
                fl_cursor_save_rows(cursor->input, self->buckets[i], fl_rows_from(0), self->buckets[i]->count, &rows));
    return fl_state_put_rows(state, "waiting", rows);
}

static void bucket_close(fl_cursor *cursor) {
    bucketer *self = cursor->own;
    for (size_t i = 0; self->buckets && i < cursor->args[SIZES].count; i++) fl_block_free(self->buckets[i]);
    free(self->buckets);
}

const fl_stage fl_stage_bucket_by_sequence_length = {
    .name = "bucket_by_sequence_length",
    .params =
        FL_PARAMS(FL_INPUT_PARAM, {"element_length_func", FL_ARG_FUNCTION, FL_REQUIRED}, FL_DRAWN_SEED_PARAM,
                  {"bucket_boundaries", FL_ARG_INTS, FL_REQUIRED}, {"bucket_batch_sizes", FL_ARG_INTS, FL_REQUIRED},
                  FL_PADDING_PARAMS, {"pad_to_bucket_boundary", FL_ARG_INT}, {"no_padding", FL_ARG_INT},
                  {"drop_remainder", FL_ARG_INT}),
    .build = bucket_build,
    .cursor_size = sizeof(bucketer),
    .open = bucket_open,
    .next = bucket_next,
    .save = bucket_save,
    .close = bucket_close,
    .transform = bucket_transform,
};
