"""Functions that make a dataset."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ... import _dtypes
from ..._dtypes import DTypeLike
from .._dataset import Dataset
from .._sources import listed


def Counter(start: Any = 0, step: Any = 1, dtype: DTypeLike = _dtypes.int64) -> Dataset:
    """`Dataset.counter`."""
    return Dataset.counter(start, step, dtype)


def from_list(elements: Iterable[Any], name: str | None = None) -> Dataset:
    """The given elements. They need one structure and the same dtypes; shapes may differ."""
    if not (elements := list(elements)):
        raise ValueError("`elements` cannot be empty; for an empty dataset use Dataset.range(0)")
    return listed(elements)
