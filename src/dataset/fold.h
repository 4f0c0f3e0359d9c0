// Functions that carry a state from element to element. They take the state's tensors and then an element's, and give
// the new state's and then any others.
#pragma once

#include "dataset/plan.h"

typedef struct fl_fold {
    const fl_function *function;
    size_t state_width, element_width;
    fl_tensor **state;   ///< Owned, and followed by room for the other inputs.
    fl_tensor **outputs; ///< Those that follow the new state. The caller takes them over after each step.
} fl_fold;

/// Checks that the first `width` results of `function` can be passed back to it.
fl_status fl_fold_check(const fl_function *function, size_t width);
/// Checks that `value` can be part `index` of the state.
fl_status fl_fold_check_state(const fl_function *function, size_t index, const fl_type *value);

/// Starts from `initial`, or with a state of NULLs that the caller fills. Close it even if this fails.
fl_status fl_fold_open(fl_fold *fold, const fl_function *function, fl_tensor *const *initial, size_t width);
void fl_fold_close(fl_fold *fold);

/// Room for the components of the next element.
static inline fl_tensor **fl_fold_element(const fl_fold *fold) { return fold->state + fold->state_width; }
/// Takes in those, and releases them. A failure leaves the state as it was.
fl_status fl_fold_advance(fl_fold *fold, const fl_draw *draw);
/// The same for an element of a block, with the random draws of its key.
fl_status fl_fold_step(fl_fold *fold, const fl_epoch *epoch, const fl_block *block, size_t row);

/// Adds a state's tensors to `saved`, and takes them out again.
fl_status fl_fold_save(fl_tensor *const *state, size_t width, fl_state *saved);
fl_status fl_fold_restore(const fl_function *function, const fl_state *saved, fl_tensor **state, size_t width);
