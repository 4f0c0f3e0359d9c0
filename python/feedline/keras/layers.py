"""Layers. Each is one op of the library, which also checks its arguments and says what weights it needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from .. import _core, _tracing
from .._dtypes import DTypeLike
from .._elementwise import not_equal
from .._shapes import TensorShape, TensorSpec
from .._tensor import Tensor
from .._tracing import apply
from . import activations, initializers, regularizers
from ._arguments import refuse_unsupported, warn, whole_number
from ._layer import Layer
from ._variable import Variable

__all__ = [
    "Activation",
    "Conv1D",
    "Convolution1D",
    "Dense",
    "Embedding",
    "GlobalAveragePooling1D",
    "GlobalAvgPool1D",
    "Input",
    "InputLayer",
    "Layer",
]


def Input(
    shape: Sequence[int | None] | None = None,
    batch_size: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    batch_shape: Sequence[int | None] | None = None,
    name: str | None = None,
) -> TensorSpec:
    """Says what a Sequential takes, when it comes first in one. `shape` leaves out the batch, and None is any size."""
    if batch_shape is None and isinstance(shape, Sequence | TensorShape):
        batch_shape = (batch_size, *shape)
    elif batch_shape is None or shape is not None or batch_size is not None:
        raise ValueError(f"an Input needs either `shape`, a tuple such as (10,), or `batch_shape`; got shape={shape!r}")
    return TensorSpec(batch_shape, dtype or "float32", name)


class InputLayer(Layer):
    """`Input` as a layer."""

    def __init__(
        self,
        shape: Sequence[int | None] | None = None,
        batch_size: int | None = None,
        dtype: DTypeLike | None = None,
        *,
        batch_shape: Sequence[int | None] | None = None,
        name: str | None = None,
        input_shape: Sequence[int | None] | None = None,
    ) -> None:
        super().__init__(name=name)
        self._declared_input = Input(
            input_shape if shape is None else shape, batch_size, dtype, batch_shape=batch_shape
        )
        self.built = True

    def call(self, inputs: Any) -> Any:
        return inputs


class _OpLayer(Layer):
    """A weight that the op calls `kernel` is the attribute of that name, made with `kernel_initializer` and so on."""

    _op: ClassVar[str]
    _op_weights: Sequence[Variable] = ()

    def _arguments(self) -> dict[str, Any]:
        raise NotImplementedError

    def build(self, input_shape: Any) -> None:
        if self.built:
            return
        if input_shape is not None and any(isinstance(size, tuple | str) for size in input_shape):
            raise ValueError(f"'{self.name}' takes one tensor, not several, with the shapes {input_shape}")
        for name, (_, shape) in _core.layer_weights(self._op, self._arguments(), TensorSpec(input_shape)._type()):
            initializer, regularizer = getattr(self, f"{name}_initializer"), getattr(self, f"{name}_regularizer")
            setattr(self, name, self.add_weight(shape, initializer, regularizer=regularizer, name=name))
        self._op_weights = self._added_weights[:]

    def _apply(self, *inputs: Tensor) -> Tensor:
        if not isinstance(inputs[0], Tensor):
            raise ValueError(f"'{self.name}' takes one tensor, not a {type(inputs[0]).__name__}")
        inputs += tuple(weight.value for weight in self._op_weights)
        if (trace := _tracing.current_trace()) is None:
            return apply(self._op, *inputs, **self._arguments())
        # The line that made the layer says more than the line that called fit.
        return trace.tensor(trace.record(self._op, inputs, self._arguments(), self._line)[0])

    def call(self, inputs: Tensor) -> Tensor:
        return self._apply(inputs)


class _AffineLayer(_OpLayer):
    """A kernel, a bias and an activation."""

    kernel: Variable
    bias: Variable | None = None

    def __init__(
        self,
        activation: Any,
        use_bias: bool,
        kernel_initializer: Any,
        bias_initializer: Any,
        kernel_regularizer: Any,
        bias_regularizer: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.activation, self.use_bias = activations.get(activation), bool(use_bias)
        self.kernel_initializer = initializers.get(kernel_initializer)
        self.bias_initializer = initializers.get(bias_initializer)
        self.kernel_regularizer = regularizers.get(kernel_regularizer)
        self.bias_regularizer = regularizers.get(bias_regularizer)

    def _arguments(self) -> dict[str, Any]:
        return {"activation": activations._native_name(self.activation), "use_bias": self.use_bias}

    def call(self, inputs: Tensor) -> Tensor:
        outputs = self._apply(inputs)
        return outputs if activations._native_name(self.activation) else self.activation(outputs)


class Dense(_AffineLayer):
    """`activation(inputs @ kernel + bias)`, along the last axis."""

    _op = "dense"
    supports_masking = True

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        refuse_unsupported(self, kernel_constraint=kernel_constraint, bias_constraint=bias_constraint)
        weights = kernel_initializer, bias_initializer, kernel_regularizer, bias_regularizer
        super().__init__(activation, use_bias, *weights, activity_regularizer=activity_regularizer, **kwargs)
        self.units = whole_number("units", units)

    def _arguments(self) -> dict[str, Any]:
        return super()._arguments() | {"units": self.units}


def _one_size(name: str, size: int | Sequence[int]) -> tuple[int]:
    return (whole_number(name, size[0] if isinstance(size, Sequence) and len(size) == 1 else size),)


class Conv1D(_AffineLayer):
    """A convolution along the steps of (batch, steps, channels). `padding` is "valid", "same" or "causal"."""

    _op = "conv1d"

    def __init__(
        self,
        filters: int,
        kernel_size: int | Sequence[int],
        strides: int | Sequence[int] = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: int | Sequence[int] = 1,
        groups: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        refuse_unsupported(self, kernel_constraint=kernel_constraint, bias_constraint=bias_constraint)
        weights = kernel_initializer, bias_initializer, kernel_regularizer, bias_regularizer
        super().__init__(activation, use_bias, *weights, activity_regularizer=activity_regularizer, **kwargs)
        self.filters, self.groups = whole_number("filters", filters), whole_number("groups", groups)
        self.kernel_size, self.strides = _one_size("kernel_size", kernel_size), _one_size("strides", strides)
        self.dilation_rate = _one_size("dilation_rate", dilation_rate)
        self.padding, self.data_format = padding.lower(), data_format or "channels_last"

    def _arguments(self) -> dict[str, Any]:
        return super()._arguments() | {
            "filters": self.filters,
            "kernel_size": self.kernel_size[0],
            "strides": self.strides[0],
            "padding": self.padding,
            "data_format": self.data_format,
            "dilation_rate": self.dilation_rate[0],
            "groups": self.groups,
        }


class Embedding(_OpLayer):
    """Turns each id below `input_dim` into a vector. With `mask_zero`, later layers and the loss skip the id 0."""

    _op = "embedding"
    _casts_input = False  # Ids would lose digits as floats.
    embeddings: Variable

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        weights: Any = None,
        **kwargs: Any,
    ) -> None:
        refuse_unsupported(self, embeddings_constraint=embeddings_constraint)
        if kwargs.pop("input_length", None) is not None:
            warn("`input_length` has no effect, as in Keras 3: an Embedding takes any length")
        super().__init__(**kwargs)
        self.input_dim, self.output_dim = whole_number("input_dim", input_dim), whole_number("output_dim", output_dim)
        self.embeddings_initializer = initializers.get(embeddings_initializer)
        self.embeddings_regularizer = regularizers.get(embeddings_regularizer)
        self.mask_zero = self.supports_masking = mask_zero
        if weights is not None:
            self.build()
            self.set_weights(weights if isinstance(weights, list | tuple) and len(weights) == 1 else [weights])

    def _arguments(self) -> dict[str, Any]:
        return {"input_dim": self.input_dim, "output_dim": self.output_dim}

    def build(self, input_shape: Any = None) -> None:
        super().build((None,) if input_shape is None else input_shape)

    def compute_mask(self, inputs: Any, previous_mask: Any = None) -> Tensor | None:
        return not_equal(inputs, 0) if self.mask_zero else None


class GlobalAveragePooling1D(_OpLayer):
    """The mean over the steps of (batch, steps, channels), without those that a mask leaves out."""

    _op = "global_average_pooling1d"

    def __init__(self, data_format: str | None = None, keepdims: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format, self.keepdims = data_format or "channels_last", bool(keepdims)

    def _arguments(self) -> dict[str, Any]:
        return {"data_format": self.data_format, "keepdims": self.keepdims}

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self._apply(inputs) if mask is None else self._apply(inputs, mask)


class Activation(Layer):
    """Applies a function, given as itself or by its name in `keras.activations`."""

    supports_masking = True

    def __init__(self, activation: str | Callable[..., Any] | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def call(self, inputs: Any) -> Any:
        return self.activation(inputs)


Convolution1D, GlobalAvgPool1D = Conv1D, GlobalAveragePooling1D
