"""Variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy.typing as npt

from .. import _core, _dtypes, _tracing
from .._conversion import convert_to_tensor
from .._dtypes import DType, DTypeLike, as_dtype
from .._shapes import TensorShape
from .._tensor import Operators, Tensor
from . import initializers
from ._arguments import unique_name
from ._tensors import as_tensor, cast


class Variable(Operators):
    """A tensor that can be assigned, such as a weight. `initializer` is its first value, or makes one for `shape`."""

    regularizer: Callable[[Tensor], Any] | None = None

    def __init__(
        self,
        initializer: Any,
        shape: Any = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        name: str | None = None,
    ) -> None:
        self.name = self.path = name or unique_name(self)
        self.trainable = self._made_trainable = trainable
        with _tracing.recording_into(None):  # A layer may be built while a step is traced.
            if callable(initializer) or isinstance(initializer, str):
                if shape is None or not TensorShape(shape).is_fully_defined():
                    raise ValueError(f"the variable '{self.name}' needs a shape with no unknown size, not {shape}")
                dtype = dtype or _dtypes.float32
                initializer = initializers.get(initializer)(tuple(TensorShape(shape)), dtype=as_dtype(dtype).name)
            initial = as_tensor(initializer) if dtype is None else _as_dtype(initializer, as_dtype(dtype))
        if not initial.shape.is_compatible_with(shape):
            raise ValueError(f"the variable '{self.name}' has the shape {shape}, but its first value {initial.shape}")
        self._handle = _core.variable_create(initial)
        self._dtype, self._shape = initial.dtype, initial.shape

    @classmethod
    def _around(cls, handle: _core.Handle, name: str) -> Variable:
        """The view of a variable that the library made."""
        variable = cls.__new__(cls)
        variable.name = variable.path = name
        variable.trainable, variable._made_trainable, variable._handle = False, False, handle
        value = variable._read_now()
        variable._dtype, variable._shape = value.dtype, value.shape
        return variable

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def value(self) -> Tensor:
        return self._as_tensor()

    def _read_now(self) -> Tensor:
        return _tracing.run_now("read_variable", [], {"variable": self._handle})[0]

    def _as_tensor(self) -> Tensor:
        trace = _tracing.current_trace()
        return trace.read(self._handle) if trace else self._read_now()

    def assign(self, value: Any) -> Tensor:
        """Takes on `value`, which must have the same shape, and returns it."""
        tensor = _as_dtype(value, self.dtype)
        self._check_shape(tensor.shape)
        _tracing.apply_many("assign_variable", tensor, variable=self._handle)
        return tensor

    def _check_shape(self, shape: Any) -> None:
        if not self.shape.is_compatible_with(shape):
            raise ValueError(f"'{self.path}' has the shape {self.shape}, and cannot take a value of shape {shape}")

    def assign_add(self, value: Any) -> Tensor:
        return self.assign(self + _as_dtype(value, self.dtype))

    def assign_sub(self, value: Any) -> Tensor:
        return self.assign(self - _as_dtype(value, self.dtype))

    # While a step is traced these raise, since the value of that moment would be frozen into it.

    def numpy(self) -> Any:
        return self.value.numpy()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return self.value.__array__(dtype, copy)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else repr(self)

    def __repr__(self) -> str:
        value = self._read_now().numpy()
        return f"<Variable path={self.path}, shape={self.shape}, dtype={self.dtype.name}, value={value}>"


def _as_dtype(value: Any, dtype: DType) -> Tensor:
    return cast(convert_to_tensor(value, dtype_hint=dtype), dtype)
