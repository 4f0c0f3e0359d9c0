"""Functions that make a dataset."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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


class RandomDataset(Dataset):
    """`Dataset.random`."""

    def __init__(
        self, seed: int | None = None, rerandomize_each_iteration: bool | None = None, name: str | None = None
    ) -> None:
        self._become(Dataset.random(seed, rerandomize_each_iteration))


def choose_from_datasets(
    datasets: Sequence[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = False
) -> Dataset:
    """`Dataset.choose_from_datasets`, but by default it goes on after a dataset has ended."""
    return Dataset.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def sample_from_datasets(
    datasets: Sequence[Dataset], weights: Any = None, seed: int | None = None, stop_on_empty_dataset: bool = False
) -> Dataset:
    """`Dataset.sample_from_datasets`."""
    return Dataset.sample_from_datasets(datasets, weights, seed, stop_on_empty_dataset)
