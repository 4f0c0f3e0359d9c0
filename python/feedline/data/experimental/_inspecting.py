"""Functions that take a dataset apart, or look into it."""

from __future__ import annotations

import operator
from typing import Any

from ..._tensor import Tensor
from ..._tracing import apply, recording_into
from ...errors import OutOfRangeError, UnimplementedError
from .._base import DatasetSpec, _component
from .._dataset import Dataset


def cardinality(dataset: Dataset) -> Tensor:
    """`dataset.cardinality()`."""
    return dataset.cardinality()


def get_structure(dataset_or_iterator: Any) -> Any:
    """Its `element_spec`."""
    if not hasattr(dataset_or_iterator, "element_spec"):
        raise TypeError(f"a dataset or an iterator is needed here, not {dataset_or_iterator!r:.100}")
    return dataset_or_iterator.element_spec


def to_variant(dataset: Dataset) -> Tensor:
    """The dataset as a scalar tensor, for `from_variant`."""
    tensor = _component(dataset)
    tensor._kept = dataset._kept
    return tensor


def from_variant(variant: Tensor, structure: Any) -> Dataset:
    """The dataset that `to_variant` was given. `structure` is its `element_spec`."""
    spec = DatasetSpec(structure)
    spec._kept = getattr(variant, "_kept", None)
    return spec._from_components(variant)


def at(dataset: Dataset, index: int) -> Any:
    """The element at `index`, found by reading up to it. Refuses a dataset that is random anew in each pass."""
    index = operator.index(index)
    with recording_into(None):
        if apply("dataset_varies", _component(dataset)):
            raise UnimplementedError(
                "this dataset is random anew in each pass, so an index names no one element; "
                "shuffle with reshuffle_each_iteration=False"
            )
    if index >= 0:
        for element in dataset.skip(index).take(1):
            return element
    raise OutOfRangeError(f"the dataset has no element at index {index}")
