import itertools

import numpy as np
import pytest
from gradients import check_gradient

import feedline as tf
from feedline._tracing import apply

SHAPES = [
    ((3, 4), (4, 2)),
    ((2, 3, 4), (4, 2)),
    ((3, 4), (5, 4, 2)),
    ((2, 1, 3, 4), (3, 4, 2)),
    ((1, 3, 1), (2, 1, 1, 2)),
]
TRANSPOSES = list(itertools.product([False, True], repeat=2))


def operands(shapes, transposes, dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(0, 6, shape).astype(dtype) for shape in shapes)
    stored = [np.swapaxes(x, -1, -2) if transposed else x for x, transposed in zip((a, b), transposes, strict=True)]
    return stored, a @ b


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int32", "int64", "uint8"])
@pytest.mark.parametrize("transposes", TRANSPOSES)
def test_products_broadcast_and_transpose(dtype, transposes):
    empty = [((0, 4), (4, 2)), ((2, 3, 0), (0, 2)), ((3, 4), (4, 0)), ((0, 3, 4), (1, 4, 2))]
    for shapes in [*SHAPES, *empty, ((9, 40, 50), (9, 50, 70))]:
        stored, expected = operands(shapes, transposes, dtype)
        np.testing.assert_array_equal(tf.matmul(*stored, *transposes).numpy(), expected, strict=True)


@pytest.mark.parametrize("shapes", SHAPES)
@pytest.mark.parametrize(("transpose_a", "transpose_b"), TRANSPOSES)
def test_gradients(shapes, transpose_a, transpose_b):
    stored, _ = operands(shapes, (transpose_a, transpose_b), "float64")
    check_gradient(lambda *xs: apply("matmul", *xs, transpose_a=transpose_a, transpose_b=transpose_b), *stored, [1, 2])


def test_operator_adjoints_and_output_type():
    a = np.array([[1, 2], [3, 100]], np.int8)
    np.testing.assert_array_equal(a @ tf.constant(a), a @ a)
    np.testing.assert_array_equal(tf.constant(a) @ [[1], [0]], [[1], [3]])
    wide = tf.matmul(a, a, adjoint_b=True, output_type=tf.int32)
    np.testing.assert_array_equal(wide.numpy(), a.astype(np.int32) @ a.T, strict=True)


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (np.ones((2, 3)), np.ones((2, 3)), "3 columns meet 2 rows"),
        (np.ones(3), np.ones((3, 1)), "two axes"),
        (np.ones((2, 1, 1)), np.ones((3, 1, 1)), "broadcast"),
        (tf.constant([[1]]), tf.constant([[1.0]]), "do not mix"),
        ([["a"]], [["b"]], "needs numbers"),
    ],
)
def test_unfit_operands_are_refused(a, b, words):
    with pytest.raises(tf.errors.InvalidArgumentError, match=words):
        tf.matmul(a, b)
