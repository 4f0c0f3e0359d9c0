"""Where feedline differs from TensorFlow on purpose.

Each departure has the functions, the words in which docs/migrating.md gives it, and a test of whether it explains a
difference. That is given the Draw and both outcomes, each a list of arrays or an exception.
"""

import re

import numpy as np


def computed(*outcomes):
    return not any(isinstance(outcome, Exception) for outcome in outcomes)


def only_tensorflow_raises(pattern):
    return lambda draw, ours, theirs: computed(ours) and not computed(theirs) and re.search(pattern, str(theirs))


def agree_as(dtype, wider):
    def applies(draw, ours, theirs):
        is_wider = computed(ours, theirs) and theirs[0].dtype == wider and ours[0].shape == theirs[0].shape
        return is_wider and np.allclose(ours[0].astype(dtype), theirs[0].astype(dtype), atol=1e-7, equal_nan=True)

    return applies


DEPARTURES = [
    (
        "gather_nd repeat scatter_nd searchsorted unravel_index tensor_scatter_nd_add tensor_scatter_nd_max "
        "tensor_scatter_nd_min tensor_scatter_nd_sub tensor_scatter_nd_update",
        "The scatters, `gather_nd`, `repeat`, `searchsorted` and `unravel_index` can give an empty result",
        lambda draw, ours, theirs: computed(ours) and not computed(theirs) and ours[0].size == 0,
    ),
    ("where", "`where` of a scalar gives no coordinates, in one row or none", only_tensorflow_raises("dimensions: 0")),
    (
        "gather",
        "An index that is out of range raises even if the result is empty",
        lambda draw, ours, theirs: computed(theirs) and draw.x.size == 0 and "out of range" in str(ours),
    ),
    ("gelu leaky_relu", "`gelu` and `leaky_relu` of float64 use float64 constants", agree_as("float32", "float64")),
    ("constant", "A Python complex number becomes complex64", agree_as("complex64", "complex128")),
]
