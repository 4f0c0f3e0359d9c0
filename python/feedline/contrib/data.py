"""The first home of `tf.data.experimental`, with the transformations that did not move there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..compat._mirror import mirror
from ..data import Dataset, TFRecordDataset

__all__ = [
    "Dataset",
    "TFRecordDataset",
    "batch_and_drop_remainder",
    "padded_batch_and_drop_remainder",
]

_Transformation = Callable[[Dataset], Dataset]


def batch_and_drop_remainder(batch_size: int) -> _Transformation:
    """For `apply`: `batch` with `drop_remainder=True`."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(batch_size: int, padded_shapes: Any, padding_values: Any = None) -> _Transformation:
    """For `apply`: `padded_batch` with `drop_remainder=True`."""
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, drop_remainder=True)


mirror(__name__, "feedline.data.experimental")
