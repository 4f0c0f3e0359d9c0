// What the ops that move items about, whatever their dtype, have in common.
#pragma once

#include "ops/op.h"
#include "ops/reduce.h"
#include "tensor/copy.h"

static inline char *fl_item_at(const fl_tensor *tensor, int64_t index) {
    return (char *)tensor->data + index * (int64_t)fl_dtype_size(tensor->type.dtype);
}

/// A box within a tensor.
typedef struct fl_window {
    fl_type type;
    fl_strides strides;
    int64_t first_item;
} fl_window;

/// All of `source`. The strides are 0 if it has no items, or none yet, so that moving the window cannot overflow.
fl_window fl_window_over(const fl_tensor *source);
/// What the window shows: a view if that lies in one piece, and else a copy.
fl_status fl_window_read(fl_tensor *source, const fl_window *window, fl_tensor **out);

// For shape rules. `name` is what errors call the input.

/// Gives a type of unknown rank `rank` axes of unknown size.
void fl_type_assume_rank(fl_type *type, int rank);
fl_status fl_call_need_integers(const fl_call *call, size_t input, const char *name);
fl_status fl_call_need_scalar(const fl_call *call, size_t input, const char *name);
/// As fl_call_read_shape(), but refuses negative values, so that -1 can only mean unknown.
fl_status fl_call_read_sizes(const fl_call *call, size_t input, const char *name, fl_type *type);
fl_status fl_refuse_long_axis(int axis); ///< For a size that overflowed.

// For gradients and expansions.

fl_value fl_shape_of(fl_builder *builder, fl_value x); ///< As int64.
/// The gradient of any op whose output only picks items of its first input, and which has at most three inputs.
/// It applies the op to the items' positions to learn where each went.
void fl_gradient_of_picking(fl_backward *backward, const char *op);
