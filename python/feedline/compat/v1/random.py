"""`tf.random`, with TensorFlow 1's names and arguments."""

from __future__ import annotations

from typing import Any

from ... import random as _random
from .._mirror import mirror
from ._signatures import with_old_signature

__all__ = ["multinomial", "set_random_seed"]

set_random_seed = _random.set_seed


def multinomial(
    logits: Any, num_samples: Any, seed: int | None = None, name: str | None = None, output_dtype: Any = None
) -> Any:
    """The old name of `categorical`."""
    return _random.categorical(logits, num_samples, dtype=output_dtype or "int64", seed=seed)


mirror(__name__, "feedline.random", with_old_signature)
