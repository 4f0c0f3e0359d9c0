"""Hints for TensorFlow's graph optimizer, which change nothing here."""

__all__ = ["set_experimental_options", "set_jit"]


def set_jit(enabled: bool | str) -> None:
    """Does nothing."""


def set_experimental_options(options: dict[str, object]) -> None:
    """Does nothing."""
