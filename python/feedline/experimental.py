"""The names of `tf.experimental` that datasets use."""

from .data._optional import Optional

__all__ = ["Optional"]
