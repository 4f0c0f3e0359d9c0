"""Local files and folders, with TensorFlow's function names and errors."""

from __future__ import annotations

import contextlib
import os
import re
import stat as _stat
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

from .. import errors

__all__ = [
    "GFile",
    "copy",
    "exists",
    "glob",
    "isdir",
    "join",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "stat",
    "walk",
]

_Path = str | bytes | os.PathLike[str]

_ERRORS: dict[type[OSError], type[errors.OpError]] = {
    FileNotFoundError: errors.NotFoundError,
    FileExistsError: errors.AlreadyExistsError,
    PermissionError: errors.PermissionDeniedError,
    IsADirectoryError: errors.FailedPreconditionError,
    NotADirectoryError: errors.FailedPreconditionError,
}


@contextlib.contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _ERRORS.get(type(error), errors.UnknownError)(str(error)) from error


def _local(path: _Path) -> str:
    text = os.fsdecode(path).removeprefix("file://")
    if re.match(r"\w+://", text):
        raise errors.UnimplementedError(f"'{text}' is not a local path; copy or mount its files first")
    return text


def _vacant(path: _Path, overwrite: bool) -> str:
    if not overwrite and exists(path):
        raise errors.AlreadyExistsError(f"'{_local(path)}' exists; pass overwrite=True to replace it")
    return _local(path)


class GFile:
    """An open file. Text is UTF-8, and its line ends are left as they are."""

    def __init__(self, name: _Path, mode: str = "r") -> None:
        self.name, self.mode = _local(name), mode
        with _translating_errors():
            self._file = open(self.name, mode.replace("t", "").replace("b", "") + "b")  # noqa: SIM115

    def _decoded(self, data: bytes) -> Any:
        return data if "b" in self.mode else data.decode()

    @_translating_errors()
    def read(self, n: int = -1) -> Any:
        """At most `n` bytes, or all that are left."""
        return self._decoded(self._file.read(n))

    @_translating_errors()
    def readline(self) -> Any:
        return self._decoded(self._file.readline())

    def readlines(self) -> list[Any]:
        return list(self)

    @_translating_errors()
    def write(self, file_content: str | bytes) -> int:
        """Takes text or bytes, in either mode."""
        return self._file.write(file_content.encode() if isinstance(file_content, str) else file_content)

    @_translating_errors()
    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return self._file.seekable()

    def tell(self) -> int:
        return self._file.tell()

    def size(self) -> int:
        self.flush()
        return os.fstat(self._file.fileno()).st_size

    @_translating_errors()
    def flush(self) -> None:
        self._file.flush()

    @_translating_errors()
    def close(self) -> None:
        self._file.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def exists(path: _Path) -> bool:
    """Whether there is a file or a folder at `path`."""
    return os.path.exists(_local(path))


def isdir(path: _Path) -> bool:
    """Whether there is a folder at `path`."""
    return os.path.isdir(_local(path))


@_translating_errors()
def stat(path: _Path) -> FileStatistics:
    """A file's `length`, `mtime_nsec` and `is_directory`."""
    found = os.stat(_local(path))
    return FileStatistics(found.st_size, found.st_mtime_ns, _stat.S_ISDIR(found.st_mode))


def join(path: _Path, *paths: _Path) -> str:
    """As `os.path.join`."""
    return os.path.join(os.fsdecode(path), *map(os.fsdecode, paths))


def glob(pattern: _Path | Iterable[_Path]) -> list[str]:
    """The sorted matches of a pattern, or of several in turn. `*` stays within a folder, and matches hidden files."""
    from glob import glob as matches

    patterns = [pattern] if isinstance(pattern, str | bytes | os.PathLike) else pattern
    return [path for each in patterns for path in sorted(matches(_local(each), include_hidden=True))]


@_translating_errors()
def listdir(path: _Path) -> list[str]:
    """The names in a folder, sorted."""
    return sorted(os.listdir(_local(path)))


def walk(
    top: _Path, topdown: bool = True, onerror: Callable[[OSError], object] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, following links."""
    return os.walk(_local(top), topdown, onerror, followlinks=True)


@_translating_errors()
def mkdir(path: _Path) -> None:
    """Makes a folder in an existing one, unless it is there."""
    if not isdir(path):
        os.mkdir(_local(path))


@_translating_errors()
def makedirs(path: _Path) -> None:
    """Makes a folder and those above it, unless they are there."""
    os.makedirs(_local(path) or os.curdir, exist_ok=True)


@_translating_errors()
def copy(src: _Path, dst: _Path, overwrite: bool = False) -> None:
    """Copies a file."""
    import shutil

    shutil.copyfile(_local(src), _vacant(dst, overwrite))


@_translating_errors()
def rename(src: _Path, dst: _Path, overwrite: bool = False) -> None:
    """Moves a file or a folder."""
    os.replace(_local(src), _vacant(dst, overwrite))


@_translating_errors()
def remove(path: _Path) -> None:
    """Deletes a file."""
    os.remove(_local(path))


@_translating_errors()
def rmtree(path: _Path) -> None:
    """Deletes a folder with all that is in it, or a file."""
    import shutil

    (shutil.rmtree if isdir(path) else os.remove)(_local(path))
