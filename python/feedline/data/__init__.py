"""Input pipelines, as in `tf.data`."""

from . import experimental
from ._dataset import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY, Dataset
from ._iterator import Iterator, NumpyIterator
from ._options import Options, ThreadingOptions
from ._readers import TFRecordDataset
