"""Losses. A function gives a value for each sample, and a class also weighs and reduces them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._conversion import convert_to_tensor
from .._dtypes import DTypeLike
from .._tensor import Tensor
from .._tracing import apply, apply_many
from ._arguments import look_up, require_float32, snake_case
from ._tensors import as_tensor, cast, get_mask, match_ranks

__all__ = [
    "MAE",
    "MSE",
    "BinaryCrossentropy",
    "CategoricalCrossentropy",
    "Loss",
    "MeanAbsoluteError",
    "MeanSquaredError",
    "SparseCategoricalCrossentropy",
    "binary_crossentropy",
    "categorical_crossentropy",
    "get",
    "mae",
    "mean_absolute_error",
    "mean_squared_error",
    "mse",
    "sparse_categorical_crossentropy",
]

_DEFAULT_REDUCTION = "sum_over_batch_size"
_REDUCTIONS = (_DEFAULT_REDUCTION, "sum", "mean", "mean_with_sample_weight", "none", None)


def _compare(op: str, y_true: Any, y_pred: Any, **arguments: Any) -> Tensor:
    values, *mask = apply_many(op, as_tensor(y_true), cast(y_pred), **arguments)
    if mask:
        values._keras_mask = mask[0]
    return values


def mean_squared_error(y_true: Any, y_pred: Any) -> Tensor:
    """The mean of the squared differences along the last axis."""
    return _compare("mean_squared_error", y_true, y_pred)


def mean_absolute_error(y_true: Any, y_pred: Any) -> Tensor:
    """The mean of the absolute differences along the last axis."""
    return _compare("mean_absolute_error", y_true, y_pred)


def binary_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: float = 0.0, axis: int = -1
) -> Tensor:
    """The cross-entropy for labels of 0 and 1, averaged along `axis`."""
    arguments = {"from_logits": from_logits, "label_smoothing": label_smoothing, "axis": axis}
    return _compare("binary_crossentropy", y_true, y_pred, **arguments)


def categorical_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: float = 0.0, axis: int = -1
) -> Tensor:
    """The cross-entropy for one-hot labels."""
    arguments = {"from_logits": from_logits, "label_smoothing": label_smoothing, "axis": axis}
    return _compare("categorical_crossentropy", y_true, y_pred, **arguments)


def sparse_categorical_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, ignore_class: int | None = None, axis: int = -1
) -> Tensor:
    """The cross-entropy for labels that are class numbers."""
    arguments = {"from_logits": from_logits, "ignore_class": ignore_class, "axis": axis}
    return _compare("sparse_categorical_crossentropy", y_true, y_pred, **arguments)


mse = MSE = mean_squared_error
mae = MAE = mean_absolute_error


class Loss:
    """The base class. A subclass defines `call(y_true, y_pred)`, which gives a value for each sample."""

    def __init__(
        self, name: str | None = None, reduction: str | None = _DEFAULT_REDUCTION, dtype: DTypeLike | None = None
    ) -> None:
        require_float32(self, dtype)
        if reduction not in _REDUCTIONS:
            raise ValueError(f"`reduction` must be one of {_REDUCTIONS}, not {reduction!r}")
        self.name, self.reduction = name or snake_case(type(self).__name__), reduction

    def call(self, y_true: Any, y_pred: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define call(y_true, y_pred)")

    def _values(self, y_true: Any, y_pred: Any) -> Any:
        return self.call(cast(y_true), cast(y_pred))

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        values = convert_to_tensor(self._values(y_true, y_pred))
        masks = [mask for mask in (get_mask(y_pred), get_mask(values)) if mask is not None]
        if len(masks) == 2:
            masks = [masks[0] & masks[1]]
        weights = [] if sample_weight is None else [as_tensor(sample_weight)]
        return apply(
            "reduce_loss", cast(values), *weights, *masks, reduction=self.reduction or "none", masked=bool(masks)
        )


class _FunctionLoss(Loss):
    def __init__(
        self,
        fn: Callable[..., Any],
        reduction: str | None = _DEFAULT_REDUCTION,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(name or getattr(fn, "__name__", None), reduction, dtype)
        self.fn, self._fn_arguments = fn, arguments
        vars(self).update(arguments)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return self.fn(*match_ranks(cast(y_true), cast(y_pred)), **self._fn_arguments)

    def _values(self, y_true: Any, y_pred: Any) -> Any:
        if type(self).call is _FunctionLoss.call and getattr(self.fn, "__module__", None) == __name__:
            return self.fn(y_true, y_pred, **self._fn_arguments)  # Our ops take labels as they come.
        return super()._values(y_true, y_pred)


class MeanSquaredError(_FunctionLoss):
    """`mean_squared_error`, reduced."""

    def __init__(
        self, reduction: str | None = _DEFAULT_REDUCTION, name: str | None = None, dtype: DTypeLike | None = None
    ) -> None:
        super().__init__(mean_squared_error, reduction, name, dtype)


class MeanAbsoluteError(_FunctionLoss):
    """`mean_absolute_error`, reduced."""

    def __init__(
        self, reduction: str | None = _DEFAULT_REDUCTION, name: str | None = None, dtype: DTypeLike | None = None
    ) -> None:
        super().__init__(mean_absolute_error, reduction, name, dtype)


class _Crossentropy(_FunctionLoss):
    _function: Callable[..., Tensor]

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = _DEFAULT_REDUCTION,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        arguments = {"from_logits": from_logits, "label_smoothing": label_smoothing, "axis": axis}
        super().__init__(type(self)._function, reduction, name, dtype, **arguments)


class BinaryCrossentropy(_Crossentropy):
    """`binary_crossentropy`, reduced."""

    _function = binary_crossentropy


class CategoricalCrossentropy(_Crossentropy):
    """`categorical_crossentropy`, reduced."""

    _function = categorical_crossentropy


class SparseCategoricalCrossentropy(_FunctionLoss):
    """`sparse_categorical_crossentropy`, reduced."""

    def __init__(
        self,
        from_logits: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = _DEFAULT_REDUCTION,
        axis: int = -1,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        arguments = {"from_logits": from_logits, "ignore_class": ignore_class, "axis": axis}
        super().__init__(sparse_categorical_crossentropy, reduction, name, dtype, **arguments)


_BY_NAME: dict[str, Any] = {name: globals()[name] for name in __all__ if name not in ("Loss", "get")}
_BY_NAME |= {"bce": binary_crossentropy, "BCE": binary_crossentropy}


def get(identifier: Any) -> Callable[..., Any]:
    """The loss for a name, a class or a callable."""
    if not callable(identifier):
        identifier = look_up("loss", identifier, _BY_NAME)
    loss: Callable[..., Any] = identifier() if isinstance(identifier, type) else identifier
    return loss
