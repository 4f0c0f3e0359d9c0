import math

import numpy as np
import pytest
from gradients import traced

import feedline as tf


@pytest.fixture(autouse=True)
def seeded():
    tf.random.set_seed(7)
    yield
    tf.random.set_seed(None)


# What TensorFlow 2.19 gives for the first call after set_seed(7).
@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda: tf.random.uniform([20000]), [0.89833558, 0.79052055, 0.22354627]),
        (lambda: tf.random.uniform([3], -1.5, 2.5, seed=3), [0.10435152, 0.00735569, -0.26282883]),
        (lambda: tf.random.uniform([3], dtype=tf.float16), [0.84570312, 0.73925781, 0.10839844]),
        (lambda: tf.random.uniform([3], dtype=tf.float64), [0.67563113, 0.037215926, 0.42797528]),
        (lambda: tf.random.uniform([3], -5, 100, tf.int32), [89, 95, -3]),
        (lambda: tf.random.uniform([3], -5, 100, tf.int64), [69, 80, 61]),
        (lambda: tf.random.normal([20001], 1, 2), [2.3524175, 1.2268835, 3.4005637]),
        (lambda: tf.random.normal([20001], dtype=tf.float64), [-0.12784621, -1.8091219, 2.0438735]),
        (lambda: tf.random.truncated_normal([20001]), [-0.092716195, -0.81644601, -1.4513539]),
        (lambda: tf.random.truncated_normal([20001], dtype=tf.float64), [0.76536176, 0.10413687, 0.071744102]),
    ],
)
def test_first_draws_are_tensorflows(draw, expected):
    np.testing.assert_allclose(draw()[-3:], expected, rtol=1e-6)


@pytest.mark.parametrize("seed", [None, 3])
def test_calls_differ_and_set_seed_starts_them_again(seed):
    first, second = (tf.random.uniform([4], seed=seed).numpy().tolist() for _ in range(2))
    tf.random.set_seed(7)
    assert first != second
    assert [tf.random.uniform([4], seed=seed).numpy().tolist() for _ in range(2)] == [first, second]


@pytest.mark.parametrize("dtype", [tf.float16, tf.float32, tf.float64])
@pytest.mark.parametrize(
    ("draw", "mean", "deviation", "low", "high"),
    [
        (tf.random.uniform, 0.5, 12**-0.5, 0, np.nextafter(1, 0)),
        (tf.random.normal, 0, 1, -math.inf, math.inf),
        (tf.random.truncated_normal, 0, 0.8796, -2, 2),
    ],
)
def test_distributions(draw, mean, deviation, low, high, dtype):
    drawn = draw([50001], dtype=dtype)
    items = drawn.numpy().astype(float)
    assert drawn.dtype is dtype
    assert (items.mean(), items.std()) == pytest.approx((mean, deviation), abs=0.015)
    assert low <= items.min() and items.max() <= high


@pytest.mark.parametrize("dtype", [tf.int32, tf.int64, tf.float32])
def test_bounds_broadcast(dtype):
    drawn = np.floor(tf.random.uniform([200, 2], [-2, 10], [1, 12], dtype).numpy())
    assert (set(drawn[:, 0]), set(drawn[:, 1])) == ({-2, -1, 0}, {10, 11})


def test_the_widest_range_of_integers():
    drawn = tf.random.uniform([100], tf.int64.min, tf.int64.max, tf.int64).numpy()
    assert drawn.min() < -(2**62) and drawn.max() > 2**62


def test_shapes_and_bounds_may_be_traced():
    def draw(_, n):
        floats, integers = tf.random.normal([n, 2]), tf.random.uniform([n], n, n + 1, tf.int32)
        assert (floats.shape, integers.shape) == ([None, 2], [None])
        return [floats, integers]

    floats, integers = traced(draw, tf.TensorSpec([], tf.int32))(3)
    assert (floats.shape, integers.tolist()) == ((3, 2), [3, 3, 3])


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: tf.random.uniform([], dtype=tf.int32), "need a maxval"),
        (lambda: tf.random.uniform([], 3, 3, tf.int32), "3 and 3"),
        (lambda: tf.random.uniform([], 0, 3, tf.uint8), "int32 or int64"),
        (lambda: tf.random.normal([], dtype=tf.int32), "must be a float"),
        (lambda: tf.random.normal([2, -1]), "negative"),
    ],
)
def test_errors(draw, words):
    with pytest.raises(ValueError, match=words):
        draw()
