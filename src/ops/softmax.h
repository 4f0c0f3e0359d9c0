// Softmax of one row, for the ops that are built on it. Rows are not empty.
#pragma once

#include "ops/op.h"

/// y = scale * softmax(x).
void fl_softmax_row(float *y, const float *x, size_t count, float scale);

/// log(softmax(x)) is `(x - largest) - log_total`. Kept apart, the two lose nothing to large inputs.
typedef struct fl_normalizer {
    float largest, log_total;
} fl_normalizer;
fl_normalizer fl_softmax_normalizer(const float *x, size_t count);

/// Calls `body` for runs of the rows along the last axis of `tensor`, in parallel if that pays for an exp of each item.
void fl_for_rows(const fl_tensor *tensor, void (*body)(const fl_call *call, size_t first, size_t end, size_t width),
                 const fl_call *call);
