"""The subword encoder, on the ops `subword_encode`, `subword_decode` and `learn_subwords`."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from .. import _core, _dtypes
from .._conversion import convert_to_tensor
from .._ops.elementwise import cast
from .._ragged.tensor import RaggedTensor
from .._shapes import TensorSpec
from .._tensor import Tensor, TracedTensor
from .._tracing import Trace, apply, apply_many, run_now
from ._text_encoders import TextEncoder, as_text, is_mixed

_OTHER_IDS = 257  # Padding, and the bytes.


def _strings(texts: str | bytes | Iterable[str | bytes]) -> Tensor:
    array = np.array(texts if isinstance(texts, str | bytes) else list(texts), object)
    return _core.tensor_from_array(array, _dtypes.string._code, False)


def _unquoted(body: str) -> list[str]:
    return body[1:-2].split("'\n'") if body else []


def _first_characters(texts: Iterable[str], count: int) -> Iterator[str]:
    for text in texts:
        yield text[:count]
        if (count := count - len(text)) <= 0:
            return


class SubwordTextEncoder(TextEncoder):
    """Encodes any text, by the longest of `vocab_list` that fit and else by bytes. A final "_" stands for a space."""

    _suffix, _header = ".subwords", "### SubwordTextEncoder"

    def __init__(self, vocab_list: Iterable[str | bytes] | None = None) -> None:
        self._subwords = [as_text(subword) for subword in (() if vocab_list is None else vocab_list) if subword]
        self._vocabulary = _strings(self._subwords)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._subwords,)

    @property
    def subwords(self) -> list[str]:
        """A copy of the vocabulary, in the order of the ids from 1 on."""
        return list(self._subwords)

    @property
    def vocab_size(self) -> int:
        return len(self._subwords) + _OTHER_IDS

    @functools.cached_property
    def _encoding(self) -> _core.Handle:
        """Kept, since each use of the op indexes the vocabulary anew."""
        trace = Trace()
        text = trace.input(TensorSpec(None, _dtypes.string))
        outputs = trace.record("subword_encode", [text], {"subwords": self._vocabulary}, None)
        return _core.builder_finish(trace.builder, outputs)

    def encode(self, s: Any) -> Any:
        """A list of ints for a str or bytes. For a tensor, int64 ids: ragged rows, unless it is a scalar."""
        if isinstance(s, str | bytes):
            return _core.function_run(self._encoding, [_strings(s)])[0].numpy().tolist()
        if isinstance(s, RaggedTensor):
            return s.with_values(self.encode(s.values))
        texts = convert_to_tensor(s, _dtypes.string)
        if texts.ndim is None:
            raise ValueError("`s` needs a known rank: give it one with `set_shape` or `tf.ensure_shape`")
        if texts.ndim > 1:
            return self.encode(RaggedTensor._from_dense(texts))
        if isinstance(texts, TracedTensor):
            ids, row_splits = apply_many("subword_encode", texts, subwords=self._vocabulary)
        else:
            ids, row_splits = _core.function_run(self._encoding, [texts])
        return RaggedTensor(ids, row_splits) if texts.ndim else ids

    def decode(self, ids: Any) -> Any:
        """A str for a list of ids. For traced ids or several rows of them, a tensor with a string for each row."""
        if isinstance(ids, RaggedTensor):
            return ids.with_values(self.decode(ids.values)) if ids.ragged_rank > 1 else self.decode(ids.to_tensor())
        numbers = convert_to_tensor(ids, dtype_hint=_dtypes.int64)
        if not numbers.dtype.is_integer:
            raise TypeError(f"ids must be integers, not {numbers.dtype.name}")
        texts = apply("subword_decode", cast(numbers, _dtypes.int64), subwords=self._vocabulary)
        return texts if isinstance(texts, TracedTensor) or texts.ndim else as_text(texts.numpy())

    def save_to_file(self, filename_prefix: str | os.PathLike[str]) -> None:
        """Writes PREFIX.subwords."""
        body = "".join(f"'{subword}'\n" for subword in self._subwords)
        if _unquoted(body) != self._subwords:
            raise ValueError("the format cannot hold a subword in which a newline stands between single quotes")
        self._save(filename_prefix, body.split("\n")[:-1])

    @classmethod
    def load_from_file(cls, filename_prefix: str | os.PathLike[str]) -> Self:
        """Reads PREFIX.subwords. Each subword stands in single quotes, over several lines if it has newlines."""
        with cls._loading(filename_prefix) as (lines, _):
            body = "".join(f"{line}\n" for line in lines)
            if body and not (body.startswith("'") and body.endswith("'\n")):
                raise ValueError("its subwords must stand in single quotes")
            return cls(_unquoted(body))

    @classmethod
    def build_from_corpus(
        cls,
        corpus_generator: Iterable[str | bytes],
        target_vocab_size: int,
        max_subword_length: int = 20,
        max_corpus_chars: int | None = None,
        reserved_tokens: Iterable[str] | None = None,
    ) -> Self:
        """An encoder with about `target_vocab_size` ids. `reserved_tokens`, such as "<EOS>", get the first ones."""
        reserved = [as_text(token) for token in reserved_tokens or ()]
        if wrong := [token for token in reserved if token.endswith("_") or not is_mixed(token)]:
            raise ValueError(f"the reserved {wrong[0]!r} must mix word characters with others, and not end in '_'")
        texts: Iterable[str] = map(as_text, corpus_generator)
        corpus = _strings(_first_characters(texts, max_corpus_chars) if max_corpus_chars else texts)
        sizes = {"target_vocab_size": target_vocab_size, "max_subword_length": max_subword_length}
        (subwords,) = run_now("learn_subwords", [corpus, _strings(reserved)], sizes)
        return cls(subwords.numpy())
