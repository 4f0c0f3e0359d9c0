// Batches that are ragged or sparse, for collate.c.
#pragma once

#include "dataset/plan.h"

/// The spec of a batch of `row`, a dense or ragged leaf, with `ragged_rank` ragged axes. `size` may be unknown.
fl_status fl_ragged_batch_spec(const fl_spec *row, int64_t size, size_t ragged_rank, fl_dtype splits, fl_spec **out);
fl_status fl_sparse_batch_spec(fl_dtype dtype, int64_t row_rank, fl_spec **out);

/// Joins the leaf `from`, which starts at `column` of `group`, into the components of `to`. `row_shape` is read where
/// dense rows become sparse. The caller releases `out`, also after a failure.
fl_status fl_collate_uneven(const fl_spec *from, const fl_spec *to, const fl_arg *row_shape, const fl_block *group,
                            size_t column, fl_tensor **out);
