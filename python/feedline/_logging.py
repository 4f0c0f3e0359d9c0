"""The logger that set-up code asks for."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import logging


def get_logger() -> logging.Logger:
    """The logger of `tf.logging`. feedline itself writes nothing to it."""
    import logging  # Slow to import, and seldom needed.

    logger = logging.getLogger("feedline")
    if not logger.hasHandlers():
        logger.addHandler(logging.StreamHandler())
    return logger
