"""`tf.io.gfile`, under TensorFlow 1's names."""

from __future__ import annotations

from collections.abc import Iterator

from ..._namespaces import complete_all
from ...io import gfile as _gfile
from ...io.gfile import GFile, _Path

__all__ = [
    "Copy",
    "DeleteRecursively",
    "Exists",
    "FastGFile",
    "GFile",
    "Glob",
    "IsDirectory",
    "ListDirectory",
    "MakeDirs",
    "MkDir",
    "Open",
    "Remove",
    "Rename",
    "Stat",
    "Walk",
]

FastGFile = Open = GFile
Copy, Rename, Remove, DeleteRecursively = _gfile.copy, _gfile.rename, _gfile.remove, _gfile.rmtree
Exists, IsDirectory, Stat = _gfile.exists, _gfile.isdir, _gfile.stat
Glob, ListDirectory, MakeDirs, MkDir = _gfile.glob, _gfile.listdir, _gfile.makedirs, _gfile.mkdir


def Walk(top: _Path, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`."""
    return _gfile.walk(top, in_order)


complete_all(__name__)
