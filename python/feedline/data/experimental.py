"""The older home of some names of `tf.data`."""

from ._base import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY
from ._options import AutotuneOptions

__all__ = ["AUTOTUNE", "INFINITE_CARDINALITY", "UNKNOWN_CARDINALITY", "AutotuneOptions"]
