"""Where the pairs of a static table come from."""

from __future__ import annotations

import codecs
import contextlib
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _dtypes, errors, strings
from .._conversion import convert_to_tensor
from .._dtypes import DType, DTypeLike, as_dtype
from .._ops import creation
from .._ops.indexing import gather
from .._tensor import Tensor
from ..io import read_file


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except (errors.InvalidArgumentError, errors.FailedPreconditionError) as error:
        raise type(error)(f"'{path}': {error.message}") from None


def read_vocabulary(path: str) -> bytes:
    """A file's text as UTF-8, with a line feed between its lines and none at its end."""
    contents: bytes = read_file(path).numpy()
    if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with _naming(path):
            contents = strings.unicode_transcode(contents, "UTF-16", "UTF-8", "strict").numpy()
    text = contents.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip(b"\r\n")
    if b"\r" in text and b"\n" not in text:
        raise errors.InvalidArgumentError(f"'{path}': its lines end in carriage returns alone; save it with line feeds")
    return text


class Initializer:
    """Gives a table its pairs, when the table is made."""

    def __init__(self, key_dtype: DTypeLike, value_dtype: DTypeLike) -> None:
        self.key_dtype: DType = as_dtype(key_dtype)
        self.value_dtype: DType = as_dtype(value_dtype)

    def _pairs(self) -> tuple[Tensor, Tensor]:
        """The keys and the values, as vectors."""
        raise NotImplementedError

    def _naming_source(self) -> contextlib.AbstractContextManager[None]:
        """Makes the errors about the pairs say where those came from."""
        return contextlib.nullcontext()


class KeyValueTensorInitializer(Initializer):
    """The pairs of two vectors. A key may be repeated, but only with the same value."""

    def __init__(
        self,
        keys: Any,
        values: Any,
        key_dtype: DTypeLike | None = None,
        value_dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> None:
        self._keys, self._values = convert_to_tensor(keys, key_dtype), convert_to_tensor(values, value_dtype)
        super().__init__(self._keys.dtype, self._values.dtype)

    def _pairs(self) -> tuple[Tensor, Tensor]:
        return self._keys, self._values


class TextFileIndex:
    """What a key or a value can be besides a column, which is given by its number from 0."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer(Initializer):
    """A pair from each line of a file, or of its first `vocab_size` lines. Line numbers start at `value_index_offset`.

    The file is UTF-8, or UTF-16 with a byte-order mark, and may have CRLF, and blank lines at its end.
    """

    def __init__(
        self,
        filename: Any,
        key_dtype: DTypeLike,
        key_index: int,
        value_dtype: DTypeLike,
        value_index: int,
        vocab_size: Any = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        self._path = os.fsdecode(filename.numpy() if isinstance(filename, Tensor) else filename)
        if not self._path:
            raise ValueError("`filename` is empty")
        for role, index, dtype in ("key", key_index, self.key_dtype), ("value", value_index, self.value_dtype):
            if index < TextFileIndex.WHOLE_LINE:
                raise ValueError(f"`{role}_index` must be a column's number or a TextFileIndex, not {index}")
            if index == TextFileIndex.LINE_NUMBER and dtype is not _dtypes.int64:
                raise ValueError(f"line numbers need the `{role}_dtype` int64, not {dtype.name}")
        if vocab_size is not None and int(vocab_size) < 1:
            raise ValueError(f"`vocab_size` must be above 0, not {vocab_size}")
        if len(delimiter) != 1:
            raise ValueError(f"`delimiter` must be one character, not {delimiter!r}")
        self._key_index, self._value_index, self._delimiter = key_index, value_index, delimiter
        self._size, self._first_number = None if vocab_size is None else int(vocab_size), value_index_offset

    def _pairs(self) -> tuple[Tensor, Tensor]:
        text = read_vocabulary(self._path)
        with self._naming_source():
            lines = self._lines(text)
            keys = self._field(lines, self._key_index, self.key_dtype)
            return keys, self._field(lines, self._value_index, self.value_dtype)

    def _naming_source(self) -> contextlib.AbstractContextManager[None]:
        return _naming(self._path)

    def _lines(self, text: bytes) -> Tensor:
        lines: Tensor = strings.split(text, "\n")[: self._size]
        if not text or len(lines) < (self._size or 0):
            raise errors.InvalidArgumentError(
                f"it has {len(lines)} lines, but `vocab_size` is {self._size}" if text else "it is empty"
            )
        if (blanks := np.flatnonzero(np.asarray(strings.length(lines)) == 0)).size:
            raise errors.InvalidArgumentError(
                f"line {blanks[0] + 1} is blank; remove it, or give it a word to keep the later line numbers"
            )
        return lines

    def _field(self, lines: Tensor, index: int, dtype: DType) -> Tensor:
        if index == TextFileIndex.LINE_NUMBER:
            return creation.range(self._first_number, self._first_number + len(lines), dtype=dtype)
        if index != TextFileIndex.WHOLE_LINE:
            rows = strings.split(lines, self._delimiter)
            if (short := np.flatnonzero(np.asarray(rows.row_lengths()) <= index)).size:
                raise errors.InvalidArgumentError(
                    f"line {short[0] + 1} has no column {index}, with the `delimiter` {self._delimiter!r}"
                )
            lines = gather(rows.values, rows.row_starts() + index)
        return lines if dtype is _dtypes.string else strings.to_number(lines, dtype)
