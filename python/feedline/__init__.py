"""feedline feeds and drives model training, under the names of TensorFlow's `tf.data` and Keras's `fit`."""

from . import _core, errors, nest
from ._conversion import constant, convert_to_tensor, is_tensor
from ._dtypes import (
    DType,
    as_dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._dtypes import bool_ as bool
from ._shapes import TensorShape, TensorSpec
from ._tensor import Tensor

__version__ = _core.version
half, double = float16, float64
newaxis = None
