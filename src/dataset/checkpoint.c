#include "dataset/checkpoint.h"

#include <string.h>

#include "base/memory.h"
#include "base/process.h"
#include "dataset/stored_state.h"
#include "tensor/stored.h"

static const fl_format format = {"an iterator state", "FLITSTAT", 1};

static fl_dataset *before(const fl_dataset *stage) { return fl_dataset_effective(stage->input); }

// Calls `visit` with the name of each file that the stage is known to read.
static void visit_files(const fl_dataset *stage, void (*visit)(void *, const char *), void *context) {
    for (size_t i = 0; stage->files && i < stage->files->count; i++) {
        const fl_string *name = (const fl_string *)stage->files->data + i;
        char *path = strndup(name->data, name->size);
        visit(context, path ? path : "");
        free(path);
    }
}

static void write_file_size(void *writer, const char *path) { fl_write_file_size(writer, path); }
static void check_file_size(void *reader, const char *path) { fl_check_file_size(reader, path); }

static void write_run_state(fl_writer *writer, fl_dataset *stage) {
    fl_lock(FL_LOCK_RUN_STATE);
    fl_run_state run = stage->run;
    fl_retain(run.cache_ledger);
    fl_unlock(FL_LOCK_RUN_STATE);
    fl_write_varint(writer, run.next_epoch.seed[0]);
    fl_write_varint(writer, run.next_epoch.seed[1]);
    fl_write_varint(writer, run.next_epoch.number);
    fl_write_varint(writer, run.cache_ledger != NULL);
    if (run.cache_ledger) fl_write_tensor(writer, run.cache_ledger);
    fl_release(run.cache_ledger);
}

static fl_run_state read_run_state(fl_reader *reader) {
    fl_run_state run = {0};
    run.next_epoch.seed[0] = fl_read_varint(reader);
    run.next_epoch.seed[1] = fl_read_varint(reader);
    run.next_epoch.number = fl_read_varint(reader);
    if (fl_read_varint(reader)) run.cache_ledger = fl_read_tensor(reader);
    return run;
}

fl_status fl_checkpoint_write(fl_dataset *dataset, const fl_state *root, const fl_tensor *epochs, fl_tensor **out) {
    uint64_t fingerprint = 0;
    FL_TRY(fl_dataset_fingerprint(dataset, &fingerprint));
    fl_writer writer = {0};
    fl_envelope_begin(&writer, &format);
    fl_write_varint(&writer, fingerprint);
    for (fl_dataset *stage = fl_dataset_effective(dataset); stage; stage = before(stage)) {
        visit_files(stage, write_file_size, &writer);
        write_run_state(&writer, stage);
    }
    fl_write_tensor(&writer, epochs);
    fl_write_state(&writer, root);
    return fl_envelope_to_tensor(&writer, out);
}

fl_status fl_checkpoint_read(fl_dataset *dataset, const void *bytes, size_t size, fl_checkpoint *out) {
    fl_reader reader;
    uint64_t fingerprint = 0;
    *out = (fl_checkpoint){0};
    FL_TRY(fl_envelope_open(&format, bytes, size, &reader));
    FL_TRY(fl_dataset_fingerprint(dataset, &fingerprint));
    if (fl_read_varint(&reader) != fingerprint)
        return fl_error_set(FL_INVALID_ARGUMENT, "it was saved by another pipeline: a stage, an argument, a function, "
                                                 "an array or a file name differs");
    FL_TRY(FL_NEW(out->run_states, dataset->depth));
    for (fl_dataset *stage = fl_dataset_effective(dataset); stage; stage = before(stage)) {
        visit_files(stage, check_file_size, &reader);
        out->run_states[out->stage_count++] = read_run_state(&reader);
    }
    out->epochs = fl_read_tensor(&reader);
    out->root = fl_read_state(&reader);
    return reader.status;
}

static bool same_ledger(const fl_tensor *a, const fl_tensor *b) {
    return a && b && fl_type_fits(&a->type, &b->type) && memcmp(a->data, b->data, fl_tensor_bytes(a)) == 0;
}

void fl_checkpoint_swap_run_states(fl_checkpoint *checkpoint, fl_dataset *dataset) {
    fl_run_state *theirs = checkpoint->run_states;
    fl_lock(FL_LOCK_RUN_STATE);
    for (fl_dataset *stage = fl_dataset_effective(dataset); stage; stage = before(stage), theirs++) {
        fl_run_state ours = stage->run;
        stage->run = *theirs;
        *theirs = ours;
        // A full cache stays if filling it again would give the same.
        bool same = !(stage->all_traits & FL_SEEDED) || same_ledger(ours.cache_ledger, stage->run.cache_ledger);
        if (same && !stage->run.cache) stage->run.cache = fl_retain(ours.cache);
    }
    fl_unlock(FL_LOCK_RUN_STATE);
}

void fl_checkpoint_clear(fl_checkpoint *checkpoint) {
    for (size_t i = 0; i < checkpoint->stage_count; i++) {
        fl_release(checkpoint->run_states[i].cache);
        fl_release(checkpoint->run_states[i].cache_ledger);
    }
    free(checkpoint->run_states);
    fl_release(checkpoint->root);
    fl_release(checkpoint->epochs);
}
