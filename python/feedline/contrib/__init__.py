"""What input pipelines used of TensorFlow 1's `tf.contrib`."""

from .. import _namespaces
from . import data

_namespaces.complete_all(__name__)
