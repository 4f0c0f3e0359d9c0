"""Compares feedline's float32 matrix product with NumPy's OpenBLAS, on one thread.

Both are timed without Python's overhead: feedline's product is repeated inside one traced function, and NumPy's over a
broadcast batch, for which it calls OpenBLAS once a matrix.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["FEEDLINE_THREADS"] = "1"

import numpy as np
import numpy.typing as npt

import feedline as tf
from feedline import _core
from feedline._tracing import Trace, recording_into

Matrix = npt.NDArray[np.float32]

# What it is; rows, depth and columns; whether a and b are stored transposed.
PRODUCTS = [
    ("mlp, hidden layer", 32, 10, 64, False, False),
    ("mlp, its kernel's gradient", 10, 32, 64, True, False),
    ("mlp, output layer", 32, 64, 1, False, False),
    ("mlp, its kernel's gradient", 64, 32, 1, True, False),
    ("mlp, its input's gradient", 32, 1, 64, False, True),
    ("text, convolution", 12800, 96, 32, False, False),
    ("text, its kernel's gradient", 96, 12800, 32, True, False),
    ("text, its input's gradient", 12800, 192, 16, False, True),
    ("square", 256, 256, 256, False, False),
    ("square", 1024, 1024, 1024, False, False),
    ("square, a transposed", 1024, 1024, 1024, True, False),
    ("square, b transposed", 1024, 1024, 1024, False, True),
]


def ours(a: Matrix, b: Matrix, transpose_a: bool, transpose_b: bool, repeats: int) -> Callable[[], object]:
    operands, trace = [tf.constant(a), tf.constant(b)], Trace()
    with recording_into(trace):
        x, y = (trace.input(tf.TensorSpec(operand.shape)) for operand in operands)
        function = trace.finish([tf.matmul(x, y, transpose_a, transpose_b) for _ in range(repeats)])
    return lambda: _core.function_run(function, operands)


def theirs(a: Matrix, b: Matrix, transpose_a: bool, transpose_b: bool, repeats: int) -> Callable[[], object]:
    a, b = a.T if transpose_a else a, b.T if transpose_b else b
    batch, out = np.broadcast_to(a, (repeats, *a.shape)), np.empty((repeats, len(a), b.shape[1]), np.float32)
    return lambda: np.matmul(batch, b, out=out)


def best_seconds(*jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that each meets the same noise."""
    best = [float("inf")] * len(jobs)
    for _ in range(30):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def main() -> None:
    rng = np.random.default_rng(0)
    print(f"{'product':<28}{'rows x depth x columns':>24}{'feedline us':>13}{'OpenBLAS us':>13}{'speed-up':>10}")
    for name, rows, depth, columns, transpose_a, transpose_b in PRODUCTS:
        a = rng.standard_normal((depth, rows) if transpose_a else (rows, depth), np.float32)
        b = rng.standard_normal((columns, depth) if transpose_b else (depth, columns), np.float32)
        repeats = 30 if rows * depth * columns < 1e6 else 1
        jobs = (side(a, b, transpose_a, transpose_b, repeats) for side in (ours, theirs))
        our_time, their_time = (seconds / repeats * 1e6 for seconds in best_seconds(*jobs))
        sizes = f"{rows} x {depth} x {columns}"
        print(f"{name:<28}{sizes:>24}{our_time:>13.2f}{their_time:>13.2f}{their_time / our_time:>10.2f}")


if __name__ == "__main__":
    main()
