"""The Dataset class: TensorFlow's argument conventions over the library's stages."""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final

from .. import _core, _dtypes, _seeds
from .._conversion import convert_to_tensor
from .._dtypes import DTypeLike, as_dtype
from .._tensor import Tensor
from .._tracing import user_line
from . import _structure
from ._functions import trace_on_elements
from ._generator import Generator, signature_from
from ._iterator import Iterator, NumpyIterator
from ._options import Options
from ._padding import padding_args

AUTOTUNE: Final = -1
INFINITE_CARDINALITY: Final = -1
UNKNOWN_CARDINALITY: Final = -2


def integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"`{name}` must be an integer, not {value!r:.100}") from None


def _check_parallel_calls(count: Any) -> None:
    if count is not None and integer(count, "num_parallel_calls") < 1 and count != AUTOTUNE:
        raise ValueError(f"`num_parallel_calls` must be AUTOTUNE or at least 1, not {count}")


class Dataset:
    """A plan of how to make a sequence of elements, each a tensor or a nest of tuples and dicts of them.

    Stages run in parallel and read ahead by themselves, so `num_parallel_calls` and `deterministic` are only hints:
    the elements and their order never depend on them. `name` is accepted and unused, as errors name your line.
    """

    def __init__(self, _stage: str, _spec: Any, _keep: object = None, /, **args: Any) -> None:
        """`_spec` gives the structure of the elements. `_keep` is whatever Python code the stage calls."""
        source = args.get("input")
        if source is not None:
            args["input"] = source._handle
        self._handle: _core.Handle = _core.dataset_create(_stage, {**args, "line": user_line()})
        self._cardinality, types = _core.dataset_describe(self._handle)
        self._element_spec = _structure.with_types(_spec, types)
        self._options: Options = Options() if source is None else source._options
        self._kept = (source, _keep)

    def _then(self, stage: str, /, **args: Any) -> Dataset:
        return Dataset(stage, self._element_spec, input=self, **args)

    # Sources

    @staticmethod
    def range(*args: Any, output_type: DTypeLike = _dtypes.int64, name: str | None = None) -> Dataset:
        """The numbers of Python's `range(*args)`."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"range takes (stop), (start, stop) or (start, stop, step), not {len(args)} numbers")
        names = ["stop"] if len(args) == 1 else ["start", "stop", "step"]
        bounds = {key: integer(value, key) for key, value in zip(names, args, strict=False)}
        return Dataset("range", _structure.ONE_TENSOR, dtype=as_dtype(output_type)._code, **bounds)

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> Dataset:
        """The rows of an array, or of a nest of arrays of one length. A read-only array is not copied."""
        spec, components = _structure.split(tensors)
        _structure.require_dense(spec, "from_tensor_slices")
        return Dataset("from_tensor_slices", spec, tensors=components, structure=_structure.native_spec(spec))

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]],
        output_types: Any = None,
        output_shapes: Any = None,
        args: Any = None,
        output_signature: Any = None,
        name: str | None = None,
    ) -> Dataset:
        """What `generator(*args)` yields, called anew for each pass.

        It runs on the reader's thread and only as far as elements are read, unless a `prefetch` follows.
        """
        spec = signature_from(output_types, output_shapes, output_signature)
        adapter = Generator(generator, args, spec)
        return Dataset("from_generator", spec, adapter, generator=adapter.handle, spec=_structure.native_spec(spec))

    # Stages with a function

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        synchronous: bool | None = None,
        use_unbounded_threadpool: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """`map_func` of each element, with a tuple unpacked. It is traced once, here, and then runs natively."""
        _check_parallel_calls(num_parallel_calls)
        traced = trace_on_elements(map_func, self._element_spec)
        structure = _structure.native_spec(traced.result_spec)
        return Dataset(
            "map",
            traced.result_spec,
            traced,
            input=self,
            function=traced.handle,
            structure=structure,
            drawn_seed=traced.drawn_seed,
        )

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> Dataset:
        """The elements for which `predicate` gives a true scalar."""
        traced = trace_on_elements(predicate, self._element_spec)
        return Dataset(
            "filter", self._element_spec, traced, input=self, predicate=traced.handle, drawn_seed=traced.drawn_seed
        )

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`transformation_func(self)`."""
        result = transformation_func(self)
        if not isinstance(result, Dataset):
            raise TypeError(f"`transformation_func` must return a Dataset, not {result!r:.100}")
        return result

    # Order and length

    def shuffle(
        self,
        buffer_size: int,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: str | None = None,
    ) -> Dataset:
        """Picks each element at random from the next `buffer_size`. With a seed, the order is TensorFlow's."""
        seeds = {"drawn_seed": _seeds.next_pair()} if seed is None else {"seed": _seeds.pair_for(seed)}
        reshuffle = reshuffle_each_iteration is None or bool(reshuffle_each_iteration)
        return self._then(
            "shuffle", buffer_size=integer(buffer_size, "buffer_size"), reshuffle_each_iteration=reshuffle, **seeds
        )

    def repeat(self, count: int | None = None, name: str | None = None) -> Dataset:
        """`count` passes, or passes without end for None or -1."""
        return self._then("repeat", count=-1 if count is None else integer(count, "count"))

    def take(self, count: int, name: str | None = None) -> Dataset:
        """The first `count` elements, or all for -1."""
        return self._then("take", count=integer(count, "count"))

    def skip(self, count: int, name: str | None = None) -> Dataset:
        """All but the first `count` elements, or none for -1."""
        return self._then("skip", count=integer(count, "count"))

    # Batching

    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Stacks runs of `batch_size` elements, which must have equal shapes within a batch."""
        _check_parallel_calls(num_parallel_calls)
        _structure.require_dense(self._element_spec, "batch")
        return self._then("batch", batch_size=integer(batch_size, "batch_size"), drop_remainder=bool(drop_remainder))

    def padded_batch(
        self,
        batch_size: int,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Like `batch`, but pads each axis at its end: to `padded_shapes`, or where that has None, to the longest."""
        _structure.require_dense(self._element_spec, "padded_batch")
        padding = padding_args(self._element_spec, padded_shapes, padding_values)
        return self._then(
            "padded_batch", batch_size=integer(batch_size, "batch_size"), drop_remainder=bool(drop_remainder), **padding
        )

    def bucket_by_sequence_length(
        self,
        element_length_func: Callable[..., Any],
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Any = None,
        padding_values: Any = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Padded batches of elements of similar length. A length equal to a boundary goes to the bucket above it."""
        _structure.require_dense(self._element_spec, "bucket_by_sequence_length")
        traced = trace_on_elements(element_length_func, self._element_spec)
        return Dataset(
            "bucket_by_sequence_length",
            self._element_spec,
            traced,
            input=self,
            element_length_func=traced.handle,
            drawn_seed=traced.drawn_seed,
            bucket_boundaries=[integer(boundary, "bucket_boundaries") for boundary in bucket_boundaries],
            bucket_batch_sizes=[integer(size, "bucket_batch_sizes") for size in bucket_batch_sizes],
            pad_to_bucket_boundary=bool(pad_to_bucket_boundary),
            no_padding=bool(no_padding),
            drop_remainder=bool(drop_remainder),
            **padding_args(self._element_spec, padded_shapes, padding_values),
        )

    # Stages that leave the elements alone

    def cache(self, filename: Any = "", name: str | None = None) -> Dataset:
        """Keeps the first pass that is read to its end in memory, and serves later passes from there."""
        if filename not in ("", b"", None):
            raise NotImplementedError("a cache in a file is not supported; call cache() to keep the elements in memory")
        return self._then("cache")

    def prefetch(self, buffer_size: int | None, name: str | None = None) -> Dataset:
        """Lets Python code before it run ahead on another thread, by `buffer_size` elements. Native stages do anyway."""
        return self._then(
            "prefetch", buffer_size=AUTOTUNE if buffer_size is None else integer(buffer_size, "buffer_size")
        )

    def with_options(self, options: Options, name: str | None = None) -> Dataset:
        """The same elements, with `options` merged into those of the whole pipeline."""
        threads, budget = options.threading.private_threadpool_size, options.autotune.ram_budget
        result = self._then("with_options", max_threads=threads, ram_budget=budget)
        result._options = self._options.merge(options)
        return result

    def options(self) -> Options:
        """A copy of the options in force."""
        return copy.deepcopy(self._options)

    # Reading

    @property
    def element_spec(self) -> Any:
        """The structure of an element, with a spec for each tensor."""
        return self._element_spec

    @functools.cached_property
    def _pattern(self) -> Any:
        return _structure.pattern(self._element_spec)

    def cardinality(self) -> Tensor:
        """The number of elements, or `INFINITE_CARDINALITY` or `UNKNOWN_CARDINALITY`."""
        return convert_to_tensor(self._cardinality, _dtypes.int64)

    def __iter__(self) -> Iterator:
        return Iterator(self)

    def as_numpy_iterator(self) -> NumpyIterator:
        """Like `iter(self)`, but yields read-only NumPy arrays."""
        return NumpyIterator(self)

    def __len__(self) -> int:
        if self._cardinality < 0:
            raise TypeError(
                f"the dataset's length is {'infinite' if self._cardinality == INFINITE_CARDINALITY else 'unknown'}"
            )
        return self._cardinality

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<{type(self).__name__} element_spec={self._element_spec!r}>"
