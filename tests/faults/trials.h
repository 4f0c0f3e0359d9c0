// Runs a piece of work again and again, with a fault in its first call, its second, and so on until none is reached.
// Each run must give the result that it gives without a fault, or an error that names the fault; and close its files.
// Leaks of memory are for the address sanitizer to find. FEEDLINE_TEST_THOROUGHLY=1 tries every call, and else a
// sample.
#pragma once

#include "injection.h"
#include "support/testing.h"

typedef struct trial {
    const void *context;
    fault planned;
    bool has_struck;
    uint64_t digest;   ///< Of the results so far.
    char failure[512]; ///< The first that was noted.
    bool blames_input; ///< Its status is one that `ignore_errors` would pass over.
} trial;

/// Sets itself up, calls trial_begin(), notes what it gets, and calls trial_end() before it asserts anything.
typedef void trial_work(trial *t);

void trial_begin(trial *t);
void trial_end(trial *t);
/// Notes a call that should succeed, and returns whether it did.
bool trial_ok(trial *t, fl_status status);
/// Adds a tensor to the digest, and releases it.
void trial_take(trial *t, fl_tensor *result);
/// Notes up to `most` elements, or the failures in their places. It goes on after a fault, as a user might.
void trial_read(trial *t, fl_iterator *iterator, const fl_dataset *dataset, size_t most);
void trial_read_pass(trial *t, fl_dataset *dataset);

bool is_thorough(void);
/// Prints each run that went wrong, and returns how many did.
size_t try_every_fault(const char *name, trial_work *work, const void *context);
/// A group's set-up and tear-down.
int trials_set_up(void **state);
int trials_tear_down(void **state);
