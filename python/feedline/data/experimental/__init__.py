"""The older home of some names of `tf.data`. Most are transformations, for `Dataset.apply`."""

from .._base import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY
from .._options import AutotuneOptions
from ._sources import Counter, from_list
from ._transformations import (
    bucket_by_sequence_length,
    cardinality,
    enumerate_dataset,
    map_and_batch,
    parallel_interleave,
    shuffle_and_repeat,
)
