"""Hints for TensorFlow's two pools. They have no effect: FEEDLINE_THREADS sizes the one pool here."""

__all__ = [
    "get_inter_op_parallelism_threads",
    "get_intra_op_parallelism_threads",
    "set_inter_op_parallelism_threads",
    "set_intra_op_parallelism_threads",
]

_hints = {"inter": 0, "intra": 0}


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Remembers the hint."""
    _hints["inter"] = num_threads


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Remembers the hint."""
    _hints["intra"] = num_threads


def get_inter_op_parallelism_threads() -> int:
    """The last hint, or 0."""
    return _hints["inter"]


def get_intra_op_parallelism_threads() -> int:
    """The last hint, or 0."""
    return _hints["intra"]
