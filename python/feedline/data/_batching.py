"""The methods of Dataset that join elements into batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _structure
from ._base import DatasetBase, check_parallel_calls, integer
from ._functions import trace_on_elements
from ._padding import padding_args

if TYPE_CHECKING:
    from ._dataset import Dataset


class Batching(DatasetBase):
    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Stacks runs of `batch_size` elements, which must have equal shapes within a batch."""
        check_parallel_calls(num_parallel_calls)
        _structure.require_dense(self._element_spec, "batch")
        return self._then("batch", batch_size=integer(batch_size, "batch_size"), drop_remainder=bool(drop_remainder))

    def padded_batch(
        self,
        batch_size: int,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Like `batch`, but pads each axis at its end: to `padded_shapes`, or where that has None, to the longest."""
        _structure.require_dense(self._element_spec, "padded_batch")
        padding = padding_args(self._element_spec, padded_shapes, padding_values)
        return self._then(
            "padded_batch", batch_size=integer(batch_size, "batch_size"), drop_remainder=bool(drop_remainder), **padding
        )

    def bucket_by_sequence_length(
        self,
        element_length_func: Callable[..., Any],
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Any = None,
        padding_values: Any = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Padded batches of elements of similar length. A length equal to a boundary goes to the bucket above it."""
        _structure.require_dense(self._element_spec, "bucket_by_sequence_length")
        return self._then(
            "bucket_by_sequence_length",
            element_length_func=trace_on_elements(element_length_func, self._element_spec),
            bucket_boundaries=[integer(boundary, "bucket_boundaries") for boundary in bucket_boundaries],
            bucket_batch_sizes=[integer(size, "bucket_batch_sizes") for size in bucket_batch_sizes],
            pad_to_bucket_boundary=bool(pad_to_bucket_boundary),
            no_padding=bool(no_padding),
            drop_remainder=bool(drop_remainder),
            **padding_args(self._element_spec, padded_shapes, padding_values),
        )

    def unbatch(self, name: str | None = None) -> Dataset:
        """The rows of each element, all of whose tensors must have as many."""
        _structure.require_dense(self._element_spec, "unbatch")
        return self._then("unbatch")

    def rebatch(self, batch_size: Any, drop_remainder: bool = False, name: str | None = None) -> Dataset:
        """Deals the rows of the elements into batches of `batch_size`, or of each size in a list in turn."""
        return self._then(
            "rebatch",
            batch_sizes=[integer(size, "batch_size") for size in np.ravel(batch_size)],
            drop_remainder=bool(drop_remainder),
        )
