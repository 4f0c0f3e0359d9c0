"""Weights in .weights.h5 and .safetensors files, and how any model file is opened and replaced."""

from __future__ import annotations

import collections
import contextlib
import io
import os
from collections.abc import Iterator
from typing import IO, Any

from ... import _core, _safetensors
from ..._porting.edges import NO_CHECKPOINTS, other_model_file
from ..._remote import is_remote
from ...io import gfile
from .._arguments import warn
from .._layer import Layer
from . import hdf5, stored_state


def as_text(path: str | os.PathLike[str]) -> str:
    return os.fsdecode(path).removeprefix("file://")


def check_target(path: str, overwrite: bool) -> None:
    if not overwrite and gfile.exists(path):
        raise FileExistsError(f"'{path}' exists, and `overwrite` is False")


def replace(path: str, data: bytes) -> None:
    """Whole or not at all."""
    _core.file_replace(os.fsencode(path), data)


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot load '{path}': {error}") from error
    except NotImplementedError as error:
        raise NotImplementedError(f"cannot load '{path}': {error}") from error


def open_seekable(path: str) -> IO[bytes]:
    if not is_remote(path):
        return open(path, "rb")
    with gfile.GFile(path, "rb") as file:
        return io.BytesIO(file.read())


def require_built(model: Layer, action: str) -> None:
    if not model.built and not model.weights:
        raise ValueError(f"'{model.name}' is not built, so it has no weights to {action}: call it once, or call build")


class _Safetensors:
    def __init__(self, path: str) -> None:
        self._folders: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        for name, tensor in _safetensors.load(path)[0].items():
            folder, _, key = name.rpartition("/")
            self._folders[folder][key] = tensor

    def entries(self, folder: str) -> dict[str, Any]:
        return self._folders[folder]

    def names(self, folder: str) -> list[str]:
        inside = (path.removeprefix(f"{folder}/") for path in self._folders if path.startswith(f"{folder}/"))
        return sorted({path.partition("/")[0] for path in inside})


def save(model: Layer, path: str) -> None:
    if not path.endswith((".weights.h5", ".safetensors")):
        raise ValueError(f"the name of a file of weights must end in .weights.h5 or .safetensors, unlike '{path}'")
    require_built(model, "save")
    folders = stored_state.collect(model)
    if path.endswith(".h5"):
        replace(path, hdf5.encode(folders))
    else:
        _safetensors.save(path, {f"{at}/{key}": x for at, arrays in folders.items() for key, x in arrays.items()})


def _warn_of_another_order(model: Layer, source: hdf5.Reader) -> None:
    """As when a layer's own `compute_mask` has added ops to Keras's model, or the outputs are listed otherwise."""
    weighted = [(path, each) for path, each in stored_state.owners(model) if isinstance(each, Layer) and each.weights]
    ours = [layer.name for _, layer in weighted[1:]]
    stored = [source.owner_name(f"{path}/vars") or "" for path, _ in weighted[1:]]
    if ours != stored and sorted(ours) == sorted(stored):
        taker, giver = next(pair for pair in zip(ours, stored, strict=True) if pair[0] != pair[1])
        warn(
            f"weights go by the order of layers, so '{taker}' takes those that were saved from '{giver}'; "
            "load_model on a .keras file keeps each with its layer"
        )


def load(model: Layer, path: str, skip_mismatch: bool) -> None:
    with naming(path):
        if path.endswith(".safetensors"):
            stored_state.restore(model, _Safetensors(path), skip_mismatch)
        elif path.endswith(".weights.h5"):
            with open_seekable(path) as file, hdf5.Reader(file) as source:
                _warn_of_another_order(model, source)
                stored_state.restore(model, source, skip_mismatch)
        else:
            reason = other_model_file(path) if path.endswith((".h5", ".hdf5")) else NO_CHECKPOINTS
            raise ValueError(f"weights come from a .weights.h5, .safetensors or .keras file: {reason}")
