// Where a cursor stands, as a tree of named fields. Saving is cheap: a state shares tensors and other states, and
// becomes bytes only when the user asks. The names are part of the stored format.
#pragma once

#include "dataset/block.h"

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
    uint64_t ledger_mark; ///< Epochs that were taken from this point on may be taken again by a restore.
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

/// Refuses a state whose checksum holds but whose values cannot be.
fl_status fl_state_require(bool holds);
