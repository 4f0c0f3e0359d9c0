"""Optimizers. Each also takes `weight_decay`, and one of `clipnorm`, `global_clipnorm` and `clipvalue`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from .. import _core, _tracing
from ._arguments import look_up, refuse_unsupported
from ._tensors import cast
from ._variable import Variable

__all__ = ["SGD", "Adam", "Optimizer", "RMSprop", "get"]


class Optimizer:
    """The base of the optimizers below. Of their settings, only `learning_rate` can be changed later."""

    _settings: dict[str, Any] = {}  # noqa: RUF012

    def __init__(
        self,
        kind: str,
        learning_rate: float,
        settings: dict[str, Any],
        *,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        use_ema: bool = False,
        loss_scale_factor: float | None = None,
        gradient_accumulation_steps: int | None = None,
        name: str | None = None,
    ) -> None:
        refuse_unsupported(
            self,
            use_ema=use_ema,
            loss_scale_factor=loss_scale_factor,
            gradient_accumulation_steps=gradient_accumulation_steps,
        )
        if callable(learning_rate):
            raise NotImplementedError("`learning_rate` must be a number; to change it, assign it from a callback")
        settings |= {"clipnorm": clipnorm, "clipvalue": clipvalue, "global_clipnorm": global_clipnorm}
        settings["weight_decay"] = weight_decay
        self._handle = _core.optimizer_create(kind, settings | {"learning_rate": float(learning_rate)})
        self.name = name or kind
        self._iterations, self._learning_rate = self.variables
        vars(self).update(settings, _settings=settings)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._settings:
            raise AttributeError(f"`{name}` is fixed when an optimizer is made")
        super().__setattr__(name, value)

    @property
    def variables(self) -> list[Variable]:
        """The iterations, the learning rate, and then slots such as Adam's moments."""
        return [Variable._around(handle, name) for name, handle in _core.optimizer_variables(self._handle)]

    @property
    def iterations(self) -> Variable:
        """How many steps have been taken."""
        return self._iterations

    @property
    def learning_rate(self) -> Variable:
        """Every step reads it, so a callback may set it."""
        return self._learning_rate

    @learning_rate.setter
    def learning_rate(self, value: Any) -> None:
        self._learning_rate.assign(value)

    def apply(self, grads: Sequence[Any], trainable_variables: Sequence[Variable]) -> None:
        """Takes one step. A variable whose gradient is None is left alone."""
        if len(grads) != len(trainable_variables):
            raise ValueError(f"there are {len(grads)} gradients for {len(trainable_variables)} variables")
        enclosing = _tracing.current_trace()
        trace = enclosing or _tracing.Trace()
        values = [0 if gradient is None else trace.value(cast(gradient)) for gradient in grads]
        weights = [weight._handle for weight in trainable_variables]
        trace.once(lambda: _core.optimizer_apply(self._handle, trace.builder, values, weights))
        if enclosing is None:
            _core.function_run(trace.finish([]), [])

    def apply_gradients(self, grads_and_vars: Iterable[tuple[Any, Variable]]) -> Variable:
        """`apply`, for pairs of a gradient and its variable. Returns `iterations`."""
        pairs = list(grads_and_vars)
        self.apply([gradient for gradient, _ in pairs], [variable for _, variable in pairs])
        return self.iterations


class SGD(Optimizer):
    """Gradient descent, with momentum if asked for."""

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.0, nesterov: bool = False, **kwargs: Any
    ) -> None:
        super().__init__("sgd", learning_rate, {"momentum": momentum, "nesterov": nesterov}, **kwargs)


class Adam(Optimizer):
    """Adam (Kingma and Ba, 2014)."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        **kwargs: Any,
    ) -> None:
        settings = {"beta_1": beta_1, "beta_2": beta_2, "epsilon": epsilon, "amsgrad": amsgrad}
        super().__init__("adam", learning_rate, settings, **kwargs)


class RMSprop(Optimizer):
    """Divides each gradient by the root of a moving mean of its square."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        centered: bool = False,
        **kwargs: Any,
    ) -> None:
        settings = {"rho": rho, "momentum": momentum, "epsilon": epsilon, "centered": centered}
        super().__init__("rmsprop", learning_rate, settings, **kwargs)


def get(identifier: str | Optimizer) -> Optimizer:
    """The optimizer itself, or a new one of that name with its defaults."""
    if isinstance(identifier, Optimizer):
        return identifier
    known: dict[str, Any] = {"adam": Adam, "rmsprop": RMSprop, "sgd": SGD}
    optimizer: Optimizer = look_up("optimizer", str(identifier).lower(), known)()
    return optimizer
