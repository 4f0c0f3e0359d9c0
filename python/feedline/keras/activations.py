"""Activation functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .._conversion import convert_alike, convert_to_tensor
from .._tensor import Tensor
from .._tracing import apply
from ._arguments import look_up

__all__ = [
    "elu",
    "exponential",
    "gelu",
    "get",
    "hard_sigmoid",
    "hard_silu",
    "hard_swish",
    "leaky_relu",
    "linear",
    "log_softmax",
    "mish",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "softsign",
    "swish",
    "tanh",
]


def _activate(name: str, x: Any) -> Tensor:
    return apply("activation", convert_to_tensor(x), name=name)


def _plain(name: str, formula: str) -> Callable[[Any], Tensor]:
    def activation(x: Any) -> Tensor:
        return _activate(name, x)

    activation.__name__ = activation.__qualname__ = name
    activation.__doc__ = f"`{formula}`."
    return activation


linear = _plain("linear", "x")
exponential = _plain("exponential", "exp(x)")
hard_sigmoid = _plain("hard_sigmoid", "relu6(x + 3) / 6")
hard_silu = hard_swish = _plain("hard_silu", "x * hard_sigmoid(x)")
mish = _plain("mish", "x * tanh(softplus(x))")
relu6 = _plain("relu6", "clip(x, 0, 6)")
selu = _plain("selu", "1.0507 * elu(x, 1.6733)")
sigmoid = _plain("sigmoid", "1 / (1 + exp(-x))")
silu = swish = _plain("silu", "x * sigmoid(x)")
softplus = _plain("softplus", "log(1 + exp(x))")
softsign = _plain("softsign", "x / (1 + abs(x))")
tanh = _plain("tanh", "tanh(x)")


def relu(x: Any, negative_slope: float = 0.0, max_value: float | None = None, threshold: float = 0.0) -> Tensor:
    """`x` above `threshold`, up to `max_value`, and `negative_slope * (x - threshold)` below it."""
    x = convert_to_tensor(x)
    if negative_slope == threshold == 0:
        y = _activate("relu", x)
    else:
        y = apply("select", x > threshold, x, negative_slope * (x - threshold))
    return y if max_value is None else apply("minimum", *convert_alike(y, max_value))


def leaky_relu(x: Any, negative_slope: float = 0.2) -> Tensor:
    """`x` above 0, and `negative_slope * x` below it."""
    return relu(x, negative_slope)


def elu(x: Any, alpha: float = 1.0) -> Tensor:
    """`x` above 0, and `alpha * (exp(x) - 1)` below it."""
    y = _activate("elu", x)
    return y if alpha == 1 else apply("select", y > 0, y, alpha * y)


def gelu(x: Any, approximate: bool = False) -> Tensor:
    """`x` times the normal distribution function at `x`, or an approximation of that by `tanh`."""
    if not approximate:
        return _activate("gelu", x)
    t = convert_to_tensor(x)
    return 0.5 * t * (1 + tanh(math.sqrt(2 / math.pi) * (t + 0.044715 * t * t * t)))


def softmax(x: Any, axis: int = -1) -> Tensor:
    """`exp(x)`, scaled to add up to 1 along `axis`."""
    return apply("softmax", convert_to_tensor(x), axis=axis)


def log_softmax(x: Any, axis: int = -1) -> Tensor:
    """`log(softmax(x))`, without overflow."""
    return apply("log_softmax", convert_to_tensor(x), axis=axis)


_BY_NAME: dict[str, Callable[..., Any]] = {name: globals()[name] for name in __all__ if name != "get"}


def get(identifier: Any) -> Callable[..., Any]:
    """The activation for a name or a callable. None is `linear`."""
    if identifier is None:
        return linear
    activation: Callable[..., Any] = identifier if callable(identifier) else look_up("activation", identifier, _BY_NAME)
    return activation


def _native_name(activation: object) -> str | None:
    """The name under which a layer's op can apply `activation` itself."""
    return next((name for name, function in _BY_NAME.items() if function is activation), None)
