"""Functions of string tensors."""

from __future__ import annotations

from typing import Any

from . import _dtypes
from ._conversion import convert_to_tensor
from ._ragged import RaggedTensor
from ._tracing import apply_many

__all__ = ["unicode_decode"]


def unicode_decode(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The code points of each string, as int32 along a new last axis, which is ragged unless `input` is a scalar."""
    if input_encoding.upper() not in ("UTF-8", "UTF8"):
        raise NotImplementedError(f"`input_encoding` can only be 'UTF-8', not {input_encoding!r}")

    def decode(strings: Any) -> Any:
        if isinstance(strings, RaggedTensor):
            return strings.with_values(decode(strings.values))
        if strings.ndim is None:
            raise ValueError("`input` needs a known rank: give it one with `set_shape` or `tf.ensure_shape`")
        if strings.ndim > 1:
            return decode(RaggedTensor._from_dense(strings))
        codes, row_splits = apply_many(
            "unicode_decode",
            strings,
            errors=errors,
            replacement_char=replacement_char,
            replace_control_characters=replace_control_characters,
        )
        return RaggedTensor(codes, row_splits) if strings.ndim else codes

    return decode(convert_to_tensor(input, _dtypes.string))
