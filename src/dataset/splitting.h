// Splitting an element along its first axis, whether its tensors are dense, ragged or sparse.
#pragma once

#include "dataset/plan.h"

/// Makes the dataset's spec that of one row of `whole`.
fl_status fl_dataset_set_row_spec(fl_dataset *dataset, const fl_spec *whole);
/// How many rows every element of `spec` has, or FL_UNKNOWN_SIZE.
int64_t fl_static_row_count(const fl_spec *spec);

/// Checks that the element can be split, and gives its number of rows.
fl_status fl_count_rows(const fl_spec *spec, fl_tensor *const *components, size_t *out);
/// Fills the components of `block` with rows of an element that was so checked. A run of dense rows is one view.
fl_status fl_split_rows(const fl_spec *spec, fl_tensor *const *components, fl_rows rows, fl_block *block);
