// Where a cursor stands, as a tree of named fields. Saving is cheap: a state shares tensors and other states, and
// becomes bytes only when the user asks. The names are part of the stored format.
#pragma once

#include "dataset/block.h"

/// What a stage's random choices depend on, for one opening of it.
typedef struct fl_epoch {
    uint64_t seed[2];
    uint64_t number;
} fl_epoch;

typedef struct fl_state fl_state;

/// The numbers are stored and never change.
typedef enum fl_field_kind {
    FL_FIELD_NUMBER = 1,
    FL_FIELD_TENSOR = 2,
    FL_FIELD_ROWS = 3,
    FL_FIELD_STATE = 4
} fl_field_kind;

typedef struct fl_field {
    const char *name; ///< A literal, or part of the bytes that the state was read from.
    fl_field_kind kind;
    union {
        uint64_t number;
        fl_tensor *tensor;
        fl_block *rows;
        fl_state *state;
    };
} fl_field;

/// Does not change once it is shared.
struct fl_state {
    fl_object object;
    size_t count, capacity;
    fl_field *fields;
    uint64_t ledger_mark; ///< Of the pass, when this was made.
};

fl_status fl_state_new(uint64_t ledger_mark, fl_state **out);

/// Takes over the field's value, even if it fails. A NULL value or the number 0 adds nothing.
fl_status fl_state_put(fl_state *state, fl_field field);

static inline fl_status fl_state_put_number(fl_state *state, const char *name, uint64_t number) {
    return fl_state_put(state, (fl_field){name, FL_FIELD_NUMBER, .number = number});
}
static inline fl_status fl_state_put_tensor(fl_state *state, const char *name, fl_tensor *tensor) {
    return fl_state_put(state, (fl_field){name, FL_FIELD_TENSOR, .tensor = tensor});
}
static inline fl_status fl_state_put_rows(fl_state *state, const char *name, fl_block *rows) {
    return fl_state_put(state, (fl_field){name, FL_FIELD_ROWS, .rows = rows});
}
static inline fl_status fl_state_put_state(fl_state *state, const char *name, fl_state *inner) {
    return fl_state_put(state, (fl_field){name, FL_FIELD_STATE, .state = inner});
}

/// What is missing reads as 0 or NULL, also when `state` is NULL. So a fresh start needs no code of its own.
uint64_t fl_state_number(const fl_state *state, const char *name);
fl_tensor *fl_state_tensor(const fl_state *state, const char *name);
fl_block *fl_state_rows(const fl_state *state, const char *name);
const fl_state *fl_state_inner(const fl_state *state, const char *name);
/// For a name that was put several times: the next one from field `*at` on, which starts as 0.
const fl_state *fl_state_next_inner(const fl_state *state, const char *name, size_t *at);
/// Adds an inner state and gives it, borrowed, to be filled before `state` is shared.
fl_status fl_state_add_inner(fl_state *state, const char *name, fl_state **inner);

fl_status fl_state_put_epoch(fl_state *state, const fl_epoch *epoch);
fl_epoch fl_state_epoch(const fl_state *state);

/// The least in the tree. Epochs that were taken from there on may be taken again by a restore.
uint64_t fl_state_oldest_mark(const fl_state *state);

/// Refuses a state whose checksum holds but whose values cannot be.
fl_status fl_state_require(bool holds);
