"""Linear algebra."""

from __future__ import annotations

from typing import Any

from ._complex import conj
from ._conversion import convert_alike
from ._dtypes import DTypeLike, as_dtype
from ._tensor import Tensor
from ._tracing import apply


def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: DTypeLike | None = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product over the last two axes. The axes before them broadcast.

    An adjoint is a conjugate transpose. The `_is_sparse` and `grad_` arguments are only tuning hints.
    """
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("an operand of matmul takes transpose_ or adjoint_, not both")
    left, right = convert_alike(a, b)
    operands = [conj(left) if adjoint_a else left, conj(right) if adjoint_b else right]
    if output_type is not None:
        operands = [apply("cast", operand, dtype=as_dtype(output_type)._code) for operand in operands]
    return apply(
        "matmul", *operands, transpose_a=bool(transpose_a or adjoint_a), transpose_b=bool(transpose_b or adjoint_b)
    )
