"""The ops that shape, index, join and create tensors."""

import numpy as np
import pytest
from gradients import check_gradient, gradients_of, traced

import feedline as tf

DTYPES = ["bool", "uint8", "int16", "float32", "int64", "float64", "string"]


def random_array(rng, dtype, shape):
    numbers = np.asarray(rng.integers(0, 100, shape))
    if dtype != "string":
        return np.asarray(numbers < 50 if dtype == "bool" else numbers, dtype)
    return np.array([b"s" * (n % 4) + b"%d" % n for n in numbers.flat], object).reshape(shape)


def assert_same(found, expected):
    np.testing.assert_array_equal(np.asarray(found), expected, strict=True)


# Each of these draws arguments for `x`, which has at least one axis, and returns our function and NumPy's answer.


def any_axis(rng, rank):
    return int(rng.integers(-rank, rank))


def subscript(rng, x):
    def part(size):
        if size and rng.random() < 0.3:
            return int(rng.integers(-size, size))
        start, stop = rng.choice([None, None, *range(-5, 6)], 2)
        return slice(start, stop, rng.choice([None, 1, 2, 9, -1, -2]))

    key = [part(size) for size in x.shape]
    first = rng.integers(x.ndim + 1)
    key[first : rng.integers(first, x.ndim + 1)] = [...]
    key.insert(rng.integers(len(key) + 1), None)
    return lambda t: t[tuple(key)], x[tuple(key)]


def box(rng, x):
    begin = [int(rng.integers(size + 1)) for size in x.shape]
    sizes = [int(rng.integers(-1, size - first + 1)) for size, first in zip(x.shape, begin, strict=True)]
    key = tuple(slice(first, None if n < 0 else first + n) for first, n in zip(begin, sizes, strict=True))
    return lambda t: tf.slice(t, begin, sizes), x[key]


def reshape(rng, x):
    shape = [-1, *x.shape[:0:-1]] if x.size else [0, 7]
    return lambda t: tf.reshape(t, shape), x.reshape(shape)


def expand_and_squeeze(rng, x):
    a, b = any_axis(rng, x.ndim + 1), any_axis(rng, x.ndim + 2)
    return lambda t: tf.squeeze(tf.expand_dims(tf.expand_dims(t, a), b), b), np.expand_dims(x, a)


def transpose(rng, x):
    perm = rng.permutation(x.ndim) if rng.random() < 0.8 else None
    return lambda t: tf.transpose(t, perm), x.transpose(perm)


def reverse(rng, x):
    axes = np.flatnonzero(rng.random(x.ndim) < 0.5)
    return lambda t: tf.reverse(t, axes), np.flip(x, tuple(axes))


def broadcast(rng, x):
    shape = [2, *(3 if size == 1 else size for size in x.shape)]
    return lambda t: tf.broadcast_to(t, shape), np.broadcast_to(x, shape)


def gather(rng, x):
    axis = any_axis(rng, x.ndim)
    indices = rng.integers(0, x.shape[axis], rng.integers(0, 4, rng.integers(3))) if x.shape[axis] else np.int32([])
    return lambda t: tf.gather(t, indices, axis=axis), np.asarray(np.take(x, indices, axis), x.dtype)


def gather_in_batches(rng, x):
    indices = rng.integers(0, max(x.shape[-1], 1), (2, 3 if x.shape[-1] else 0))
    expected = np.stack([x[..., indices[0]], x[::-1][..., indices[1]]])
    return lambda t: tf.gather(tf.stack([t, t[::-1]]), indices, axis=-1, batch_dims=1), expected


def mask(rng, x):
    axis = int(rng.integers(x.ndim))
    kept = rng.random(x.shape[axis : rng.integers(axis, x.ndim) + 1]) < 0.6
    return lambda t: tf.boolean_mask(t, kept, axis), x[(*[slice(None)] * axis, kept)]


def concat(rng, x):
    axis = any_axis(rng, x.ndim)
    key = (*[slice(None)] * (axis % x.ndim), slice(1, None))
    return lambda t: tf.concat([t, t[key], t], axis), np.concatenate([x, x[key], x], axis)


def stack(rng, x):
    axis = any_axis(rng, x.ndim + 1)
    return lambda t: tf.stack([t, t[::-1]], axis), np.stack([x, x[::-1]], axis)


def unstack(rng, x):
    axis = any_axis(rng, x.ndim + 1)
    return lambda t: tf.unstack(tf.stack([t, t[::-1], t], axis), 3, axis)[1], x[::-1]


def split(rng, x):
    axis = any_axis(rng, x.ndim)
    size, part = x.shape[axis], rng.integers(3)
    expected = np.split(x, [size // 3, size - size // 2], axis)[part]
    return lambda t: tf.split(t, [size // 3, -1, size // 2], axis)[part], expected


def split_evenly(rng, x):
    axis = any_axis(rng, x.ndim)
    return lambda t: tf.split(tf.concat([t, t[::-1]], axis), 2, axis)[1], x[::-1]


def tile(rng, x):
    multiples = rng.choice([0, 1, 1, 1, 2, 2, 3], x.ndim)
    return lambda t: tf.tile(t, multiples), np.tile(x, multiples)


def repeat(rng, x):
    axis = any_axis(rng, x.ndim) if rng.random() < 0.8 else None
    repeats = 2 if axis is None or rng.random() < 0.3 else rng.integers(0, 4, x.shape[axis])
    return lambda t: tf.repeat(t, repeats, axis), np.repeat(x, repeats, axis)


def pad(rng, x):
    paddings, value = rng.integers(0, 3, (x.ndim, 2)), x.flat[0] if x.size else np.ones((), x.dtype)[()]
    value = b"margin" if x.dtype == object else value
    expected = np.full(x.shape + paddings.sum(1), value, x.dtype)
    expected[tuple(slice(n, n + size) for n, size in zip(paddings[:, 0], x.shape, strict=True))] = x
    return lambda t: tf.pad(t, paddings, constant_values=value), expected


def mirror(rng, x):
    mode = str(rng.choice(["REFLECT", "SYMMETRIC"]))
    paddings = [rng.integers(0, max(size + (mode == "SYMMETRIC"), 1), 2).tolist() for size in x.shape]
    return lambda t: tf.pad(t, paddings, mode), np.pad(x, paddings, mode.lower())


MOVES = [subscript, box, reshape, expand_and_squeeze, transpose, reverse, broadcast, gather, gather_in_batches, mask]
MOVES += [concat, stack, unstack, split, split_evenly, tile, repeat, pad, mirror]


@pytest.mark.parametrize("draw", MOVES)
def test_moves_agree_with_numpy(draw):
    rng = np.random.default_rng(1)
    for dtype in DTYPES * 12:
        x = random_array(rng, dtype, rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 5], rng.integers(1, 5)))
        function, expected = draw(rng, x)
        assert_same(function(tf.constant(x, dtype)), expected)


@pytest.mark.parametrize("draw", MOVES)
def test_gradients_of_moves(draw):
    rng = np.random.default_rng(2)
    for shape in [(4,), (3, 1), (2, 3), (3, 2, 3), (2, 1, 3), (2, 0)]:
        x = rng.normal(size=shape)
        check_gradient(draw(rng, x)[0], x)


def test_gradients_of_values_and_traced_bounds():
    x = np.random.default_rng(3).normal(size=(3, 4))
    check_gradient(lambda t, value: tf.pad(t, [[1, 0], [2, 1]], constant_values=value), x, 0.5)
    check_gradient(lambda value: tf.fill([2, 3], value), 0.5)
    check_gradient(lambda t: t[tf.shape(t)[0] - 1, 1 : tf.shape(t)[1]], x)
    check_gradient(lambda t: tf.ensure_shape(t, [3, None]), x)
    check_gradient(lambda t: tf.sort(t, 0), x)
    check_gradient(lambda t: tf.sort(t, direction="DESCENDING"), x)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_gathering_twice_adds_the_slopes(dtype):
    (slope,) = gradients_of(lambda t: tf.gather(t, [2, 0, 2]), np.zeros(3, dtype), weights=dtype([1, 2, 4]))
    assert_same(slope, dtype([2, 0, 5]))


def test_bounds_may_be_traced():
    x, index = np.arange(7), tf.TensorSpec([], tf.int64)
    cut = traced(lambda _, a, b, step: [tf.constant(x)[a:b:step]], index, index, index)
    for bounds in np.random.default_rng(4).choice([-(2**63), -9, -3, -1, 1, 2, 6, 7, 2**63 - 1], (200, 3)):
        assert_same(cut(*bounds)[0], x[slice(*bounds)])


def test_one_size_of_a_shape():
    sizes = traced(lambda _, t: [tf.shape(t)[0], tf.shape(t, tf.int64)[-1]], tf.TensorSpec([None, None]))
    rows, columns = sizes(np.zeros((2, 3), np.float32))
    assert_same(rows, np.int32(2))
    assert_same(columns, np.int64(3))


def test_contiguous_results_are_views():
    x = tf.constant(np.zeros((4, 3, 2)))
    views = [x[1], x[1:3], x[2, 1:, None], tf.reshape(x, [-1]), tf.split(x, 2)[1], tf.transpose(x[:1], [1, 0, 2])]
    assert all(np.shares_memory(np.asarray(view), np.asarray(x)) for view in views)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "int64", "float16", "float64"])
def test_sorting_is_stable(dtype):
    rng = np.random.default_rng(5)
    for shape in [(0,), (1,), (37,), (5, 0), (3, 9, 4)]:
        x, axis = rng.integers(-4, 5, shape).astype(dtype), any_axis(rng, len(shape))
        assert_same(tf.sort(x, axis), np.sort(x, axis))
        assert_same(tf.argsort(x, axis), np.int32(np.argsort(x, axis, kind="stable")))
        falling = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
        assert_same(tf.argsort(x, axis, "DESCENDING"), np.int32(falling))


WORDS = np.array([b"", b"a", b""], object)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: tf.shape(np.zeros((2, 0)), tf.int64), np.int64([2, 0])),
        (lambda: [tf.size([[1, 2, 3]]), tf.rank([[1, 2, 3]])], np.int32([3, 2])),
        (lambda: tf.shape(tf.reshape(tf.zeros([0, 2, 3]), [0, -1])), np.int32([0, 6])),
        (lambda: tf.squeeze([[[1], [2]]]), np.int32([1, 2])),
        (lambda: tf.constant([[1, 2], [3, 4]])[[1, 0]], np.int32(3)),
        (lambda: tf.range(4)[tf.range(4) > 1], np.int32([2, 3])),
        (lambda: tf.range(1000, -2, -3), np.arange(1000, -2, -3, np.int32)),
        (lambda: tf.range(-(2**63), 2**63 - 1, 2**63 - 1), np.int64([-(2**63), -1, 2**63 - 2])),
        (lambda: tf.range(np.int64(1), 2, 0.25), np.float32([1, 1.25, 1.5, 1.75])),
        (lambda: tf.range(0, 0.3, 0.1, tf.float64), np.float64([0, 0.1, 0.2])),
        (lambda: tf.range(0), np.int32([])),
        (lambda: tf.fill([2], 7), np.int32([7, 7])),
        (lambda: tf.zeros([]), np.float32(0)),
        (lambda: tf.zeros_like(["a", "b"]), WORDS[::2]),
        (lambda: tf.ones_like([[1, 2]], tf.bool), np.bool_([[True, True]])),
        (lambda: tf.pad(["a"], [[1, 1]]), WORDS),
        (lambda: tf.repeat(3, 2, axis=0), np.int32([3, 3])),
        (lambda: tf.stack([1, 2.5]), np.float32([1, 2.5])),
        (lambda: tf.concat([[1], np.int64([2]), []], 0), np.int64([1, 2])),
        (lambda: tf.one_hot([1, -1, 2], 2), np.float32([[0, 1], [0, 0], [0, 0]])),
        (lambda: tf.one_hot([[0, 2]], 3, 5, axis=1), np.int32([[[5, 0], [0, 0], [0, 5]]])),
        (lambda: tf.one_hot(1, 3, "a", ""), WORDS),
        (lambda: tf.sequence_mask([2, -1]), np.bool_([[1, 1], [0, 0]])),
        (lambda: tf.sequence_mask(2, 3, tf.float32), np.float32([1, 1, 0])),
        (lambda: tf.sequence_mask([]), np.zeros((0, 0), bool)),
        (lambda: tf.where([[0, 2.5], [1, 0]]), np.int64([[0, 1], [1, 0]])),
        (lambda: tf.where([False, True, False], "a", ""), WORDS),
        (lambda: tf.argsort([np.nan, 0.0, -0.0, np.inf, -np.inf]), np.int32([4, 1, 2, 3, 0])),
    ],
)
def test_values(make, expected):
    assert_same(make(), expected)


# `x` has the shape (None, 3, 4), `n` is an int32 scalar, and nothing is known of the shape of `u`.
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, n, u: x[1:, -1, None, ::3], [None, 1, 2]),
        (lambda x, n, u: x[n, :n], [None, 4]),
        (lambda x, n, u: u[0], None),
        (lambda x, n, u: tf.shape(u), [None]),
        (lambda x, n, u: tf.reshape(x, [tf.shape(x)[0], 12]), [None, 12]),
        (lambda x, n, u: tf.reshape(x, tf.concat([tf.shape(x)[:-1], [2, 2]], 0)), [None, 3, 2, 2]),
        (lambda x, n, u: tf.reshape(x, tf.unstack(tf.shape(x))[::-1]), [4, 3, None]),
        (lambda x, n, u: tf.reshape(x[0], [n, 6]), [2, 6]),
        (lambda x, n, u: tf.reshape(u, [-1, 2]), [None, 2]),
        (lambda x, n, u: tf.squeeze(x, 0), [3, 4]),
        (lambda x, n, u: tf.squeeze(x), None),
        (lambda x, n, u: tf.transpose(x), [4, 3, None]),
        (lambda x, n, u: tf.transpose(u, [1, 0]), [None, None]),
        (lambda x, n, u: tf.slice(x, [n, n, 1], [2, 1, -1]), [2, 1, 3]),
        (lambda x, n, u: tf.broadcast_to(x, [2, n, n, n]), [2, None, 3, 4]),
        (lambda x, n, u: tf.ensure_shape(u, [2, None]), [2, None]),
        (lambda x, n, u: tf.concat([x, tf.zeros([2, 3, 1])], -1), [2, 3, 5]),
        (lambda x, n, u: tf.concat([u, x], 1), [None, None, 4]),
        (lambda x, n, u: tf.stack([u, x], -1), [None, 3, 4, 2]),
        (lambda x, n, u: tf.split(x, [n, 2], 1)[1], [None, 2, 4]),
        (lambda x, n, u: tf.tile(x, [2, n, 2]), [None, None, 8]),
        (lambda x, n, u: tf.repeat(x, 2, 1), [None, 6, 4]),
        (lambda x, n, u: tf.pad(x, [[1, 1], [0, n], [1, 0]]), [None, None, 5]),
        (lambda x, n, u: tf.gather(x, [[n, n]], axis=1), [None, 1, 2, 4]),
        (lambda x, n, u: x[x[..., 0] > 0], [None, 4]),
        (lambda x, n, u: tf.where(x > 0), [None, 3]),
        (lambda x, n, u: tf.zeros_like(x), [None, 3, 4]),
        (lambda x, n, u: tf.range(tf.shape(x)[1]), [3]),
        (lambda x, n, u: tf.one_hot([n], n), [1, None]),
        (lambda x, n, u: tf.sequence_mask([n], 5), [1, 5]),
    ],
)
def test_static_shapes(function, expected):
    shapes = []
    specs = tf.TensorSpec([None, 3, 4]), tf.TensorSpec([], tf.int32), tf.TensorSpec(None)
    traced(lambda _, *inputs: shapes.append(function(*inputs).shape) or [], *specs)
    assert shapes == [tf.TensorShape(expected)]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x[2], "index 2 is out of range for axis 0, of size 2"),
        (lambda x: x[:, -4], "index -4 is out of range for axis 1, of size 3"),
        (lambda x: tf.shape(x)[2], "index 2 is out of range for axis 0, of size 2"),
        (lambda x: x[0, 0, 0], "too many indices"),
        (lambda x: x[::0], "cannot be zero"),
        (lambda x: x[..., ...], "more than one ellipsis"),
        (lambda x: x[1.0], "must be an integer"),
        (lambda x: x[tf.range(2)], "tf.gather"),
        (lambda x: x[(None,) * 7], "at most 8 axes"),
        (lambda x: tf.slice(x, [0, 2], [1, 2]), "size 2 from index 2 is out of range for axis 1"),
        (lambda x: tf.gather(x, [0, 17]), r"index 17 is out of range \[0, 2\)"),
        (lambda x: tf.gather(x, -1, axis=1), r"index -1 is out of range \[0, 3\)"),
        (lambda x: tf.gather(x, [[0]] * 3, batch_dims=1), "differ in batch axis 0"),
        (lambda x: tf.gather(x, [0.0]), "integer dtype"),
        (lambda x: tf.boolean_mask(x, [True] * 3), "does not fit"),
        (lambda x: tf.reshape(x, [4, -1]), r"6 items of the shape \(2, 3\)"),
        (lambda x: tf.reshape(x, [-1, -1]), "only one"),
        (lambda x: tf.reshape(x, [None, 3]), r"use tf.shape"),
        (lambda x: tf.squeeze(x, 1), "size is not 1"),
        (lambda x: tf.expand_dims(x, 3), "axis 3"),
        (lambda x: tf.transpose(x, [0, 0]), "axis 0 twice"),
        (lambda x: tf.broadcast_to(x, [2, 1]), "does not broadcast"),
        (lambda x: tf.ensure_shape(x, [None, 4]), r"\(None, 4\) was promised"),
        (lambda x: tf.concat([x, x[:1]], 1), "cannot be joined"),
        (lambda x: tf.concat([x, tf.cast(x, tf.int32)], 0), "do not mix"),
        (lambda x: tf.split(x, 2, 1), "does not split evenly"),
        (lambda x: tf.split(x, [1, 1], 1), "add up to 2"),
        (lambda x: tf.unstack(x, 1), "was promised"),
        (lambda x: tf.tile(x, [2**62, 1]), "would not fit"),
        (lambda x: tf.repeat(x, [1, -1], 0), "-1 times"),
        (lambda x: tf.pad(x, [[0, 0], [-1, 0]]), "negative"),
        (lambda x: tf.pad(x, [[0, 0], [3, 0]], "REFLECT"), "at most 2 items, not 3"),
        (lambda x: tf.pad(x, [[0, 0]]), "a pair for each axis"),
        (lambda x: tf.pad(x, [[0, 0]] * 2, "EDGE"), "EDGE"),
        (lambda x: tf.fill([2, 3], x), r"cannot take the shape \(\)"),
        (lambda x: tf.zeros([tf.size(x) - 7]), "negative"),
        (lambda x: tf.range(tf.size(x), 2), "from 6 never reaches the limit 2"),
        (lambda x: tf.range(0, tf.size(x), 0), "delta of 0"),
        (lambda x: tf.size(tf.zeros([0, 2**31]), tf.float32), "int32 or int64"),
        (lambda x: tf.shape(tf.zeros([0, 2**31])), "does not fit in int32"),
    ],
)
def test_errors_are_the_same_at_once_and_when_traced(function, words):
    x = np.zeros((2, 3), np.float32)
    with pytest.raises(ValueError, match=words):
        function(tf.constant(x))
    with pytest.raises(ValueError, match=words):
        traced(lambda _, t: tf.nest.flatten(function(t)), tf.TensorSpec([None, None]))(x)
