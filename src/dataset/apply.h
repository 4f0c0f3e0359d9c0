// Running a function on every element of a block.
#pragma once

#include "dataset/plan.h"

/// Makes a block with the first `kept` columns of `in`, followed by one for each output of `function`.
/// If the elements prove far too slow or large to be done together, it gives FL_DEFERRED and a block for the first few.
fl_status fl_block_apply(const fl_function *function, const fl_epoch *epoch, const fl_block *in, size_t kept,
                         fl_block **out);

/// Checks that `function` gives one scalar, which is a bool or else an integer. `what` is that scalar's role.
fl_status fl_require_scalar_result(const fl_function *function, bool is_bool, const char *what);
/// That scalar for one element, from a column that fl_block_apply() made.
int64_t fl_block_scalar(const fl_block *block, size_t column, size_t row);
