// An iterator's state as bytes: the pipeline's fingerprint, the sizes of its files, the run state of each stage, the
// epochs that a replay will need, and the tree of cursor states.
#pragma once

#include "dataset/stage.h"

/// `epochs` is an exported ledger.
fl_status fl_checkpoint_write(fl_dataset *dataset, const fl_state *root, const fl_tensor *epochs, fl_tensor **out);

typedef struct fl_checkpoint {
    fl_state *root;
    fl_tensor *epochs;
    fl_state *run_states;
} fl_checkpoint;

/// Refuses bytes that are damaged, or that come from another pipeline or other files. Clear `out` in either case.
fl_status fl_checkpoint_read(fl_dataset *dataset, const void *bytes, size_t size, fl_checkpoint *out);
void fl_checkpoint_clear(fl_checkpoint *checkpoint);
