"""Writing TFRecord files and parsing Examples."""

from .._listing import matching_files
from .._parsing import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    VarLenFeature,
    parse_example,
    parse_single_example,
)
from .._record_writer import TFRecordOptions, TFRecordWriter
from . import gfile

__all__ = [
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "RaggedFeature",
    "TFRecordOptions",
    "TFRecordWriter",
    "VarLenFeature",
    "gfile",
    "matching_files",
    "parse_example",
    "parse_single_example",
]
