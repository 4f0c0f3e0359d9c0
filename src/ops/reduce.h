// Reducing a tensor over any of its axes. The order of operations depends on the shape alone.
#pragma once

#include "tensor/tensor.h"

typedef enum fl_reduction { FL_SUM, FL_MEAN, FL_PRODUCT, FL_GREATEST, FL_LEAST } fl_reduction;

typedef unsigned fl_axes; ///< Bit i stands for axis i.

static inline bool fl_axes_have(fl_axes axes, int axis) { return axes >> axis & 1; }

/// A tensor seen as [outer, length, inner], around the axis that is worked along.
typedef struct fl_lines {
    size_t outer, length, inner;
} fl_lines;

/// Takes axes `first` to `end` - 1 as one.
fl_lines fl_lines_along(const fl_type *type, int first, int end);

/// Fills `out`, which has the dtype of `x` and an item for each index of the axes that are not reduced.
/// `x` holds real numbers, or else bools for FL_GREATEST and FL_LEAST and complex numbers for the others.
fl_status fl_reduce(fl_reduction reduction, fl_tensor *x, fl_axes axes, fl_tensor *out);
