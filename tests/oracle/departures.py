"""Where feedline differs from TensorFlow on purpose.

Each departure has the functions, the words in which docs/migrating.md gives it, and a test of whether it explains a
difference. That is given the Call and both outcomes, each a list of arrays or an exception.
"""

import re

import numpy as np


def computed(*outcomes):
    return not any(isinstance(outcome, Exception) for outcome in outcomes)


def only_tensorflow_raises(pattern):
    return lambda call, ours, theirs: computed(ours) and not computed(theirs) and re.search(pattern, str(theirs))


def agree_as(dtype, wider):
    def applies(call, ours, theirs):
        is_wider = computed(ours, theirs) and theirs[0].dtype == wider and ours[0].shape == theirs[0].shape
        return is_wider and np.allclose(ours[0].astype(dtype), theirs[0].astype(dtype), atol=1e-7, equal_nan=True)

    return applies


def saturates(call, ours, theirs):
    x, dtype = call.args
    if "int" in dtype:
        limits = np.iinfo(dtype)
        x = np.array([min(max(int(each), limits.min), limits.max) for each in x.flat], dtype).reshape(x.shape)
    return computed(ours) and ours[0].dtype == dtype and np.array_equal(ours[0], x.astype(dtype))


DEPARTURES = [
    (
        "confusion_matrix gather_nd repeat scatter_nd searchsorted unravel_index tensor_scatter_nd_add "
        "tensor_scatter_nd_max tensor_scatter_nd_min tensor_scatter_nd_sub tensor_scatter_nd_update",
        "An empty result is no error",
        lambda call, ours, theirs: computed(ours) and not computed(theirs) and ours[0].size == 0,
    ),
    ("where", "`where` of a scalar gives no coordinates, in one row or none", only_tensorflow_raises("dimensions: 0")),
    (
        "gather",
        "An index that is out of range raises even if the result is empty",
        lambda call, ours, theirs: computed(theirs) and theirs[-1].size == 0 and "out of range" in str(ours),
    ),
    ("gelu leaky_relu", "`gelu` and `leaky_relu` of float64 use float64 constants", agree_as("float32", "float64")),
    ("saturate_cast", "`saturate_cast` is right for every pair of dtypes", saturates),
    (
        "band_part",
        "`band_part` takes a band that is wider than the matrix",
        only_tensorflow_raises("must be negative or less or equal"),
    ),
    (
        "moments",
        "`moments` over no axes keeps the shape",
        lambda call, ours, theirs: not call.args[1] and computed(ours) and ours[0].shape == call.args[0].shape,
    ),
    (
        "softmax_cross_entropy_with_logits",
        "`softmax_cross_entropy_with_logits` takes any negative `axis`",
        only_tensorflow_raises("Requires start <= limit"),
    ),
    (
        "add less maximum multiply",
        "A dense operand stretches along ragged rows only if its size there is known to be 1 when it is traced",
        lambda call, ours, theirs: "differ in the length of row" in str(ours),
    ),
    ("constant", "A Python complex number becomes complex64", agree_as("complex64", "complex128")),
]
