"""Marks for TensorFlow's source converter."""

from typing import Any

__all__ = ["do_not_convert"]


def do_not_convert(func: Any = None) -> Any:
    """A decorator, with or without parentheses, that leaves `func` as it is."""
    return do_not_convert if func is None else func
