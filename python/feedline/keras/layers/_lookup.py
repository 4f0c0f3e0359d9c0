"""StringLookup and IntegerLookup. TextVectorization keeps its vocabulary in one."""

from __future__ import annotations

import collections
import os
import pathlib
from collections.abc import Callable, Iterable, KeysView, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from ... import _dtypes, _tracing, debugging, nest
from ..._conversion import convert_to_tensor
from ..._dtypes import DType, as_dtype
from ..._ops.creation import zeros_like
from ..._ops.elementwise import equal
from ..._ops.indexing import boolean_mask, gather, where
from ..._ops.shaping import reshape, size
from ..._shapes import TensorSpec
from ..._sparse.tensor import SparseTensor
from ..._tensor import Tensor
from ...lookup import KeyValueTensorInitializer, StaticHashTable
from ...lookup._initializers import read_vocabulary
from .._arguments import whole_number
from .._layer import Layer
from .._tensors import cast
from . import _categories
from ._token_counts import TokenCounts

OUTPUT_MODES = _categories.IDS_OR_ENCODINGS | {"tf_idf": "tf_idf", "tf-idf": "tf_idf"}
_FILE = "vocabulary.txt"
_NOT_FOUND = -1


def _lines_of(text: bytes) -> list[bytes]:
    return [line.removesuffix(b"\r") for line in text.split(b"\n")]


def _as_line(token: bytes | int | None) -> bytes:
    return token if isinstance(token, bytes) else str(token).encode()


class _Lookup(Layer):
    """Ids go to the mask token, if the output is ids, then to unknown tokens, and then to those of the vocabulary."""

    _casts_input = _casts_floats = False
    _takes_one_feature = True
    _token_dtype: DType

    def __init__(
        self,
        *,
        max_tokens: int | None,
        num_oov_indices: int,
        mask_token: Any,
        oov_token: Any,
        vocabulary: Any,
        idf_weights: Any,
        invert: bool,
        output_mode: str,
        sparse: bool,
        pad_to_max_tokens: bool,
        salt: Any,
        oov_method: str = "floormod",
        vocabulary_size: int | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype=None if dtype and as_dtype(dtype) is self._token_dtype else dtype, **kwargs)
        self.max_tokens = None if max_tokens is None else whole_number("max_tokens", max_tokens, least=2)
        self.num_oov_indices = whole_number("num_oov_indices", num_oov_indices, least=0)
        self.output_mode = _categories.checked_mode(output_mode, OUTPUT_MODES, sparse)
        self.mask_token, self.oov_token, self.oov_method = mask_token, oov_token, oov_method
        self.invert, self.sparse, self.pad_to_max_tokens = bool(invert), bool(sparse), bool(pad_to_max_tokens)
        self.salt = _categories.checked_salt(salt)
        hashes = _categories.choose("oov_method", oov_method, {"floormod": False, "farmhash": True})
        self._hashes = hashes or self._token_dtype is _dtypes.string
        if salt is not None and not self._hashes:
            raise ValueError("`salt` needs oov_method='farmhash'")
        if invert and (self.output_mode != "int" or oov_token is None):
            raise ValueError("`invert` needs the output mode 'int', and an `oov_token` to give for unknown ids")
        if pad_to_max_tokens and max_tokens is None:
            raise ValueError("`pad_to_max_tokens` needs `max_tokens`")
        if idf_weights is not None and vocabulary is None:
            raise ValueError("`idf_weights` need a `vocabulary`")

        self._mask, self._unknown = (None if each is None else self._as_token(each) for each in (mask_token, oov_token))
        self._first_unknown = int(mask_token is not None and self.output_mode == "int")
        self._reserved = [self._mask] * self._first_unknown + [self._unknown] * self.num_oov_indices
        self._tokens = self._reserved[:]
        self._expected_size = vocabulary_size  # Lets a stored model be built before its tokens are read.
        self._table: StaticHashTable | None = None
        self._idf_weights: npt.NDArray[np.float32] | None = None
        self._was_given_vocabulary = vocabulary is not None
        self._is_in_config = vocabulary is not None and not isinstance(vocabulary, str | os.PathLike)
        if vocabulary is not None:
            self.set_vocabulary(vocabulary, idf_weights)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._vocabulary_config()

    def _vocabulary_config(self) -> dict[str, Any]:
        """Tokens that were not given as an argument are stored in a file instead."""
        config: dict[str, Any] = {"vocabulary_size": self._expected_size, "vocabulary": None, "idf_weights": None}
        if self._is_in_config:
            config["vocabulary"] = self.get_vocabulary()
            if self._idf_weights is not None:
                config["idf_weights"] = self._idf_weights[: len(self._tokens)].tolist()
        return config

    # What differs between strings and integers

    def _as_token(self, given: Any) -> Any:
        raise NotImplementedError

    def _from_line(self, line: bytes) -> Any:
        raise NotImplementedError

    def _as_tokens(self, value: Any) -> Any:
        raise NotImplementedError

    # The vocabulary

    def adapt(self, data: Any, steps: int | None = None) -> None:
        """Learns the most used tokens of an array, or of a dataset or another iterable of batches."""
        self._learn(_categories.batches_to_adapt(data, steps, None, self._as_tokens), self._as_tokens)

    def _learn(self, batches: Iterable[Any], tokenize: Callable[[Any], Any]) -> None:
        if self._was_given_vocabulary:
            raise ValueError(f"'{self.name}' was made with a `vocabulary`, so it cannot adapt")
        counts = TokenCounts(self._token_dtype, counts_documents=self.output_mode == "tf_idf")
        documents = counts.add_all(batches, tokenize)
        tokens = [token for token in counts.most_used() if token not in (self._mask, self._unknown)]
        if not tokens:
            raise ValueError(f"'{self.name}' cannot adapt, as the data has no tokens")
        tokens = tokens[: self.max_tokens and max(0, self.max_tokens - len(self._reserved))]
        idf_weights = None
        if self.output_mode == "tf_idf":
            idf_weights = np.log1p(documents / (1 + counts.documents_with.lookup(tokens).numpy()))
        self._assign(tokens, idf_weights)

    def set_vocabulary(self, vocabulary: Any, idf_weights: Any = None) -> None:
        """Takes tokens, or the path of a file with one on each line. They may start with the reserved ones."""
        if isinstance(vocabulary, str | os.PathLike):
            text = read_vocabulary(path := os.fspath(vocabulary))
            try:
                return self._assign_given([self._from_line(line) for line in _lines_of(text) if text], idf_weights)
            except ValueError as error:
                raise ValueError(f"'{path}': {error}") from None
        items = np.asarray(list(vocabulary) if isinstance(vocabulary, KeysView) else vocabulary, object)
        if items.ndim != 1:
            raise ValueError(f"a vocabulary is a flat list of tokens, unlike {vocabulary!r:.80}")
        unnamed = range(self._first_unknown, len(self._reserved)) if self._unknown is None else ()
        tokens = [None if each is None and i in unnamed else self._as_token(each) for i, each in enumerate(items)]
        return self._assign_given(tokens, idf_weights)

    def _assign_given(self, tokens: list[Any], idf_weights: Any) -> None:
        if not tokens:
            raise ValueError("the vocabulary is empty")
        self._assign(tokens, idf_weights)

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        """By id. The special ones are the mask token, if the output is ids, and `oov_token` for each unknown id."""
        return self._tokens[0 if include_special_tokens else len(self._reserved) :]

    def vocabulary_size(self) -> int:
        """With the special tokens."""
        return len(self._tokens)

    def _assign(self, tokens: list[Any], idf_weights: Any) -> None:
        """If `tokens` do not start with the reserved ones, these get the mean of `idf_weights`."""
        if (idf_weights is None) == (self.output_mode == "tf_idf"):
            raise ValueError("a vocabulary comes with `idf_weights` if `output_mode` is 'tf_idf', and only then")
        if idf_weights is not None and np.shape(idf_weights) != (len(tokens),):
            raise ValueError(f"{len(tokens)} tokens need as many `idf_weights`, not the shape {np.shape(idf_weights)}")
        reserved = len(self._reserved)
        self._set_tokens(tokens[reserved:] if tokens[:reserved] == self._reserved else tokens)
        if idf_weights is not None:
            weights, first = np.asarray(idf_weights, np.float32), len(self._tokens) - len(tokens)
            self._idf_weights = np.zeros(self._width(), np.float32)
            self._idf_weights[:first] = weights.mean() if tokens else 0
            self._idf_weights[first : len(self._tokens)] = weights

    def _set_tokens(self, own: list[Any]) -> None:
        tokens = self._reserved + own
        if self._mask in own:
            raise ValueError(f"the token {self._mask!r} is padding, so a vocabulary can have it only at its start")
        if self.invert and self._unknown in own:
            raise ValueError(f"{self._unknown!r} stands for unknown ids, so a vocabulary can have it only at its start")
        if twice := [token for token, uses in collections.Counter(own).items() if uses > 1]:
            raise ValueError(f"the vocabulary has the token {twice[0]!r} more than once")
        if self.max_tokens is not None and len(tokens) > self.max_tokens:
            raise ValueError(
                f"the vocabulary has {len(tokens)} tokens, with the reserved ones, but max_tokens is {self.max_tokens}"
            )
        self._tokens, self._expected_size = tokens, len(tokens)
        self._table = self._make_table(own)
        self._version += 1

    def _make_table(self, own: list[Any]) -> StaticHashTable:
        ids = list(range(len(self._reserved), len(self._tokens)))
        if self._mask is not None:  # An id past the width leaves no mark in an encoding.
            own, ids = [self._mask, *own], [0 if self.output_mode == "int" else self._width(), *ids]
        if self.invert:
            return StaticHashTable(KeyValueTensorInitializer(ids, own, _dtypes.int64, self._token_dtype), self._unknown)
        pairs = KeyValueTensorInitializer(own, ids, self._token_dtype, _dtypes.int64)
        return StaticHashTable(pairs, self._first_unknown if self.num_oov_indices == 1 else _NOT_FOUND)

    def _advice(self) -> str:
        return f"'{self.name}' has no vocabulary yet: call adapt() or set_vocabulary() before using it"

    def _width(self) -> int:
        if (width := self.max_tokens if self.pad_to_max_tokens else self._expected_size) is None:
            raise ValueError(f"{self._advice()}, or give it max_tokens and pad_to_max_tokens=True")
        return width

    # Calling

    def _find(self, keys: Tensor) -> Tensor:
        if self._table is None:
            if _tracing.current_trace() is None:
                raise ValueError(self._advice())
            # A model may be put together before `adapt`, so this fails only if it is run.
            debugging.Assert(size(keys) < 0, [self._advice()])
            return zeros_like(keys, self._token_dtype if self.invert else _dtypes.int64)
        found: Tensor = self._table.lookup(keys)
        if self.invert or self.num_oov_indices == 1:
            return found
        is_unknown = equal(found, _NOT_FOUND)
        if not (bins := self.num_oov_indices):
            unknown = boolean_mask(reshape(keys, [-1]), reshape(is_unknown, [-1]))
            # Without the layer's name, by which a function that makes its own layer would trace differently each time.
            debugging.Assert(~is_unknown, ["`num_oov_indices` is 0, and the vocabulary lacks", unknown])
            return found
        spread = _categories.hash_bins(keys, bins, self.salt) if self._hashes else keys % bins
        return where(is_unknown, spread + self._first_unknown, found)

    def compute_output_shape(self, input_shape: Any) -> Any:
        spec = TensorSpec(input_shape, _dtypes.int64 if self.invert else self._token_dtype)
        return tuple(self._trace_once(spec).shape)

    def call(self, inputs: Any) -> Any:
        keys = _categories.as_numbers(inputs, self.name, _dtypes.int64) if self.invert else self._as_tokens(inputs)
        found = _categories.map_items(self._find, keys)
        if self.output_mode == "int":
            return found
        if self.output_mode != "tf_idf":
            return _categories.encode(found, self.output_mode, self._width(), _dtypes.int64, self.sparse)
        counts = _categories.encode(found, "count", self._width(), _dtypes.float32, self.sparse)
        if self._table is None:
            return counts
        if self._idf_weights is None or self._idf_weights.shape != (self._width(),):
            raise ValueError(f"'{self.name}' lacks the idf weights for its {len(self._tokens)} tokens")
        if isinstance(counts, SparseTensor):
            return counts.with_values(counts.values * gather(cast(self._idf_weights), counts.indices[:, -1]))
        return counts * self._idf_weights

    # Model files

    def save_own_variables(self, store: dict[str, Any]) -> None:
        """Stores the idf weights, if there are any."""
        if self._idf_weights is not None:
            store["idf_weights"] = self._idf_weights

    def load_own_variables(self, store: Mapping[str, Any]) -> None:
        if self.output_mode == "tf_idf" and "idf_weights" in store:
            self._idf_weights = np.array(store["idf_weights"], np.float32)
            self._version += 1

    def save_assets(self, dir_path: str | os.PathLike[str]) -> None:
        """Writes vocabulary.txt, unless the tokens are in the layer's config."""
        if self._is_in_config:
            return
        lines = list(map(_as_line, self._tokens))
        if broken := [line for line in lines if b"\n" in line or line.endswith(b"\r")]:
            raise ValueError(f"the token {broken[0]!r} cannot be stored, as {_FILE} has a line for each")
        pathlib.Path(dir_path, _FILE).write_bytes(b"\n".join(lines))

    def load_assets(self, dir_path: str | os.PathLike[str]) -> None:
        """Reads what `save_assets` wrote."""
        if self._is_in_config:
            return
        text = pathlib.Path(dir_path, _FILE).read_bytes()
        lines, reserved = _lines_of(text) if text or self._expected_size else [], len(self._reserved)
        if not all(lines[-1:]) and len(lines) != self._expected_size:  # Else the last token is the empty string.
            lines.pop()
        if lines[:reserved] == list(map(_as_line, self._reserved)):
            lines = lines[reserved:]
        if lines:
            self._set_tokens([self._from_line(line) for line in lines])


class StringLookup(_Lookup):
    """Gives each string its id in a vocabulary, or encodes those ids. With `invert`, it gives each id its string."""

    _token_dtype = _dtypes.string

    def __init__(
        self,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        mask_token: str | None = None,
        oov_token: str | None = "[UNK]",
        vocabulary: Any = None,
        idf_weights: Any = None,
        invert: bool = False,
        output_mode: str = "int",
        pad_to_max_tokens: bool = False,
        sparse: bool = False,
        encoding: str = "utf-8",
        name: str | None = None,
        salt: int | tuple[int, int] | list[int] | None = None,
        **kwargs: Any,
    ) -> None:
        self.encoding = encoding
        super().__init__(
            max_tokens=max_tokens,
            num_oov_indices=num_oov_indices,
            mask_token=mask_token,
            oov_token=oov_token,
            vocabulary=vocabulary,
            idf_weights=idf_weights,
            invert=invert,
            output_mode=output_mode,
            sparse=sparse,
            pad_to_max_tokens=pad_to_max_tokens,
            salt=salt,
            name=name,
            **kwargs,
        )

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        tokens = super().get_vocabulary(include_special_tokens)
        return [None if token is None else token.decode(self.encoding, "surrogateescape") for token in tokens]

    def _as_token(self, given: Any) -> bytes:
        given = given.numpy() if isinstance(given, Tensor) else given
        if not isinstance(given, str | bytes):
            raise ValueError(f"the tokens of '{self.name}' are strings, and {given!r:.80} is not one")
        return bytes(given) if isinstance(given, bytes) else given.encode(self.encoding, "surrogateescape")

    def _from_line(self, line: bytes) -> bytes:
        return line

    def _as_tokens(self, value: Any) -> Any:
        if isinstance(value, list | tuple) and not nest.flatten(value):  # Nothing says what dtype it has.
            value = convert_to_tensor(value, _dtypes.string)
        if (feature := _categories.as_feature(value, self.name)).dtype is not _dtypes.string:
            raise ValueError(f"'{self.name}' takes strings, not {feature.dtype.name}")
        return feature


class IntegerLookup(_Lookup):
    """Gives each integer its id in a vocabulary, or encodes those ids. With `invert`, it gives each id its integer."""

    _token_dtype = _dtypes.int64

    def __init__(
        self,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        mask_token: int | None = None,
        oov_token: int | None = -1,
        vocabulary: Any = None,
        vocabulary_dtype: str = "int64",
        idf_weights: Any = None,
        invert: bool = False,
        output_mode: str = "int",
        sparse: bool = False,
        pad_to_max_tokens: bool = False,
        oov_method: str = "floormod",
        salt: int | tuple[int, int] | list[int] | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        if as_dtype(vocabulary_dtype) is not _dtypes.int64:
            raise ValueError(f"`vocabulary_dtype` must be 'int64', not {vocabulary_dtype!r}")
        super().__init__(
            max_tokens=max_tokens,
            num_oov_indices=num_oov_indices,
            mask_token=mask_token,
            oov_token=oov_token,
            vocabulary=vocabulary,
            idf_weights=idf_weights,
            invert=invert,
            output_mode=output_mode,
            sparse=sparse,
            pad_to_max_tokens=pad_to_max_tokens,
            oov_method=oov_method,
            salt=salt,
            name=name,
            **kwargs,
        )

    def _as_token(self, given: Any) -> int:
        if not hasattr(given, "__index__") and not (isinstance(given, float) and given.is_integer()):
            raise ValueError(f"the tokens of '{self.name}' are integers, and {given!r:.80} is not one")
        return int(given)

    def _from_line(self, line: bytes) -> int:
        try:
            return int(line)
        except ValueError:
            raise ValueError(f"the tokens of '{self.name}' are integers, unlike the line {line!r:.80}") from None

    def _as_tokens(self, value: Any) -> Any:
        return _categories.as_numbers(value, self.name, _dtypes.int64)
