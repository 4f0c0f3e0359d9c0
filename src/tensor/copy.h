// Moving items about. These treat a string as its fl_string, so the bytes stay with the source.
#pragma once

#include "tensor/tensor.h"

/// Where the items of a box lie: the distance in items between neighbours on each axis. 0 repeats, below 0 reverses.
typedef struct fl_strides {
    int64_t of[FL_MAX_RANK];
} fl_strides;

fl_strides fl_dense_strides(const fl_type *type);

/// Copies a box with the dtype and dimensions of `box`. Slices, transposes, broadcasts and pads are all this.
void fl_copy_box(const fl_type *box, void *to, const fl_strides *to_strides, const void *from,
                 const fl_strides *from_strides);

/// Fills `to`, whose shape that of `from` broadcasts to.
void fl_copy_broadcast(fl_tensor *to, const fl_tensor *from);

/// Writes `count` copies of the `size` bytes at `pattern`.
void fl_fill(void *to, const void *pattern, size_t size, size_t count);
