"""Input pipelines, as in `tf.data`."""

from . import experimental
from ._base import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY, DatasetSpec
from ._dataset import Dataset
from ._iterator import Iterator, IteratorSpec, NumpyIterator
from ._options import Options, ThreadingOptions
from ._readers import TFRecordDataset
