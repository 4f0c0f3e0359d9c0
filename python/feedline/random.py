"""Random tensors. Inside `map` they depend on the seeds, the epoch and the element, and never on the threads."""

from __future__ import annotations

from typing import Any

from . import _dtypes
from ._conversion import convert_to_tensor
from ._dtypes import DTypeLike, as_dtype
from ._seeds import apply_random, set_seed
from ._shaping import broadcast_to, convert_integers
from ._tensor import Tensor

__all__ = ["normal", "set_seed", "truncated_normal", "uniform"]


def _is_number(value: Any, number: int) -> bool:
    return isinstance(value, int | float) and value == number


def _stretch(unit: Tensor, scale: Any, offset: Any) -> Tensor:
    scaled = unit if _is_number(scale, 1) else unit * convert_to_tensor(scale, unit.dtype)
    return scaled if _is_number(offset, 0) else scaled + convert_to_tensor(offset, unit.dtype)


def _draw(op: str, shape: Any, dtype: DTypeLike, seed: int | None) -> Tensor:
    return apply_random(op, convert_integers(shape), seed=seed, dtype=as_dtype(dtype)._code)


def _integers(shape: Tensor, minval: Any, maxval: Any, dtype: DTypeLike, seed: int | None) -> Tensor:
    if maxval is None:
        raise ValueError("random integers need a maxval")
    bounds = [convert_to_tensor(bound, dtype) for bound in (minval, maxval)]
    spread = [bound if bound.shape.rank == 0 else broadcast_to(bound, shape) for bound in bounds]
    return apply_random("random_integers", shape, *spread, seed=seed)


def uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: DTypeLike = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Floats or integers from `minval` up to, but without, `maxval`, which for floats is 1 by default.

    The bounds may be tensors that broadcast with `shape`.
    """
    if as_dtype(dtype).is_integer:
        return _integers(convert_integers(shape), minval, maxval, dtype, seed)
    width = 1 if maxval is None else maxval
    if not _is_number(minval, 0):
        width = convert_to_tensor(width, dtype) - convert_to_tensor(minval, dtype)
    return _stretch(_draw("random_uniform", shape, dtype, seed), width, minval)


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: DTypeLike = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Floats from a normal distribution. `mean` and `stddev` may be tensors that broadcast with `shape`."""
    return _stretch(_draw("random_normal", shape, dtype, seed), stddev, mean)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: DTypeLike = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """As `normal`, but whatever falls two deviations or more from the mean is drawn again."""
    return _stretch(_draw("truncated_normal", shape, dtype, seed), stddev, mean)
