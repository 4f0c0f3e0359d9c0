// unique: the elements that have not been seen before in this pass. An element is one tensor of integers or strings.
//
// What has been seen is written to a log that only grows, and a hash set points into that. So a state is a view of the
// log's beginning, which costs the same however large the set is.
#include <string.h>

#include "base/checksum.h"
#include "base/memory.h"
#include "dataset/stage.h"
#include "tensor/stored.h"

enum { FIRST_SLOTS = 16 };

typedef struct slot {
    uint64_t hash; // 0 while empty.
    size_t offset; // In the log.
} slot;

typedef struct seen_set {
    fl_tensor *log; // Of bytes. Those past `used` are in no view, and may be written to.
    size_t used;
    slot *slots;
    size_t count, capacity; // The latter is a power of two, and at least twice the former.
    fl_writer scratch;
} seen_set;

static fl_status unique_build(fl_dataset *dataset) {
    const fl_spec *spec = dataset->spec;
    if (spec->width != 1)
        return fl_error_set(FL_INVALID_ARGUMENT, "each element must be one tensor, not %zu", spec->width);
    if (!fl_is_integer(spec->types[0].dtype) && spec->types[0].dtype != FL_STRING)
        return fl_error_set(FL_WRONG_TYPE, "the elements must be integers or strings, not %s",
                            fl_dtype_name(spec->types[0].dtype));
    dataset->cardinality = FL_UNKNOWN_CARDINALITY;
    dataset->fetchable = dataset->input->fetchable;
    return FL_OK;
}

static fl_status grow_slots(seen_set *self) {
    size_t capacity = FL_MAX(2 * self->capacity, FIRST_SLOTS);
    slot *slots = NULL;
    FL_TRY(FL_NEW(slots, capacity));
    for (size_t i = 0; i < self->capacity; i++) {
        if (!self->slots[i].hash) continue;
        size_t at = self->slots[i].hash & (capacity - 1);
        while (slots[at].hash) at = (at + 1) & (capacity - 1);
        slots[at] = self->slots[i];
    }
    free(self->slots);
    self->slots = slots;
    self->capacity = capacity;
    return FL_OK;
}

static fl_status write_to_log(seen_set *self, const char *entry, size_t size) {
    if (!self->log || size > self->log->count - self->used) {
        fl_type type = fl_vector_type(FL_UINT8, (int64_t)(2 * (self->used + size)));
        fl_tensor *larger = NULL;
        FL_TRY(fl_tensor_new(&type, &larger));
        if (self->log) memcpy(larger->data, self->log->data, self->used);
        fl_release(self->log);
        self->log = larger;
    }
    memcpy((char *)self->log->data + self->used, entry, size);
    self->used += size;
    return FL_OK;
}

// An entry is a stored tensor, and none of those is the beginning of another.
static fl_status add_entry(seen_set *self, const char *entry, size_t size, bool *is_new) {
    if (2 * self->count >= self->capacity) FL_TRY(grow_slots(self));
    uint64_t hash = fl_fingerprint(0, entry, size) | UINT64_C(1) << 63;
    size_t at = hash & (self->capacity - 1), offset = self->used;
    *is_new = false;
    for (; self->slots[at].hash; at = (at + 1) & (self->capacity - 1)) {
        const slot *other = &self->slots[at];
        if (other->hash == hash && size <= self->used - other->offset &&
            memcmp((const char *)self->log->data + other->offset, entry, size) == 0)
            return FL_OK;
    }
    FL_TRY(write_to_log(self, entry, size));
    self->slots[at] = (slot){hash, offset};
    self->count++;
    *is_new = true;
    return FL_OK;
}

static fl_status add_element(seen_set *self, const fl_block *block, size_t row, bool *is_new) {
    fl_tensor *element = NULL;
    FL_TRY(fl_block_get(block, FL_FIRST_COMPONENT, row, &element));
    self->scratch.size = 0;
    self->scratch.status = FL_OK;
    fl_write_tensor(&self->scratch, element);
    fl_release(element);
    FL_TRY(self->scratch.status);
    return add_entry(self, self->scratch.data, self->scratch.size, is_new);
}

static fl_status select_new(fl_cursor *cursor, fl_block *in, fl_block **out) {
    size_t *rows = NULL, count = 0;
    fl_status status = FL_NEW(rows, in->count);
    for (size_t row = 0; row < in->count && status == FL_OK; row++) {
        bool is_new = false;
        status = add_element(cursor->own, in, row, &is_new);
        if (is_new) rows[count++] = row;
    }
    if (status == FL_OK && count > 0)
        status = fl_block_append(out, &cursor->dataset->layout, in, fl_rows_in(rows), count, FL_MOVE);
    free(rows);
    return fl_block_keep_if_ok(status, out);
}

static fl_status unique_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    fl_status status = FL_OK;
    while (status == FL_OK && !*out) {
        fl_block *in = NULL;
        status = fl_cursor_next(cursor->input, want, &in);
        if (status == FL_OK) status = select_new(cursor, in, out);
        fl_block_free(in);
    }
    return status;
}

static fl_status unique_open(fl_cursor *cursor, const fl_state *saved) {
    const fl_tensor *log = fl_state_tensor(saved, "seen");
    if (!log) return FL_OK;
    FL_TRY(fl_state_require(log->type.dtype == FL_UINT8));
    fl_reader reader = {log->data, (const char *)log->data + log->count};
    while (reader.at < reader.end) {
        const char *entry = reader.at;
        bool is_new = false;
        fl_release(fl_read_tensor(&reader));
        FL_TRY(reader.status);
        FL_TRY(add_entry(cursor->own, entry, (size_t)(reader.at - entry), &is_new));
    }
    return FL_OK;
}

static fl_status unique_save(const fl_cursor *cursor, fl_state *state) {
    const seen_set *self = cursor->own;
    fl_tensor *so_far = NULL;
    if (self->log) FL_TRY(fl_tensor_rows(self->log, 0, self->used, &so_far));
    return fl_state_put_tensor(state, "seen", so_far);
}

static void unique_close(fl_cursor *cursor) {
    seen_set *self = cursor->own;
    fl_release(self->log);
    free(self->slots);
    free(self->scratch.data);
}

const fl_stage fl_stage_unique = {
    .name = "unique",
    .params = FL_PARAMS(FL_INPUT_PARAM),
    .build = unique_build,
    .cursor_size = sizeof(seen_set),
    .open = unique_open,
    .next = unique_next,
    .save = unique_save,
    .close = unique_close,
};
