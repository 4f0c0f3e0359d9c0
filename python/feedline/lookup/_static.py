"""Tables that never change."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .. import _core, _dtypes, strings
from .._conversion import convert_to_tensor
from .._dtypes import DTypeLike
from .._ops.elementwise import cast, equal
from .._ops.indexing import unique, where
from .._shapes import TensorSpec
from .._tensor import Tensor, TracedTensor
from .._tracing import Trace, apply, current_trace, recording_into
from ._initializers import Initializer, KeyValueTensorInitializer
from ._table import Table, for_each_key

Hasher = Callable[[Any, int], Tensor]


class StaticHashTable(Table):
    """The pairs of `initializer`. Any other key gives `default_value`. Keys are strings or integers."""

    def __init__(
        self,
        initializer: Initializer,
        default_value: Any,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(initializer.key_dtype, initializer.value_dtype, name or "hash_table")
        with recording_into(None):
            self._keys, self._values = initializer._pairs()
            self.default_value = convert_to_tensor(default_value, self.value_dtype)
        for part in self._keys, self._values, self.default_value:
            if isinstance(part, TracedTensor):
                part.numpy()  # Refused, so that a dataset's function runs in Python instead.
        # The op indexes the keys when it is added to a function, so all eager lookups share one.
        with initializer._naming_source(), recording_into(trace := Trace()):
            self._function = trace.finish([self._find(trace.input(TensorSpec(None, self.key_dtype)))])

    def __reduce__(self) -> tuple[Any, ...]:
        return StaticHashTable, (KeyValueTensorInitializer(self._keys, self._values), self.default_value, self.name)

    def _find(self, keys: Tensor) -> Tensor:
        if current_trace() is None and not isinstance(keys, TracedTensor):
            return _core.function_run(self._function, [keys], None)[0]
        return apply("lookup", keys, self.default_value, keys=self._keys, values=self._values)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key. `keys` may be dense, ragged or sparse, and the result is alike."""
        return for_each_key(keys, self.key_dtype, self._find)

    @functools.cached_property
    def _distinct_keys(self) -> Tensor:
        with recording_into(None):
            return unique(self._keys).y

    def size(self, name: str | None = None) -> Tensor:
        """The number of keys, as int64."""
        return convert_to_tensor(len(self._distinct_keys), _dtypes.int64)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The keys and their values, in the initializer's order."""
        with recording_into(None):
            return self._distinct_keys, self._find(self._distinct_keys)


class TableWithBuckets(Table):
    """Gives the keys that `initializer` lacks an id after its own, by their hash."""

    def __init__(
        self, initializer: Initializer | None, bucket_count: int, key_dtype: DTypeLike, hasher: Hasher, name: str
    ) -> None:
        super().__init__(key_dtype, _dtypes.int64, name)
        if bucket_count < 1:
            raise ValueError(f"`num_oov_buckets` must be above 0, not {bucket_count}")
        if self.key_dtype is not _dtypes.string and not self.key_dtype.is_integer:
            raise TypeError(f"keys must be strings or integers, not {self.key_dtype.name}")
        if initializer is not None and initializer.key_dtype.is_integer != self.key_dtype.is_integer:
            raise TypeError(f"the vocabulary's keys are {initializer.key_dtype.name}, not {self.key_dtype.name}")
        if initializer is not None and initializer.value_dtype is not _dtypes.int64:
            raise TypeError(f"the values of a vocabulary must be int64, not {initializer.value_dtype.name}")
        self._known = None if initializer is None else StaticHashTable(initializer, -1)
        self._bucket_count, self._hasher = bucket_count, hasher

    def _find(self, keys: Tensor) -> Tensor:
        buckets = self._hasher(strings.as_string(keys) if keys.dtype.is_integer else keys, self._bucket_count)
        if self._known is None:
            return buckets
        ids = self._known.lookup(cast(keys, self._known.key_dtype) if keys.dtype.is_integer else keys)
        return where(equal(ids, self._known.default_value), buckets + self._known.size(), ids)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The id of each key. `keys` may be dense, ragged or sparse, and the result is alike."""
        return for_each_key(keys, self.key_dtype, self._find)

    def size(self, name: str | None = None) -> Tensor:
        """The number of known keys and of buckets, as int64."""
        buckets = convert_to_tensor(self._bucket_count, _dtypes.int64)
        return buckets if self._known is None else buckets + self._known.size()


class StaticVocabularyTable(TableWithBuckets):
    """The int64 ids of `initializer`, which may be None. Other keys are hashed to the `num_oov_buckets` ids after."""

    def __init__(
        self,
        initializer: Initializer | None,
        num_oov_buckets: int,
        lookup_key_dtype: DTypeLike | None = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        key_dtype = lookup_key_dtype or (_dtypes.string if initializer is None else initializer.key_dtype)
        super().__init__(initializer, num_oov_buckets, key_dtype, strings.to_hash_bucket_fast, name or "hash_table")
