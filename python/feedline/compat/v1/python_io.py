"""Reading and writing TFRecord files from Python."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..._namespaces import complete_all
from ..._record_writer import TFRecordOptions, TFRecordWriter
from ...data import TFRecordDataset

__all__ = ["TFRecordCompressionType", "TFRecordOptions", "TFRecordWriter", "tf_record_iterator"]


class TFRecordCompressionType:
    """The values of `compression_type`."""

    NONE, ZLIB, GZIP = "", "ZLIB", "GZIP"


def tf_record_iterator(path: str | os.PathLike[str], options: TFRecordOptions | str | None = None) -> Iterator[bytes]:
    """The records of one file."""
    compression = options.compression_type if isinstance(options, TFRecordOptions) else options
    return TFRecordDataset(path, compression).as_numpy_iterator()


complete_all(__name__)
