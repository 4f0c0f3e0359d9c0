"""`tf.data`, with TensorFlow 1's ways to iterate and to describe elements."""

from __future__ import annotations

from typing import Any

from ... import data as _data
from ...data._legacy import get_output_classes, get_output_shapes, get_output_types
from .._mirror import mirror
from ._graphs import refusal

__all__ = [
    "get_output_classes",
    "get_output_shapes",
    "get_output_types",
    "make_initializable_iterator",
    "make_one_shot_iterator",
]

make_initializable_iterator = refusal("make_initializable_iterator")


def make_one_shot_iterator(dataset: Any) -> _data.Iterator:
    """`iter(dataset)`. Each `get_next()` gives the next element itself, as there is no session to run it in."""
    if not isinstance(dataset, _data.Dataset):
        raise TypeError(f"`dataset` must be a Dataset, not {dataset!r:.100}")
    return dataset.make_one_shot_iterator()


class Iterator(_data.Iterator):
    """Its constructors for graphs raise an error that shows the port."""

    from_structure = staticmethod(refusal("from_structure"))
    from_string_handle = staticmethod(refusal("from_string_handle"))


mirror(__name__, "feedline.data")
