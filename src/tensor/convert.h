// Converting items between dtypes.
#pragma once

#include "tensor/tensor.h"

/// Converts `count` bools or numbers. Integers wrap. Floats are truncated towards zero and then wrap, but those beyond
/// 32 bits (64 for the wider dtypes) and NaN give the lowest signed value, as they do in TensorFlow on x86.
/// A complex number gives its real part.
void fl_convert(void *to, fl_dtype to_dtype, const void *from, fl_dtype from_dtype, size_t count);

/// `source` as `dtype`: itself, retained, if it has that dtype already.
fl_status fl_tensor_convert(fl_tensor *source, fl_dtype dtype, fl_tensor **out);

/// Item `index` of a bool or number tensor.
double fl_tensor_real(const fl_tensor *tensor, size_t index);
