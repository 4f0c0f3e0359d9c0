"""Older names for what is in `tf.random`."""

from ._generator import Algorithm, Generator, get_global_generator, set_global_generator
from ._stateless import fold_in as stateless_fold_in
from ._stateless import split as stateless_split
from ._stateless import stateless_shuffle

__all__ = [
    "Algorithm",
    "Generator",
    "get_global_generator",
    "set_global_generator",
    "stateless_fold_in",
    "stateless_shuffle",
    "stateless_split",
]
