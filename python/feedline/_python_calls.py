"""Calling Python from inside a traced function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, _dtypes
from ._conversion import convert_to_tensor
from ._dtypes import DType, as_dtype
from ._tensor import Tensor
from ._tracing import apply_many, current_trace, recording_into


def name_of(function: object) -> str:
    """A name that is the same in every run."""
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def result_to_tensor(value: Any, dtype: DType) -> Tensor:
    """What user code gave, as the dtype that it declared. An array is copied, since the code may fill it again."""
    if type(value) is np.ndarray and value.dtype == dtype._numpy and dtype is not _dtypes.string:
        return _core.tensor_from_array(value, dtype._code, False)
    with recording_into(None):
        return convert_to_tensor(value, dtype)


class _NumpyCall:
    def __init__(self, function: Callable[..., Any], dtypes: list[DType]) -> None:
        self._function, self._dtypes = function, dtypes
        self.handle = _core.foreign_create(f"the function {name_of(function)}", self)

    def call(self, inputs: list[Tensor]) -> list[Tensor]:
        with recording_into(None):
            result = self._function(*(tensor.numpy() for tensor in inputs))
        if len(self._dtypes) == 1 and not (isinstance(result, tuple | list) and len(result) == 1):
            result = [result]
        if self._dtypes and (not isinstance(result, tuple | list) or len(result) != len(self._dtypes)):
            raise TypeError(f"`Tout` has {len(self._dtypes)} dtypes, but the function returned {result!r:.200}")
        return list(map(result_to_tensor, result or (), self._dtypes))


def numpy_function(
    func: Callable[..., Any], inp: Sequence[Any], Tout: Any, stateful: bool = True, name: str | None = None
) -> Any:
    """Calls `func` on NumPy arrays each time the traced function runs. The results have unknown shapes.

    In a dataset it is called only for elements that are read, on the reader's thread, unless a `prefetch` follows.
    """
    several = isinstance(Tout, list | tuple)
    dtypes = [as_dtype(dtype) for dtype in (Tout if several else [Tout])]
    call = _NumpyCall(func, dtypes)
    if trace := current_trace():
        trace.python_calls.append(call)
    spec = _core.spec_create([(dtype._code, None) for dtype in dtypes])
    results = apply_many("call_foreign", *map(convert_to_tensor, inp), function=call.handle, spec=spec)
    return results if several else results[0]
