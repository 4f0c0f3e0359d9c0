"""Trigonometry, special functions, bits, segments and counts, against NumPy and Python's math."""

import math
import statistics

import numpy as np
import pytest
from gradients import check_gradient, gradients_of

import feedline as tf

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
RANDOM = np.random.default_rng(0)
UNIT, WIDE = RANDOM.uniform(0.05, 0.95, (2, 3)), RANDOM.uniform(1.1, 4, (2, 3))
assert_equal = np.testing.assert_array_equal


def each(function):
    return np.vectorize(function, otypes=[float])


FUNCTIONS = [
    *((getattr(tf, name), getattr(np, name), WIDE) for name in ["sin", "cos", "sinh", "cosh"]),
    *((getattr(tf, f"a{name}"), getattr(np, f"arc{name}"), UNIT) for name in ["sin", "cos", "tan", "sinh", "tanh"]),
    (tf.tan, np.tan, UNIT),
    (tf.acosh, np.arccosh, WIDE),
    (tf.math.erfc, each(math.erfc), UNIT),
    (tf.math.lgamma, each(math.lgamma), WIDE),
    (tf.math.ndtri, each(statistics.NormalDist().inv_cdf), UNIT),
    (lambda x: tf.math.erf(tf.math.erfinv(-x)), np.negative, UNIT),
    (tf.math.log_sigmoid, lambda x: -np.log1p(np.exp(-x)), WIDE),
    (lambda x: tf.atan2(x, 0.5 - x * x), lambda x: np.arctan2(x, 0.5 - x * x), UNIT),
    (lambda x: tf.math.xlogy(x, x), lambda x: x * np.log(x), UNIT),
    (lambda x: tf.math.xlog1py(x, x), lambda x: x * np.log1p(x), UNIT),
    (lambda x: tf.math.polyval([2, -1, 3], x), lambda x: np.polyval([2, -1, 3], x), UNIT),
    (lambda x: tf.math.cumprod(x, 1, reverse=True), lambda x: np.cumprod(x[:, ::-1], 1)[:, ::-1], WIDE),
    (lambda x: tf.math.top_k(x, 2).values, lambda x: -np.sort(-x)[:, :2], WIDE),
]


@pytest.mark.parametrize(("ours", "theirs", "x"), FUNCTIONS)
def test_functions_of_floats_and_their_slopes(ours, theirs, x):
    for dtype in FLOATS:
        for items in x.astype(dtype), x[:0].astype(dtype):
            found, tolerance = ours(tf.constant(items)), 20 * np.finfo(dtype).eps
            assert found.dtype == dtype
            np.testing.assert_allclose(found, theirs(items.astype(float)), tolerance, tolerance)
    check_gradient(ours, x)


def test_special_functions_keep_their_digits_in_the_tails():
    shares = 10.0 ** -np.arange(1, 300, 7)
    np.testing.assert_allclose(tf.math.ndtri(shares), each(statistics.NormalDist().inv_cdf)(shares), 1e-14)
    np.testing.assert_allclose(each(math.erf)(tf.math.erfinv(shares)), shares, 1e-14)
    assert_equal(tf.math.erfinv([-1.0, 1, 2, 0]), [-np.inf, np.inf, np.nan, 0])
    at_half = -np.euler_gamma - 2 * np.log(2)
    np.testing.assert_allclose(
        tf.math.digamma(np.array([1, 0.5, -0.5, -1])), [-np.euler_gamma, at_half, at_half + 2, np.nan], 1e-13
    )


def test_running_sums_of_exponentials_do_not_overflow():
    x = np.array([-np.inf, -np.inf, 1000, 999, 1000, np.inf, np.inf])
    np.testing.assert_allclose(tf.math.cumulative_logsumexp(x), np.logaddexp.accumulate(x), 1e-15)


def test_zero_wins_over_infinity():
    for function in tf.math.xlogy, tf.math.xdivy, tf.math.xlog1py, lambda x, y: tf.math.multiply_no_nan(y, x):
        assert_equal(function(0.0, [0.0, -1, np.inf, np.nan]), [0, 0, 0, 0])
    assert_equal(tf.math.reciprocal_no_nan([0.0, 4]), [0, 0.25])


def test_selu_has_its_right_hand_slope_at_zero():
    np.testing.assert_allclose(gradients_of(tf.nn.selu, np.zeros(1))[0], 1.0507009873554805)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_functions_at_their_limits(dtype):
    info = np.iinfo(dtype)
    x = np.array([info.min, info.min + 1, 0, 7, info.max], dtype)
    for distance, held in (3, 3), (100, info.bits - 1):
        assert_equal(tf.bitwise.left_shift(x, distance), x << np.array(held, dtype))
        assert_equal(tf.bitwise.right_shift(x, distance), x >> np.array(held, dtype))
    assert_equal(tf.bitwise.bitwise_xor(tf.bitwise.bitwise_or(x, 5), tf.bitwise.bitwise_and(x, 3)), (x | 5) ^ (x & 3))
    assert_equal(tf.bitwise.invert(x), ~x)
    for divisor in [3, -1, -2] if info.min else [3]:
        remainders = np.array([abs(n) % abs(divisor) * (1 if n > 0 else -1) for n in x.tolist()], dtype)
        assert_equal(tf.truncatemod(x, divisor), remainders)
        assert_equal(tf.truncatediv(x, divisor) * divisor + remainders, x)
    for target in map(np.iinfo, INTEGERS):
        assert tf.saturate_cast(x, target.dtype).numpy().tolist() == [
            min(max(n, target.min), target.max) for n in x.tolist()
        ]
    low, high = tf.saturate_cast([-np.inf, np.inf], dtype).numpy().tolist()
    assert low == info.min
    assert info.max * 0.9999 < high <= info.max


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@pytest.mark.parametrize("kind", ["sum", "prod", "max", "min", "mean"])
def test_segments(kind, dtype):
    x, ids = RANDOM.integers(1, 4, (6, 2)).astype(dtype), np.array([0, 0, 0, 0, 2, 2])
    first, last = (getattr(np, kind)(x[ids == i], axis=0) for i in (0, 2))
    expected = np.array([first, [kind == "prod"] * 2, last])
    assert_equal(getattr(tf.math, f"segment_{kind}")(x, ids), expected.astype(dtype), strict=True)
    assert getattr(tf.math, f"segment_{kind}")(x[:0], []).shape == (0, 2)

    info = (np.finfo if dtype in FLOATS else np.iinfo)(dtype)
    found = getattr(tf.math, f"unsorted_segment_{kind}")(x[::-1].reshape(2, 3, 2), (ids[::-1] - 1).reshape(2, 3), 2)
    assert found.numpy().tolist() == [[{"prod": 1, "max": info.min, "min": info.max}.get(kind, 0)] * 2, last.tolist()]


@pytest.mark.parametrize("kind", ["sum", "max", "min", "mean", "sqrt_n"])
def test_segment_slopes(kind):
    check_gradient(lambda x: getattr(tf.math, f"unsorted_segment_{kind}")(x, [1, -1, 1, 0], 2), RANDOM.random((4, 2)))


def test_counts():
    ids, weights = RANDOM.integers(0, 5, (3, 8)), RANDOM.random((3, 8))
    assert_equal(tf.math.bincount(ids, minlength=7), np.bincount(ids.ravel(), minlength=7))
    assert_equal(tf.math.bincount(ids, weights, maxlength=3), np.bincount(ids.ravel(), weights.ravel())[:3])
    present = tf.math.bincount(ids, maxlength=4, axis=-1, binary_output=True)
    assert_equal(present, [np.bincount(row, minlength=4)[:4] > 0 for row in ids])
    assert tf.math.bincount([]).shape == (0,)
    assert_equal(tf.math.confusion_matrix([0, 1, 1], [1, 1, 1]), [[0, 1], [0, 2]])
    assert_equal(tf.math.confusion_matrix([0, 1], [1, 0], 2, [0.5, 2], tf.float32), [[0, 0.5], [2, 0]])
    values = [-9.0, 0, 1, 2.5, 4, np.inf]
    assert_equal(tf.histogram_fixed_width_bins(values, [0, 4], 4), [0, 0, 1, 2, 3, 3])
    assert_equal(tf.histogram_fixed_width(values, [0, 4], 4), [2, 1, 1, 2])
    assert_equal(tf.math.invert_permutation([2, 0, 1]), [1, 2, 0])
    assert tf.math.zero_fraction([0, 1, 0, 0]) == 0.75
    assert tf.math.is_non_decreasing([1, 1, 2])
    assert not tf.math.is_strictly_increasing([1, 1, 2])


def test_the_greatest_few():
    assert_equal(tf.math.top_k([1, 5, 3, 5], 3), [[5, 5, 3], [1, 3, 2]])
    scores = [[1.0, 3, 3], [1, 2, 3], [1, 2, 3], [np.nan, 0, 9]]
    assert_equal(tf.math.in_top_k([2, 1, 3, 2], scores, 1), [True, False, False, False])


def test_sizes_may_differ_from_element_to_element():
    def count(n):
        ids = tf.range(n) // 2
        return tf.math.bincount(ids), tf.math.segment_sum(ids, ids), tf.math.top_k(ids, n // 2).indices

    found = [
        [part.tolist() for part in parts] for parts in tf.data.Dataset.range(0, 6, 5).map(count).as_numpy_iterator()
    ]
    assert found == [[[], [], []], [[2, 2, 1], [0, 2, 2], [4, 2]]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tf.truncatediv(1, 0), "division by zero"),
        (lambda: tf.math.segment_sum([1, 2], [1, 0]), "must be sorted"),
        (lambda: tf.math.segment_max([1], [-1]), "out of range"),
        (lambda: tf.math.segment_sum([1, 2], [0]), "must start with"),
        (lambda: tf.math.unsorted_segment_sum([1], [2], 2), "out of range for 2 segments"),
        (lambda: tf.math.unsorted_segment_sum([1], [0], -1), "cannot be negative"),
        (lambda: tf.math.bincount([1, -1]), "negative values"),
        (lambda: tf.math.confusion_matrix([0], [2], 2), "number of classes"),
        (lambda: tf.math.confusion_matrix([0], [0, 1]), "one prediction"),
        (lambda: tf.math.invert_permutation([0, 0]), "each index once"),
        (lambda: tf.math.top_k([1], 2), "greater than the size"),
        (lambda: tf.histogram_fixed_width([1.0], [2, 2]), "from low to high"),
        (lambda: tf.histogram_fixed_width([np.nan], [0, 2]), "NaN"),
    ],
)
def test_bad_values_are_named(call, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        call()
