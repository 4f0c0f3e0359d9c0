// tfrecord: the records of the files that `input`, or else `filenames`, names. With `num_parallel_reads`, that many
// files take turns, a record each. The ordered half only frames records; their checksums are checked in the pure half.
//
// A record with a bad checksum is a failure in its place. Damage to the framing is one too, and ends its file.
#include <string.h>

#include "base/memory.h"
#include "dataset/stage.h"
#include "formats/tfrecord.h"

enum { INPUT, FILENAMES, COMPRESSION_TYPE, NUM_PARALLEL_READS };
enum {
    AUTOTUNED_READS = 16,
    MOST_READS = 1 << 16
}; // The former is fixed, as the order must not depend on the machine.

typedef struct open_file {
    fl_record_reader *reader; // NULL in an empty slot.
    const char *name;
    uint64_t record;
} open_file;

typedef struct record_source {
    fl_compression compression;
    open_file *slots;
    size_t slot_count, open_count, turn;
    uint64_t position;
    bool names_ended;
} record_source;

extern const fl_stage fl_stage_from_tensor_slices;

static fl_status tfrecord_build(fl_dataset *dataset) {
    const fl_arg *args = dataset->args;
    fl_compression compression = FL_COMPRESSION_NONE;
    FL_TRY(fl_compression_parse(args[COMPRESSION_TYPE].string, &compression));
    int64_t reads = args[NUM_PARALLEL_READS].integer;
    if (reads != -1 && (reads < 1 || reads > MOST_READS))
        return fl_error_set(FL_INVALID_ARGUMENT, "`num_parallel_reads` must be AUTOTUNE or from 1 to %d, not %" PRId64,
                            MOST_READS, reads);
    if (!dataset->input == !args[FILENAMES].tensor)
        return fl_error_set(FL_INVALID_ARGUMENT, "one of `input` and `filenames` is needed");
    if (!dataset->input) {
        const fl_arg *listed = FL_ARGS(fl_arg_tensors("tensors", &args[FILENAMES].tensor, 1));
        FL_TRY(fl_dataset_build(&fl_stage_from_tensor_slices, listed, dataset->line, &dataset->input));
    }

    const fl_spec *names = dataset->input->spec;
    fl_type record = fl_scalar_type(FL_STRING);
    if (names->width != 1 || !fl_type_fits(&names->types[0], &record))
        return fl_error_set(FL_WRONG_TYPE, "each file name must be one scalar string");
    dataset->files = args[FILENAMES].tensor;
    dataset->cardinality = FL_UNKNOWN_CARDINALITY;
    dataset->fetchable = compression == FL_COMPRESSION_NONE;
    return fl_dataset_set_spec(dataset, NULL, &record, 1);
}

static fl_status open_slot(record_source *self, open_file *slot, fl_tag at) {
    FL_TRY(fl_record_reader_open(at.place, self->compression, at.offset, &slot->reader));
    slot->name = at.place;
    slot->record = at.record;
    self->open_count++;
    return FL_OK;
}

static void close_slot(record_source *self, open_file *slot) {
    self->open_count -= slot->reader != NULL;
    fl_record_reader_close(slot->reader);
    slot->reader = NULL;
}

static fl_status intern_name(const fl_tensor *name, const char **out) {
    const fl_string *text = name->data;
    if (name->count != 1 || (text->size && memchr(text->data, '\0', text->size)))
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "a file name must be one string with no NUL in it; are these records, not names?");
    char *path = fl_allocate(text->size + 1, 1);
    if (path && text->size) memcpy(path, text->data, text->size);
    *out = path ? fl_intern(path) : NULL;
    free(path);
    return *out ? FL_OK : FL_RESOURCE_EXHAUSTED;
}

static fl_status open_next_file(fl_cursor *cursor, fl_want want, open_file *slot) {
    record_source *self = cursor->own;
    fl_block *names = NULL;
    fl_tensor *name = NULL;
    fl_tag start = {0};
    fl_status status = fl_cursor_next(cursor->input, fl_want_at_most(want, 1), &names);
    self->names_ended = status == FL_END;
    if (status == FL_OK) status = fl_block_get(names, FL_FIRST_COMPONENT, 0, &name);
    if (status == FL_OK) status = intern_name(name, &start.place);
    if (status == FL_OK) status = open_slot(self, slot, start);
    fl_release(name);
    fl_block_free(names);
    return self->names_ended ? FL_OK : status;
}

// Records of the file whose turn it is.
static fl_status read_turn(fl_cursor *cursor, fl_want want, fl_block **out) {
    record_source *self = cursor->own;
    fl_tensor *records = NULL;
    fl_tag next = {0};
    for (open_file *slot = NULL; !records; self->turn = (self->turn + 1) % self->slot_count) {
        slot = &self->slots[self->turn];
        if (!slot->reader && !self->names_ended) FL_TRY(open_next_file(cursor, want, slot));
        if (self->open_count == 0) return FL_END;
        if (!slot->reader) continue;
        next = (fl_tag){self->position, slot->record, fl_record_reader_offset(slot->reader), slot->name};
        fl_status status = fl_record_reader_next(slot->reader, self->slot_count == 1 ? want.most : 1, &records);
        if (status == FL_END || fl_is_failure(status)) close_slot(self, slot);
        if (status != FL_OK && status != FL_END) return fl_tag_blame(&next, status);
        if (records) slot->record += records->count;
    }
    self->position += records->count;
    fl_status status = fl_block_new_tagged(cursor->dataset->layout.width, records->count, out);
    for (size_t i = 0; status == FL_OK && i < records->count; i++, next.key++, next.record++) {
        fl_block_tags(*out)[i] = next;
        next.offset += ((const fl_string *)records->data)[i].size + FL_RECORD_OVERHEAD;
    }
    if (status == FL_OK)
        (*out)->columns[FL_FIRST_COMPONENT].dense = records;
    else
        fl_release(records);
    return status;
}

static fl_status tfrecord_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    const record_source *self = cursor->own;
    return self->slot_count == 1 ? read_turn(cursor, want, out) : fl_cursor_gather(cursor, want, read_turn, out);
}

static fl_status tfrecord_check(const fl_dataset *dataset, const fl_epoch *epoch, fl_block *in, fl_block **out) {
    const fl_column *records = &in->columns[FL_FIRST_COMPONENT];
    for (size_t i = 0; i < in->count; i++)
        FL_TRY(fl_record_check(records->dense ? ((const fl_string *)records->dense->data)[i]
                                              : *(const fl_string *)records->items[i]->data));
    *out = in;
    return FL_OK;
}

static fl_status tfrecord_fetch(const fl_dataset *dataset, fl_block *block) {
    FL_TRY(fl_block_make_items(block, FL_FIRST_COMPONENT));
    for (size_t i = 0; i < block->count; i++) {
        const fl_tag *tag = &fl_block_tags(block)[i];
        FL_TRY(fl_state_require(tag->place));
        FL_TRY(fl_tag_blame(
            tag, fl_record_read_at(tag->place, &tag->offset, 1, &block->columns[FL_FIRST_COMPONENT].items[i])));
    }
    return FL_OK;
}

// An open file is saved as the tag of its next record, with its slot for a key.
static fl_status tfrecord_save(const fl_cursor *cursor, fl_state *state) {
    const record_source *self = cursor->own;
    FL_TRY(fl_state_put_number(state, "position", self->position));
    FL_TRY(fl_state_put_number(state, "turn", self->turn));
    fl_block *files = NULL;
    if (self->open_count > 0) FL_TRY(fl_block_new_tagged(FL_TAGS + 1, self->open_count, &files));
    for (size_t i = 0, count = 0; files && i < self->slot_count; i++) {
        const open_file *slot = &self->slots[i];
        if (slot->reader)
            fl_block_tags(files)[count++] =
                (fl_tag){i, slot->record, fl_record_reader_offset(slot->reader), slot->name};
    }
    return fl_state_put_rows(state, "files", files);
}

static fl_status tfrecord_open(fl_cursor *cursor, const fl_state *saved) {
    record_source *self = cursor->own;
    int64_t reads = cursor->args[NUM_PARALLEL_READS].integer;
    FL_TRY(fl_compression_parse(cursor->args[COMPRESSION_TYPE].string, &self->compression));
    self->slot_count = reads < 0 ? AUTOTUNED_READS : (size_t)reads;
    FL_TRY(FL_NEW(self->slots, self->slot_count));
    self->position = fl_state_number(saved, "position");
    self->turn = fl_state_number(saved, "turn") % self->slot_count;
    const fl_block *files = fl_state_rows(saved, "files");
    for (size_t i = 0; files && i < files->count; i++) {
        fl_tag at = fl_block_tags(files)[i];
        FL_TRY(fl_state_require(at.place && at.key < self->slot_count && !self->slots[at.key].reader));
        FL_TRY(open_slot(self, &self->slots[at.key], at));
    }
    return FL_OK;
}

static void tfrecord_close(fl_cursor *cursor) {
    record_source *self = cursor->own;
    for (size_t i = 0; self->slots && i < self->slot_count; i++) close_slot(self, &self->slots[i]);
    free(self->slots);
}

const fl_stage fl_stage_tfrecord = {
    .name = "tfrecord",
    .params =
        FL_PARAMS({"input", FL_ARG_DATASET}, {"filenames", FL_ARG_TENSOR},
                  {"compression_type", FL_ARG_STRING, .text = ""}, {"num_parallel_reads", FL_ARG_INT, .number = 1}),
    .build = tfrecord_build,
    .cursor_size = sizeof(record_source),
    .open = tfrecord_open,
    .next = tfrecord_next,
    .save = tfrecord_save,
    .close = tfrecord_close,
    .transform = tfrecord_check,
    .drops_members = true,
    .fetch = tfrecord_fetch,
};
