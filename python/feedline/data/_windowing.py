"""The methods of Dataset that gather elements into windows and groups."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import _dtypes, nest
from .._shapes import TensorSpec
from .._tensor import Tensor
from . import _structure
from ._base import DatasetBase, DatasetSpec, create, integer
from ._folding import trace_until_settled
from ._functions import trace_function, trace_integer, trace_on_elements

if TYPE_CHECKING:
    from ._dataset import Dataset

_KEY = TensorSpec([], _dtypes.int64)


class Windowing(DatasetBase):
    def window(
        self,
        size: int,
        shift: int | None = None,
        stride: int = 1,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Every `shift` elements (by default `size`), a window of up to `size` elements that are `stride` apart.

        A window is nested like an element, with a dataset in place of each tensor.
        """
        return create(
            "window",
            nest.map_structure(lambda leaf: None if leaf is None else DatasetSpec(leaf), self._element_spec),
            input=self,
            size=integer(size, "size"),
            shift=integer(size if shift is None else shift, "shift"),
            stride=integer(stride, "stride"),
            drop_remainder=bool(drop_remainder),
        )

    def group_by_window(
        self,
        key_func: Callable[..., Any],
        reduce_func: Callable[[Tensor, Dataset], Dataset],
        window_size: int | None = None,
        window_size_func: Callable[[Tensor], Any] | None = None,
        name: str | None = None,
        *,
        native: bool | None = None,
    ) -> Dataset:
        """Gathers elements by integer key, and yields those of `reduce_func(key, window)` for each full window.

        At the end the unfinished windows follow, by ascending key.
        """
        if (window_size is None) == (window_size_func is None):
            raise ValueError("pass either `window_size` or `window_size_func`")
        key = trace_integer(key_func, self._element_spec, native)
        sizer = window_size_func and trace_integer(window_size_func, _KEY, native)
        reducer = trace_function(reduce_func, _KEY, DatasetSpec(self._element_spec), native=native)
        if not isinstance(reducer.result_spec, DatasetSpec):
            raise TypeError(f"`reduce_func` must return a Dataset, not {reducer.result_spec!r:.200}")
        spec = reducer.result_spec.element_spec
        return create(
            "group_by_window",
            spec,
            input=self,
            key_func=key,
            window_size=None if window_size is None else integer(window_size, "window_size"),
            window_size_func=sizer,
            reduce_func=reducer,
            spec=_structure.native_spec(spec),
        )


@dataclasses.dataclass(frozen=True)
class Reducer:
    """For `group_by_reducer`: `init_func(key)` and `reduce_func(state, element)` give a state.

    `finalize_func` makes the result of the last one, which is unpacked if it is a tuple.
    """

    init_func: Callable[[Tensor], Any]
    reduce_func: Callable[[Any, Any], Any]
    finalize_func: Callable[..., Any]


def reduce_by_key(source: DatasetBase, key_func: Callable[..., Any], reducer: Reducer, native: bool | None) -> Dataset:
    key, init = (
        trace_integer(key_func, source.element_spec, native),
        trace_function(reducer.init_func, _KEY, native=native),
    )
    reduce, state_spec = trace_until_settled(reducer.reduce_func, init.result_spec, source.element_spec, native)
    finalize = trace_on_elements(reducer.finalize_func, state_spec, native)
    return create(
        "group_by_reducer",
        finalize.result_spec,
        input=source,
        key_func=key,
        init_func=init,
        reduce_func=reduce,
        finalize_func=finalize,
        structure=_structure.native_spec(finalize.result_spec),
    )
