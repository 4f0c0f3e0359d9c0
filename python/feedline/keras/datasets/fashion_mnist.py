"""Fashion-MNIST's pictures of clothes, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research."""

import gzip as _gzip
import typing as _typing

import numpy as _np

from . import _fetching

__all__ = ["load_data"]


def _fetched(name: str) -> str:
    return _fetching.fetched(name, _fetching.KERAS_SITE + name, None, "datasets/fashion-mnist")


def _read(path: str, row_shape: tuple[int, ...]) -> _typing.Any:
    with _fetching.reading(path), _gzip.open(path) as file:
        count = int.from_bytes(file.read(4 * (2 + len(row_shape)))[4:8])
        return _np.frombuffer(file.read(), _np.uint8).reshape(count, *row_shape).copy()


def _split(name: str) -> tuple[_typing.Any, _typing.Any]:
    images = _read(_fetched(f"{name}-images-idx3-ubyte.gz"), (28, 28))
    labels = _read(path := _fetched(f"{name}-labels-idx1-ubyte.gz"), ())
    with _fetching.reading(path):
        return _fetching.labelled(images, labels)


def load_data() -> _fetching.Splits:
    """`(x_train, y_train), (x_test, y_test)`: uint8 images of 28 x 28, and their classes, from 0 to 9."""
    return _split("train"), _split("t10k")
