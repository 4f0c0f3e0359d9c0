"""Reductions and scans against NumPy."""

import itertools

import numpy as np
import pytest
from gradients import check_gradient, gradients_of
from test_elementwise import FLOATS, INTEGERS, NUMBERS, assert_same, sample

import feedline as tf
from feedline._tracing import Trace, apply, recording_into

SHAPES = [(), (1,), (37,), (5, 300), (3, 17, 4), (2, 1, 3, 1), (3, 2, 4, 5)]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def all_axes(rank):
    return [None, *(axes for count in range(rank + 1) for axes in itertools.combinations(range(rank), count))]


def cases(dtype):
    return [(sample(dtype, shape), axes) for shape in SHAPES for axes in all_axes(len(shape))]


@pytest.mark.parametrize("dtype", NUMBERS)
def test_extremes(dtype):
    for x, axes in cases(dtype):
        assert_same(tf.reduce_max(x, axes), np.max(x, axes))
        assert_same(tf.reduce_min(x, axes, keepdims=True), np.min(x, axes, keepdims=True))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_sums_and_products_wrap(dtype):
    for x, axes in cases(dtype):
        assert_same(tf.reduce_sum(x, axes), np.sum(x, axes, dtype))
        assert_same(tf.reduce_prod(x | 1, axes), np.prod(x | 1, axes, dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_means_truncate_and_do_not_overflow(dtype):
    for x, axes in cases(dtype):
        x = x >> 30 if x.itemsize == 8 else x
        assert_same(tf.reduce_mean(x, axes), np.trunc(np.mean(x, axes)).astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (tf.reduce_sum, np.sum),
        (tf.reduce_mean, np.mean),
        (tf.reduce_prod, np.prod),
        (tf.math.reduce_variance, np.var),
        (tf.math.reduce_std, np.std),
        (tf.reduce_logsumexp, np.logaddexp.reduce),
    ],
)
def test_float_reductions(function, reference, dtype):
    rng, tolerance = np.random.default_rng(0), 30 * float(np.finfo(dtype).eps)
    for shape in SHAPES:
        x = rng.uniform(0.9, 1.1, shape).astype(dtype)
        for axes in all_axes(len(shape)):
            got, want = function(x, axes), reference(x.astype("float64"), axes)
            assert (got.dtype, got.shape) == (dtype, np.shape(want))
            np.testing.assert_allclose(got, want, tolerance, tolerance / 30)


def test_logsumexp_does_not_overflow():
    x = [[1000.0, 1000.0], [-np.inf, -np.inf], [np.inf, 1.0]]
    np.testing.assert_allclose(tf.reduce_logsumexp(x, 1), [1000 + np.log(2), -np.inf, np.inf])


def test_bools():
    for x, axes in cases("int8"):
        assert_same(tf.reduce_all(x != 3, axes), np.all(x != 3, axes))
        assert_same(tf.reduce_any(x == 3, axes), np.any(x == 3, axes))
        assert_same(tf.math.count_nonzero(x, axes), np.int64(np.count_nonzero(x, axes)))
    assert_same(tf.math.count_nonzero(["", "a", "0"], dtype=tf.int32), np.int32(2))


@pytest.mark.parametrize("shape", [(700, 301), (3, 200, 600), (900, 40, 7)])
def test_tensors_that_are_split_between_threads(shape):
    x = sample("int32", shape)
    for axes in all_axes(len(shape)):
        assert_same(tf.reduce_sum(x, axes), np.sum(x, axes, "int32"))


@pytest.mark.parametrize("axis", [None, 0])
def test_long_float32_sums_stay_accurate(axis):
    x = np.full((1_000_000, 2), 0.1, "float32")
    np.testing.assert_allclose(tf.reduce_sum(x, axis), np.sum(x, axis, "float64"), 1e-7)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_reducing_nothing(dtype):
    x, is_float = np.zeros((0, 2), dtype), dtype in FLOATS
    low, high = (-np.inf, np.inf) if is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    expected = {"sum": 0, "prod": 1, "mean": np.nan if is_float else 0, "max": low, "min": high}
    for name, value in expected.items():
        assert_same(getattr(tf, f"reduce_{name}")(x, 0), np.full(2, value, dtype))
        assert_same(getattr(tf, f"reduce_{name}")(x, 1), np.zeros(0, dtype))
    assert np.asarray(tf.reduce_all(x > 0)).view("uint8") == 1
    assert not tf.reduce_any(x > 0)


@pytest.mark.parametrize("dtype", ["bool", *NUMBERS])
def test_places_of_extremes(dtype):
    x = np.nan_to_num(sample(dtype, (4, 37, 5)))
    for axis in (0, 1, -1):
        assert_same(tf.argmax(x, axis), np.argmax(x, axis))
        assert_same(tf.argmin(x, axis, tf.int32), np.argmin(x, axis).astype("int32"))


def test_nan_is_no_extreme():
    x = [[np.nan, 1, 3, np.nan], [np.nan] * 4]
    assert (tf.argmax(x, 1).numpy().tolist(), tf.argmin(x, 1).numpy().tolist()) == ([2, 0], [1, 0])


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_cumsum(dtype, axis):
    x = np.random.default_rng(0).integers(0, 50, (3, 9, 4)).astype(dtype)
    forward, backward = np.cumsum(x, axis, dtype), np.flip(np.cumsum(np.flip(x, axis), axis, dtype), axis)
    assert_same(tf.cumsum(x, axis), forward)
    assert_same(tf.cumsum(x, axis, exclusive=True), forward - x)
    assert_same(tf.cumsum(x, axis, reverse=True), backward)
    assert_same(tf.cumsum(x, axis, exclusive=True, reverse=True), backward - x)
    assert_same(tf.cumsum(x[:, :0], axis), x[:, :0])


def test_axes_may_be_tensors_and_arrays():
    x = sample("int32", (2, 3, 4))
    for axis in (tf.constant([0, -1]), np.array([2, 0]), [tf.constant(0), np.int64(2)]):
        assert_same(tf.reduce_max(x, axis), x.max((0, 2)))


@pytest.mark.parametrize(
    ("shape", "function", "result"),
    [
        ([None, 3, None], lambda x: tf.reduce_sum(x, -1), [None, 3]),
        ([None, 3], lambda x: tf.reduce_mean(x, 0, keepdims=True), [1, 3]),
        ([None, 3], lambda x: tf.argmax(x), [3]),
        (None, tf.reduce_sum, []),
        (None, lambda x: tf.reduce_sum(x, keepdims=True), None),
        (None, lambda x: tf.reduce_max(x, 1), None),
        (None, lambda x: tf.argmin(x, 1), None),
        (None, lambda x: tf.cumsum(x, 1), None),
    ],
)
def test_static_shapes(shape, function, result):
    with recording_into(trace := Trace()):
        y = function(trace.input(tf.TensorSpec(shape)))
    assert (None if y.ndim is None else y.shape.as_list()) == result


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: tf.reduce_sum([[1]], 2), ValueError, "axis 2"),
        (lambda: tf.reduce_sum([[1]], [0, -2]), ValueError, "twice"),
        (lambda: tf.reduce_sum([True]), TypeError, "bool"),
        (lambda: tf.reduce_all([1]), TypeError, "int32"),
        (lambda: tf.math.reduce_std([1, 2]), TypeError, "int32"),
        (lambda: tf.argmax([]), ValueError, "empty"),
        (lambda: tf.argmax([1], output_type=tf.float32), TypeError, "float32"),
        (lambda: tf.cumsum(1), ValueError, "axis 0"),
        (lambda: apply("sum_like", tf.constant([1, 2]), tf.constant([1, 2, 3])), ValueError, "broadcast"),
        (lambda: apply("broadcast_like", tf.constant([1, 2]), tf.constant(1)), ValueError, "broadcast"),
        (lambda: apply("spread", tf.constant([1.0]), tf.constant([[1, 2]]), axes=[0]), ValueError, "shape"),
    ],
)
def test_mistakes(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "max", "min", "variance", "logsumexp"])
@pytest.mark.parametrize(("axis", "keepdims"), [(None, False), (1, False), ([0, -1], False), (0, True)])
def test_gradients_of_reductions(name, axis, keepdims):
    x = np.random.default_rng(1).normal(size=(2, 3, 2))
    check_gradient(lambda x: getattr(tf.math, f"reduce_{name}")(x, axis, keepdims), x)


@pytest.mark.parametrize(("exclusive", "reverse"), list(itertools.product([False, True], repeat=2)))
def test_gradient_of_cumsum(exclusive, reverse):
    check_gradient(lambda x: tf.cumsum(x, 1, exclusive, reverse), np.ones((2, 3)))


def test_gradients_of_the_ops_that_gradients_use():
    small, large = np.ones((3, 1)), np.ones((2, 3, 4))
    check_gradient(lambda a, b: apply("broadcast_like", a, b), small, large)
    check_gradient(lambda a, b: apply("sum_like", b, a), small, large)
    check_gradient(lambda a, b: apply("spread", a, b, axes=[0, 2], average=True), np.ones(3), large)


def test_gradient_of_a_product_with_zeros():
    check_gradient(lambda x: tf.reduce_prod(x, 1), [[2, 0, 3], [0, 5, 0], [1, 2, 3]])


def test_ties_share_the_gradient():
    assert gradients_of(tf.reduce_max, np.float32([1, 4, 4]))[0].tolist() == [0, 0.5, 0.5]


@pytest.mark.parametrize("axis", [None, 0, -2])
def test_softmax(axis):
    x = np.random.default_rng(2).normal(size=(2, 3, 4))
    expected = np.exp(x) / np.exp(x).sum(-1 if axis is None else axis, keepdims=True)
    np.testing.assert_allclose(tf.nn.softmax(x + 1000, axis), expected)
    np.testing.assert_allclose(tf.math.log_softmax(x + 1000, axis), np.log(expected))
