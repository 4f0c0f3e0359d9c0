// Reading an archive as part of a cursor. Chunks are read, checked and decoded in parallel, and a restore seeks.
#pragma once

#include "dataset/stage.h"
#include "dataset/storage/archive.h"

typedef struct fl_playback {
    fl_dataset *plan;
    fl_cursor *cursor; ///< NULL until it is opened.
} fl_playback;

/// Checks the stage's `reader_func` argument, if it has one, and takes on its effects.
fl_status fl_playback_check_args(fl_dataset *dataset);
/// Gives the elements in the order that `reader_func` makes of the shards, or by default a shard's at a time in turn.
/// Starts where `saved` says, or else at element `first`, which must be 0 if there is such an order to make.
fl_status fl_playback_open(fl_playback *playback, fl_cursor *reader, fl_archive *archive, uint64_t first,
                           const fl_state *saved);
/// Adds to `*position` the elements that it gives. More than `owner` is known to have are a failure.
fl_status fl_playback_next(fl_playback *playback, const fl_dataset *owner, fl_want want, uint64_t *position,
                           fl_block **out);
fl_status fl_playback_save(const fl_playback *playback, fl_state *state);
static inline bool fl_was_playing(const fl_state *saved) { return fl_state_inner(saved, "playback"); }
void fl_playback_close(fl_playback *playback);
