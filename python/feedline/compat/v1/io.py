"""`tf.io`, with TensorFlow 1's names and arguments."""

from .._mirror import mirror
from ._signatures import with_old_signature
from .python_io import TFRecordCompressionType, tf_record_iterator

__all__ = ["TFRecordCompressionType", "tf_record_iterator"]

mirror(__name__, "feedline.io", with_old_signature)
