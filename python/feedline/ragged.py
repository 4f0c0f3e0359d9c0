"""Functions of ragged tensors."""

from ._ragged_creation import constant, map_flat_values, range, stack
from ._ragged_indexing import boolean_mask
from ._row_splits import row_splits_to_segment_ids, segment_ids_to_row_splits

__all__ = [
    "boolean_mask",
    "constant",
    "map_flat_values",
    "range",
    "row_splits_to_segment_ids",
    "segment_ids_to_row_splits",
    "stack",
]
