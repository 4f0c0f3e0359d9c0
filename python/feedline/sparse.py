"""Functions of sparse tensors."""

from ._sparse import SparseTensor, to_dense
from ._sparse_functions import (
    concat,
    expand_dims,
    from_dense,
    map_values,
    reduce_sum,
    reorder,
    reshape,
    retain,
    slice,
    transpose,
)

__all__ = [
    "SparseTensor",
    "concat",
    "expand_dims",
    "from_dense",
    "map_values",
    "reduce_sum",
    "reorder",
    "reshape",
    "retain",
    "slice",
    "to_dense",
    "transpose",
]
