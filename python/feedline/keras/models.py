"""Models: layers that can be compiled and trained."""

from ._model import Model
from ._sequential import Sequential

__all__ = ["Model", "Sequential"]
