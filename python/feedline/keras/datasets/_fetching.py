"""Finding a dataset's files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy.typing as npt

from .._arguments import warn
from ..utils._downloads import cache_folder, get_file, has_hash

Splits: TypeAlias = tuple[tuple[npt.NDArray[Any], npt.NDArray[Any]], tuple[npt.NDArray[Any], npt.NDArray[Any]]]
KERAS_SITE = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"


def fetched(name: str | os.PathLike[str], origin: str, file_hash: str | None, subfolder: str = "datasets") -> str:
    """Unlike Keras, it keeps a file that someone has put in the cache, even if that is not the published one."""
    path = os.path.join(cache_folder(subfolder), name)
    if not os.path.exists(path):
        return get_file(name, origin, file_hash=file_hash, cache_subdir=subfolder)
    if file_hash and not has_hash(path, file_hash):
        warn(f"'{path}' is used, although it differs from {origin}; delete it to download that")
    return path


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise MemoryError(f"cannot read '{path}': memory ran out, or the file is damaged") from error
    except Exception as error:  # Pickles and NumPy's headers fail in almost any way.
        raise ValueError(f"cannot read '{path}': {error}. Delete it to download it again") from error


def labelled(examples: npt.NDArray[Any], labels: npt.NDArray[Any]) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
    if len(examples) != len(labels):
        raise ValueError(f"it has {len(examples)} examples and {len(labels)} labels")
    return examples, labels
