#include "dataset/state.h"

#include <string.h>

#include "base/memory.h"

static void drop(fl_field field) {
    if (field.kind == FL_FIELD_ROWS)
        fl_block_free(field.rows);
    else if (field.kind == FL_FIELD_TENSOR)
        fl_release(field.tensor);
    else if (field.kind == FL_FIELD_STATE)
        fl_release(field.state);
}

static void destroy(void *self) {
    fl_state *state = self;
    for (size_t i = 0; i < state->count; i++) drop(state->fields[i]);
    free(state->fields);
    free(state);
}

fl_status fl_state_new(uint64_t ledger_mark, fl_state **out) {
    FL_TRY(FL_NEW(*out, 1));
    fl_object_init(&(*out)->object, destroy);
    (*out)->ledger_mark = ledger_mark;
    return FL_OK;
}

fl_status fl_state_put(fl_state *state, fl_field field) {
    if (field.number == 0) return FL_OK;
    if (FL_RESERVE(state->fields, state->capacity, state->count + 1) != FL_OK) {
        drop(field);
        return FL_RESOURCE_EXHAUSTED;
    }
    state->fields[state->count++] = field;
    return FL_OK;
}

static fl_field find(const fl_state *state, const char *name, fl_field_kind kind) {
    for (size_t i = 0; state && i < state->count; i++)
        if (state->fields[i].kind == kind && strcmp(state->fields[i].name, name) == 0) return state->fields[i];
    return (fl_field){0};
}

uint64_t fl_state_number(const fl_state *state, const char *name) { return find(state, name, FL_FIELD_NUMBER).number; }
fl_tensor *fl_state_tensor(const fl_state *state, const char *name) {
    return find(state, name, FL_FIELD_TENSOR).tensor;
}
fl_block *fl_state_rows(const fl_state *state, const char *name) { return find(state, name, FL_FIELD_ROWS).rows; }
const fl_state *fl_state_inner(const fl_state *state, const char *name) {
    return find(state, name, FL_FIELD_STATE).state;
}

const fl_state *fl_state_next_inner(const fl_state *state, const char *name, size_t *at) {
    while (state && *at < state->count) {
        const fl_field *field = &state->fields[(*at)++];
        if (field->kind == FL_FIELD_STATE && strcmp(field->name, name) == 0) return field->state;
    }
    return NULL;
}

fl_status fl_state_add_inner(fl_state *state, const char *name, fl_state **inner) {
    FL_TRY(fl_state_new(UINT64_MAX, inner));
    return fl_state_put_state(state, name, *inner);
}

fl_status fl_state_put_epoch(fl_state *state, const fl_epoch *epoch) {
    FL_TRY(fl_state_put_number(state, "seed", epoch->seed[0]));
    FL_TRY(fl_state_put_number(state, "seed2", epoch->seed[1]));
    return fl_state_put_number(state, "epoch", epoch->number);
}

fl_epoch fl_state_epoch(const fl_state *state) {
    return (fl_epoch){{fl_state_number(state, "seed"), fl_state_number(state, "seed2")},
                      fl_state_number(state, "epoch")};
}

uint64_t fl_state_oldest_mark(const fl_state *state) {
    uint64_t oldest = state->ledger_mark;
    for (size_t i = 0; i < state->count; i++) {
        uint64_t inner =
            state->fields[i].kind == FL_FIELD_STATE ? fl_state_oldest_mark(state->fields[i].state) : UINT64_MAX;
        oldest = FL_MIN(oldest, inner);
    }
    return oldest;
}

fl_status fl_state_require(bool holds) {
    return holds ? FL_OK : fl_error_set(FL_DATA_LOSS, "the state holds a position that this stage cannot have");
}
