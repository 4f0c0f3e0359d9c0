"""Sparse tensors, as `tf.io.VarLenFeature` gives them."""

from ._sparse import SparseTensor, to_dense

__all__ = ["SparseTensor", "to_dense"]
