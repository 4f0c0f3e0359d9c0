// cache: keeps the first pass that is read to its end in memory, and serves later ones from there. A pass that was
// abandoned, or that met a failure, is not kept. A state holds none of the elements: a restore reads the input again,
// under the epochs that it first had.
#include "base/memory.h"
#include "base/process.h"
#include "dataset/stage.h"

typedef struct store {
    fl_object object;
    fl_block *table; // NULL if there are no elements.
} store;

typedef struct cacher {
    store *full;       // What is being read, or
    fl_block *filling; // what the input has given so far.
    fl_ledger ledger;
    uint64_t position, failures;
} cacher;

static fl_status cache_build(fl_dataset *dataset) {
    dataset->traits |= FL_OPENS_INPUT | FL_HAS_RUN_STATE;
    // A full cache opens no input, whose cursors would know what its elements drew.
    dataset->fetchable = dataset->input->fetchable && !(dataset->input->all_traits & FL_DRAWS);
    return FL_OK;
}

static void destroy_store(void *self) {
    fl_block_free(((store *)self)->table);
    free(self);
}

static fl_status complete(fl_cursor *cursor) {
    cacher *self = cursor->own;
    fl_tensor *ledger = NULL;
    FL_TRY(FL_NEW(self->full, 1));
    fl_object_init(&self->full->object, destroy_store);
    fl_block *table = self->full->table = self->filling;
    self->filling = NULL;
    if (table) fl_block_seal(table);
    for (size_t i = 0; table && i < table->width; i++)
        if (table->columns[i].dense) table->columns[i].dense->lasts = true;
    FL_TRY(fl_ledger_export(&self->ledger, 0, &ledger));

    fl_run_state *run = &cursor->dataset->run;
    fl_lock(FL_LOCK_RUN_STATE);
    if (!run->cache) { // Else another iterator got there first.
        fl_release(run->cache_ledger);
        run->cache = fl_retain(self->full);
        run->cache_ledger = fl_retain(ledger);
    }
    fl_unlock(FL_LOCK_RUN_STATE);
    fl_release(ledger);
    return FL_OK;
}

static fl_status fill(fl_cursor *cursor, fl_want want, fl_block **out) {
    cacher *self = cursor->own;
    // Completing is an effect. As in TensorFlow, it comes with the last element if the length is known.
    uint64_t left = (uint64_t)cursor->dataset->cardinality - self->position;
    if (left == 1 && !fl_is_waited_for(want)) return FL_DEFERRED;
    fl_status status = fl_cursor_next(cursor->input, left > 1 ? fl_want_at_most(want, left - 1) : want, out);
    if (status == FL_OK) {
        self->position += (*out)->count;
        if (!self->failures)
            status = fl_block_append(&self->filling, &cursor->dataset->layout, *out, fl_rows_from(0), (*out)->count,
                                     FL_UNPIN);
    }
    if (fl_is_failure(status)) {
        self->failures++;
        fl_block_keep_if_ok(status, &self->filling);
    }
    if (self->failures || !(status == FL_END || (status == FL_OK && left == 1))) return status;
    if (!fl_is_waited_for(want)) return FL_DEFERRED;
    FL_TRY(complete(cursor));
    return status;
}

static fl_status cache_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    cacher *self = cursor->own;
    if (!self->full) return fill(cursor, want, out);
    fl_block *table = self->full->table;
    if (table && self->position < table->count) {
        FL_TRY(fl_block_slice(table, self->position, FL_MIN(want.most, table->count - self->position), FL_COPY, out));
        self->position += (*out)->count;
        return FL_OK;
    }
    // The pass that filled it still reads its input to the end, which may take an epoch or end a generator.
    fl_block *surplus = NULL;
    fl_status status = cursor->input ? fl_cursor_next(cursor->input, want, &surplus) : FL_END;
    fl_block_free(surplus);
    return status == FL_OK ? FL_END : status;
}

static fl_status read_again(fl_cursor *cursor, uint64_t position, uint64_t failures) {
    cacher *self = cursor->own;
    while (self->position < position || self->failures < failures) {
        fl_block *block = NULL;
        size_t count = FL_MAX(position - FL_MIN(self->position, position), 1);
        fl_status status = cache_next(cursor, (fl_want){.most = count, .need = count}, &block);
        fl_block_free(block);
        if (status == FL_END || self->position > position)
            return fl_error_set(FL_FAILED_PRECONDITION, "the input no longer gives the elements that were cached");
        if (status == FL_INTERRUPTED || self->failures > failures) return status;
    }
    return FL_OK;
}

static fl_status cache_open(fl_cursor *cursor, const fl_state *saved) {
    cacher *self = cursor->own;
    uint64_t position = fl_state_number(saved, "position"), failures = fl_state_number(saved, "failures");
    fl_tensor *was_filling_under = fl_state_tensor(saved, "ledger");
    bool any_pass_would_do = !(cursor->dataset->all_traits & FL_SEEDED) && failures == 0;

    fl_run_state *run = &cursor->dataset->run;
    fl_lock(FL_LOCK_RUN_STATE);
    if (!was_filling_under || any_pass_would_do) self->full = fl_retain(run->cache);
    fl_status status = fl_ledger_open(&self->ledger, cursor->ledger, cursor->path,
                                      was_filling_under ? was_filling_under : run->cache_ledger);
    fl_unlock(FL_LOCK_RUN_STATE);
    if (self->full || status != FL_OK) {
        self->position = position;
        return status;
    }
    cursor->ledger = &self->ledger;
    cursor->path = self->ledger.root;
    FL_TRY(fl_cursor_open_input(cursor, FL_WAITING, 0));
    return read_again(cursor, position, failures);
}

static fl_status cache_save(const fl_cursor *cursor, fl_state *state) {
    const cacher *self = cursor->own;
    fl_tensor *ledger = NULL;
    FL_TRY(fl_state_put_number(state, "position", self->position));
    FL_TRY(fl_state_put_number(state, "failures", self->failures));
    if (cursor->input) FL_TRY(fl_ledger_export(&self->ledger, 0, &ledger));
    return fl_state_put_tensor(state, "ledger", ledger);
}

static void cache_close(fl_cursor *cursor) {
    cacher *self = cursor->own;
    fl_release(self->full);
    fl_block_free(self->filling);
    fl_ledger_close(&self->ledger);
}

const fl_stage fl_stage_cache = {
    .name = "cache",
    .params = FL_PARAMS(FL_INPUT_PARAM),
    .build = cache_build,
    .cursor_size = sizeof(cacher),
    .open = cache_open,
    .next = cache_next,
    .save = cache_save,
    .close = cache_close,
    .rereads_input = true,
};
