"""The files that text encoders are saved in, and the simple encoders, which take only Python's strings."""

from __future__ import annotations

import abc
import contextlib
import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np

from ..io import gfile
from ._folders import blaming, read_text

_METADATA = "### Metadata: "
_BYTE_IDS = 256


def as_text(value: str | bytes) -> str:
    if not isinstance(value, str | bytes):
        raise TypeError(f"a str or bytes is needed, not {value!r:.100}")
    return value if isinstance(value, str) else value.decode()


def is_mixed(token: str) -> bool:
    """Whether it has both word characters and others."""
    return bool(re.search(r"\w", token) and re.search(r"\W", token))


class _Saved:
    """Saved as a line that names the class, a line of JSON, and any number of further lines."""

    _suffix: ClassVar[str]
    _header: ClassVar[str]

    def _save(self, prefix: str | os.PathLike[str], lines: list[str], **metadata: Any) -> None:
        if broken := [line for line in lines if "\n" in line]:
            raise ValueError(f"{broken[0]!r} cannot be saved, since the file has one token a line")
        lines = [self._header, _METADATA + json.dumps(metadata, sort_keys=True), *lines]
        with gfile.GFile(os.fspath(prefix) + self._suffix, "wb") as file:
            file.write("".join(f"{line}\n" for line in lines).encode())

    @classmethod
    @contextlib.contextmanager
    def _loading(cls, prefix: str | os.PathLike[str]) -> Iterator[tuple[list[str], dict[str, Any]]]:
        """Gives the lines and the metadata, and blames the file for what is wrong with them."""
        text = read_text(path := os.fspath(prefix) + cls._suffix)
        with blaming(path):
            if not (start := re.match(f"{cls._header}(\r?\n){_METADATA}", text)):
                raise ValueError(f"it does not start with {cls._header!r} and a line of metadata")
            metadata, *lines, rest = text[start.end() :].split(start[1])
            if rest:
                raise ValueError("its last line is cut")
            yield lines, dict(json.loads(metadata))


class TextEncoder(_Saved, abc.ABC):
    """Turns text into ids and back. 0 is never an id: it pads the end of a list of them."""

    @abc.abstractmethod
    def encode(self, s: Any) -> Any:
        """The ids of a text, as a list."""

    @abc.abstractmethod
    def decode(self, ids: Any) -> Any:
        """The text of a list of ids, which may end in padding."""

    @property
    @abc.abstractmethod
    def vocab_size(self) -> int:
        """One more than the last id."""

    @abc.abstractmethod
    def save_to_file(self, filename_prefix: str | os.PathLike[str]) -> None:
        """Writes TensorFlow Datasets' file for it, whose name is the prefix and a suffix for the class."""

    @classmethod
    @abc.abstractmethod
    def load_from_file(cls, filename_prefix: str | os.PathLike[str]) -> Self:
        """The encoder that `save_to_file` wrote under that prefix."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} vocab_size={self.vocab_size}>"

    def _indices(self, ids: Any) -> list[int]:
        """The ids without their padding, counted from 0."""
        unpadded: list[int] = np.trim_zeros(np.asarray(ids, np.int64), "b").tolist()
        if wrong := [each for each in unpadded if not 0 < each < self.vocab_size]:
            raise ValueError(f"{wrong[0]} is no id: they go from 1 to {self.vocab_size - 1}")
        return [each - 1 for each in unpadded]


class _Reserved:
    """Tokens that text is cut around before anything else. Where several start together, the longest wins."""

    def __init__(self, tokens: Iterable[str | bytes] | None) -> None:
        listed = [as_text(token) for token in tokens or ()]
        self.numbers = {token: number for number, token in enumerate(listed)}
        if len(self.numbers) < len(listed):
            raise ValueError(f"the token {max(listed, key=listed.count)!r} is listed twice")
        self._pattern = re.compile(f"({'|'.join(map(re.escape, sorted(listed, key=len, reverse=True)))})")

    def split(self, text: str) -> list[str]:
        return self._pattern.split(text) if self.numbers else [text]


class Tokenizer(_Saved):
    """Cuts text into runs of word characters and, unless `alphanum_only`, runs of others."""

    _suffix, _header = ".tokenizer", "### Tokenizer"

    def __init__(self, alphanum_only: bool = True, reserved_tokens: Iterable[str] | None = None) -> None:
        self._reserved = _Reserved(reserved_tokens)
        self.alphanum_only, self.reserved_tokens = alphanum_only, set(self._reserved.numbers)

    def tokenize(self, s: str | bytes) -> list[str]:
        """The tokens of a text. A reserved token is never cut."""
        runs = re.compile(r"\w+" if self.alphanum_only else r"\w+|\W+").findall
        parts = self._reserved.split(as_text(s))
        return [token for part in parts for token in ([part] if part in self.reserved_tokens else runs(part))]

    def join(self, tokens: Iterable[str]) -> str:
        """One text, with spaces between the tokens if `alphanum_only`."""
        return (" " if self.alphanum_only else "").join(tokens)

    def save_to_file(self, filename_prefix: str | os.PathLike[str]) -> None:
        """Writes PREFIX.tokenizer."""
        self._save(filename_prefix, [], alphanum_only=self.alphanum_only, reserved_tokens=sorted(self.reserved_tokens))

    @classmethod
    def load_from_file(cls, filename_prefix: str | os.PathLike[str]) -> Self:
        """Reads PREFIX.tokenizer."""
        with cls._loading(filename_prefix) as (_, options):
            return cls(**options)


class ByteTextEncoder(TextEncoder):
    """An id for each of `additional_tokens`, and then one for each byte."""

    _suffix, _header = ".bytes", "### ByteTextEncoder"

    def __init__(self, additional_tokens: Iterable[str] | None = None) -> None:
        self._reserved = _Reserved(additional_tokens)
        self.additional_tokens = list(self._reserved.numbers)

    @property
    def vocab_size(self) -> int:
        return 1 + len(self.additional_tokens) + _BYTE_IDS

    def encode(self, s: str | bytes) -> list[int]:
        numbers = self._reserved.numbers
        if isinstance(s, bytes) and not numbers:  # These need not be UTF-8.
            return [byte + 1 for byte in s]
        ids: list[int] = []
        for part in self._reserved.split(as_text(s)):
            ids += [numbers[part] + 1] if part in numbers else [len(numbers) + byte + 1 for byte in part.encode()]
        return ids

    def decode(self, ids: Any) -> str:
        tokens = self.additional_tokens
        return "".join(
            "".join(tokens[index] for index in run)
            if are_tokens
            else bytes(index - len(tokens) for index in run).decode(errors="replace")
            for are_tokens, run in itertools.groupby(self._indices(ids), lambda index: index < len(tokens))
        )

    def save_to_file(self, filename_prefix: str | os.PathLike[str]) -> None:
        self._save(filename_prefix, self.additional_tokens)

    @classmethod
    def load_from_file(cls, filename_prefix: str | os.PathLike[str]) -> Self:
        with cls._loading(filename_prefix) as (tokens, _):
            return cls(tokens)


class TokenTextEncoder(TextEncoder):
    """An id for each token of `vocab_list`, and then `oov_buckets` that all other tokens are hashed to."""

    _suffix, _header = ".tokens", "### TokenTextEncoder"

    def __init__(
        self,
        vocab_list: Iterable[str | bytes],
        oov_buckets: int = 1,
        oov_token: str = "UNK",
        lowercase: bool = False,
        tokenizer: Any = None,
        strip_vocab: bool = True,
        decode_token_separator: str = " ",
    ) -> None:
        tokens = (as_text(token).strip() if strip_vocab else as_text(token) for token in vocab_list)
        self.tokens = [token.lower() if lowercase else token for token in tokens]
        self.oov_token, self.lowercase = as_text(oov_token), lowercase
        self._ids = {token: number for number, token in enumerate(self.tokens, 1)}
        self._buckets, self._separator, self._has_tokenizer = oov_buckets, decode_token_separator, bool(tokenizer)
        self.tokenizer = tokenizer or Tokenizer(reserved_tokens=filter(is_mixed, self._ids))

    @property
    def vocab_size(self) -> int:
        return 1 + len(self.tokens) + self._buckets

    def _bucket_id(self, token: str) -> int:
        if self._buckets < 1:
            raise ValueError(f"{token!r} is not in the vocabulary, and `oov_buckets` is {self._buckets}")
        digest = hashlib.md5(token.encode(), usedforsecurity=False).digest()
        return 1 + len(self.tokens) + int.from_bytes(digest) % self._buckets

    def encode(self, s: str | bytes) -> list[int]:
        tokens = self.tokenizer.tokenize(as_text(s).lower() if self.lowercase else as_text(s))
        return [self._ids.get(token) or self._bucket_id(token) for token in tokens]

    def decode(self, ids: Any) -> str:
        known = len(self.tokens)
        return self._separator.join(self.tokens[i] if i < known else self.oov_token for i in self._indices(ids))

    def save_to_file(self, filename_prefix: str | os.PathLike[str]) -> None:
        options = {"oov_buckets": self._buckets, "lowercase": self.lowercase, "oov_token": self.oov_token}
        if self._has_tokenizer:
            self.tokenizer.save_to_file(os.fspath(filename_prefix) + self._suffix)
            options["has_tokenizer"] = True
        self._save(filename_prefix, self.tokens, **options)

    @classmethod
    def load_from_file(cls, filename_prefix: str | os.PathLike[str]) -> Self:
        with cls._loading(filename_prefix) as (tokens, options):
            if options.pop("has_tokenizer", False):
                options["tokenizer"] = Tokenizer.load_from_file(os.fspath(filename_prefix) + cls._suffix)
            return cls(tokens, **options)
