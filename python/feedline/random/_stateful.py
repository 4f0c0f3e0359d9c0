"""Random tensors whose seeds are fixed when the op is applied."""

from __future__ import annotations

import functools
from typing import Any

from .. import _dtypes
from .._dtypes import DTypeLike
from .._seeds import apply_random
from .._tensor import Tensor
from . import _distributions


def _source(seed: int | None) -> _distributions.Source:
    return functools.partial(apply_random, seed=seed)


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
    return _distributions.uniform(_source(seed), shape, minval, maxval, dtype)


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: DTypeLike = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Floats from a normal distribution. `mean` and `stddev` may be tensors that broadcast with `shape`."""
    return _distributions.normal(_source(seed), shape, mean, stddev, dtype)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: DTypeLike = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """As `normal`, but whatever falls two deviations or more from the mean is drawn again."""
    return _distributions.truncated_normal(_source(seed), shape, mean, stddev, dtype)


def shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """`value` with its first axis in a random order."""
    return _distributions.shuffle(_source(seed), value)


def categorical(
    logits: Any, num_samples: Any, dtype: DTypeLike | None = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """For each row of `logits`, `num_samples` classes drawn by the softmax of that row."""
    return _distributions.categorical(_source(seed), logits, num_samples, dtype)


def gamma(
    shape: Any,
    alpha: Any,
    beta: Any = None,
    dtype: DTypeLike = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Samples of `shape` for each concentration `alpha` and rate `beta`, whose axes come last."""
    return _distributions.gamma(_source(seed), _distributions.shape_for_each(shape, alpha, beta), alpha, beta, dtype)


def poisson(
    shape: Any, lam: Any, dtype: DTypeLike = _dtypes.float32, seed: int | None = None, name: str | None = None
) -> Tensor:
    """Counts of `shape` for each rate `lam`, whose axes come last."""
    return _distributions.poisson(_source(seed), _distributions.shape_for_each(shape, lam), lam, dtype)
