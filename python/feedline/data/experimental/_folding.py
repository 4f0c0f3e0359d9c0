"""Transformations for `Dataset.apply` that carry a state or gather elements, and ways to read single elements."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..._tensor import Tensor
from .._base import integer
from .._dataset import Dataset
from .._iterator import Iterator
from .._optional import Optional
from .._windowing import Reducer, reduce_by_key
from ._transformations import Transformation


def scan(initial_state: Any, scan_func: Callable[[Any, Any], Any]) -> Transformation:
    """`Dataset.scan`."""
    return lambda dataset: dataset.scan(initial_state, scan_func)


def take_while(predicate: Callable[..., Any]) -> Transformation:
    """`Dataset.take_while`."""
    return lambda dataset: dataset.take_while(predicate)


def unique() -> Transformation:
    """`Dataset.unique`."""
    return lambda dataset: dataset.unique()


def group_by_window(
    key_func: Callable[..., Any],
    reduce_func: Callable[[Tensor, Dataset], Dataset],
    window_size: int | None = None,
    window_size_func: Callable[[Tensor], Any] | None = None,
) -> Transformation:
    """`Dataset.group_by_window`."""
    return lambda dataset: dataset.group_by_window(key_func, reduce_func, window_size, window_size_func)


def group_by_reducer(key_func: Callable[..., Any], reducer: Reducer, *, native: bool | None = None) -> Transformation:
    """Reduces the elements of each integer key to one. They are given by ascending key, once the input has ended."""
    return lambda dataset: reduce_by_key(dataset, key_func, reducer, native)


def pad_to_cardinality(cardinality: int, mask_key: str = "valid") -> Transformation:
    """Adds elements of zeros until there are `cardinality`. All are dicts; `mask_key` marks the original ones."""

    def pad(dataset: Dataset) -> Dataset:
        if not isinstance(dataset.element_spec, Mapping):
            raise ValueError(f"pad_to_cardinality needs elements that are dicts, not {dataset.element_spec}")
        masked = dataset.map(lambda element: {**element, mask_key: True})
        return masked._then("pad_to_cardinality", cardinality=integer(cardinality, "cardinality"))

    return pad


def get_single_element(dataset: Dataset) -> Any:
    """`dataset.get_single_element()`."""
    return dataset.get_single_element()


def get_next_as_optional(iterator: Iterator) -> Optional:
    """`iterator.get_next_as_optional()`."""
    return iterator.get_next_as_optional()
