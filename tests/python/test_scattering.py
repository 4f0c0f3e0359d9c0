"""The rarer array functions, against NumPy: eager, and traced with sizes that are not known."""

import numpy as np
import pytest
from gradients import check_gradient

import feedline as tf

DTYPES = [
    tf.bool,
    tf.int8,
    tf.uint16,
    tf.int32,
    tf.uint32,
    tf.int64,
    tf.uint64,
    tf.float16,
    tf.float32,
    tf.float64,
    tf.complex64,
    tf.string,
]
REALS = DTYPES[1:-2]


def items(shape, dtype=tf.int32):
    numbers = np.random.default_rng(sum(shape)).integers(0, 2 if dtype is tf.bool else 9, shape)
    if dtype is tf.string:
        return np.array([b"x" * n for n in numbers.flat], object).reshape(shape)
    return (numbers * (1 + 2j) if dtype is tf.complex64 else numbers).astype(dtype.as_numpy_dtype)


def check(function, inputs, expected):
    """The last axis of indices has to be known, so only the first of each input is hidden."""
    tensors = tuple(map(tf.constant, inputs))
    specs = tuple(tf.TensorSpec([None, *x.shape[1:]] if x.shape.rank else [], x.dtype) for x in tensors)
    dataset = tf.data.Dataset.from_generator(lambda: [tensors], output_signature=specs)
    traced = next(iter(dataset.map(lambda *xs: tuple(tf.nest.flatten(function(*xs))))))
    for results in (tf.nest.flatten(function(*tensors)), traced):
        for got, want in zip(results, tf.nest.flatten(expected), strict=True):
            assert got.shape == np.shape(want)
            np.testing.assert_array_equal(got.numpy(), want)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(3, 4), (3, 4, 2), (3, 4, 0)])
def test_moving_items(dtype, shape):
    x, at = items(shape, dtype), np.array([[2, 1], [0, 3], [2, 0]])
    check(tf.gather_nd, [x, at], x[at[:, 0], at[:, 1]])
    check(tf.gather_nd, [x, at[:0]], x[at[:0, 0], at[:0, 1]])
    check(tf.gather_nd, [x, at[:, :0]], np.stack([x] * 3))
    check(lambda x, at: tf.gather_nd(x, at, 1), [x, at[:, 1:]], x[range(3), at[:, 1]])
    updates, updated = items((3, *shape[2:]), dtype), x.copy()
    updated[at[:, 0], at[:, 1]] = updates
    check(tf.tensor_scatter_nd_update, [x, at, updates], updated)
    check(lambda at, updates: tf.gather_nd(tf.scatter_nd(at, updates, shape), at), [at, updates], updates)
    check(lambda x, shifts: tf.roll(x, shifts, [0, -1]), [x, [-7, 1]], np.roll(x, [-7, 1], [0, -1]))
    parts = np.array([2, 0, 2])
    check(lambda x, parts: tf.dynamic_partition(x, parts, 3), [x, parts], [x[parts == i] for i in range(3)])
    check(lambda a, b, c: tf.dynamic_stitch([[2, 0], 1, tf.range(0)], [a, b, c]), [x[:2], x[2], x[:0]], x[[1, 2, 0]])
    turned = np.stack([x[0, [1, 0, 2, 3]], x[1], x[2, ::-1]])
    check(lambda x, n: tf.reverse_sequence(x, n, 1), [x, [2, 0, 4]], turned)
    check(lambda x, n: tf.reverse_sequence(x, n, 0, 1), [x.swapaxes(0, 1), [2, 0, 4]], turned.swapaxes(0, 1))


@pytest.mark.parametrize(
    ("name", "ufunc"), {"add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}.items()
)
@pytest.mark.parametrize("dtype", [*REALS, tf.complex64])
def test_combining_updates(name, ufunc, dtype):
    x, at, updates = items((4, 3), dtype), np.array([[1], [3], [1]]), items((3, 3), dtype)
    function = getattr(tf, f"tensor_scatter_nd_{name}")
    if dtype is tf.complex64 and name in ("min", "max"):
        with pytest.raises(TypeError, match="complex64"):
            function(x, at, updates)
        return
    expected = x.copy()
    ufunc.at(expected, at[:, 0], updates)
    check(function, [x, at, updates], expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [0, 1, 50])
def test_unique(dtype, length):
    x = items((length,), dtype)
    distinct = list(dict.fromkeys(x.tolist()))
    expected = [np.array(distinct, x.dtype), np.array([distinct.index(item) for item in x.tolist()])]
    check(tf.unique, [x], expected)
    check(tf.unique_with_counts, [x], [*expected, np.array([x.tolist().count(item) for item in distinct])])


def test_zeros_are_one_item_and_nans_are_not():
    assert tf.unique([0.0, np.nan, -0.0, np.nan], tf.int64).idx.numpy().tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("length", [0, 7])
def test_searchsorted(dtype, side, length):
    lines, values = np.sort(items((2, length), dtype)), items((2, 5), dtype)
    expected = np.array([np.searchsorted(*pair, side) for pair in zip(lines, values, strict=True)])
    check(lambda *xs: tf.searchsorted(*xs, side), [lines, values], expected)
    check(lambda *xs: tf.searchsorted(*xs, side), [lines[0], values], np.searchsorted(lines[0], values, side))


@pytest.mark.parametrize("indexing", ["xy", "ij"])
@pytest.mark.parametrize("lengths", [(2,), (2, 3), (2, 0, 4)])
def test_meshgrid(indexing, lengths):
    lines = [items((length,)) for length in lengths]
    check(lambda *xs: tf.meshgrid(*xs, indexing=indexing), lines, list(np.meshgrid(*lines, indexing=indexing)))


@pytest.mark.parametrize("count", [0, 1, 2, 5])
@pytest.mark.parametrize("axis", [0, -1])
def test_linspace(count, axis):
    check(lambda *xs: tf.linspace(*xs, axis=axis), [[0.0, 8.0], 1.0, count], np.linspace([0, 8], 1, count, axis=axis))
    check(tf.linspace, [0, 2, count], np.linspace(0, 2, count))
    check(tf.linspace, [0, 0.5, count], np.linspace(0, 0.5, count))


def test_a_float_range_is_rounded_once():
    expected = np.float64(np.float32(0.3)) + np.arange(1003) * np.float64(np.float32(0.1))
    np.testing.assert_array_equal(tf.range(0.3, 100.55, 0.1), expected.astype(np.float32))


@pytest.mark.parametrize("rows", [0, 3])
def test_bitcast(rows):
    x = items((rows, 2), tf.float32)
    check(lambda x: tf.bitcast(x, tf.uint32), [x], x.view(np.uint32))
    check(lambda x: tf.bitcast(x, tf.uint8), [x], x.view(np.uint8).reshape(rows, 2, 4))
    check(lambda x: tf.bitcast(x, tf.int64), [x], x.view(np.int64)[:, 0])


def test_strided_slice():
    x = items((4, 5, 6))
    check(lambda x: tf.strided_slice(x, [1, 4], [3, 0], [1, -2]), [x], x[1:3, 4:0:-2])
    check(
        lambda x, i: tf.strided_slice(x, [i, 0, 0, 2], [0, 0, 0, 0], None, 0, 8, 2, 4, 1), [x, 2], x[2, ..., None, 2:]
    )


def test_gradients():
    rng = np.random.default_rng(0)
    x, rows = rng.normal(size=(4, 3)), rng.normal(size=(2, 3))
    check_gradient(lambda x: tf.gather_nd(x, [[1, 2], [0, 0], [1, 2]]), x)
    check_gradient(lambda rows: tf.scatter_nd([[1], [1]], rows, [4, 3]), rows)
    for scatter in (tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_add, tf.tensor_scatter_nd_sub):
        check_gradient(lambda x, rows, scatter=scatter: scatter(x, [[3], [1]], rows), x, rows)
    check_gradient(lambda x: tf.roll(x, 1, 0), x)
    check_gradient(lambda x: tf.reverse_sequence(x, [1, 4, 2], 0, 1), x)


def test_shapes():
    check(tf.unravel_index, [[0, 7, 23], [2, 3, 4]], np.array(np.unravel_index([0, 7, 23], (2, 3, 4))))
    check(tf.unravel_index, [7, [3, 4]], np.array([1, 3]))
    check(tf.broadcast_dynamic_shape, [[5, 1, 0], [3, 1]], np.array([5, 3, 0]))
    check(lambda *xs: tf.shape_n(tf.identity_n(xs)), [items((2, 3)), [1]], [np.array([2, 3]), np.array([1])])
    assert tf.broadcast_static_shape([None, None, 1], [2, 1, 4, None]).as_list() == [2, None, 4, None]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tf.gather_nd([1, 2], [[2]]), "index 2 is out of range"),
        (lambda: tf.gather_nd([1, 2], [[0, 0]]), "too many"),
        (lambda: tf.gather_nd([1, 2], 0), "one for coordinates"),
        (lambda: tf.gather_nd([[1], [2]], [[0]], 1), "batch axis 0"),
        (lambda: tf.scatter_nd([[-1]], [1], [3]), "index -1"),
        (lambda: tf.scatter_nd([[0]], [1], [0]), "index 0"),
        (lambda: tf.tensor_scatter_nd_add([1, 2], [[0]], [1, 2]), "updates must be like"),
        (lambda: tf.dynamic_partition([1, 2], [0, 2], 2), "partition"),
        (lambda: tf.dynamic_stitch([[-1]], [[1]]), "index -1"),
        (lambda: tf.reverse_sequence([[1, 2]], [3], 1), "past the end"),
        (lambda: tf.roll([1, 2], [1, 1], 0), "one shift"),
        (lambda: tf.unique([[1]]), "vector"),
        (lambda: tf.searchsorted([[1], [2]], [[1]]), "agree"),
        (lambda: tf.bitcast([1, 2, 3], tf.int64), "size 2"),
        (lambda: tf.unravel_index([0], [0, 2]), "out of range"),
        (lambda: tf.broadcast_dynamic_shape([2], [3]), "broadcast"),
        (lambda: tf.broadcast_static_shape([2], [3]), "broadcast"),
    ],
)
def test_errors(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize("axis", [0, -1])
def test_lookups_give_the_same_on_whole_columns(axis):
    table, ids = items((9, 9), tf.string), items((300, 2))
    rows = tf.data.Dataset.from_tensor_slices(ids)
    gathered = rows.map(lambda i: tf.gather(table, i, axis=axis))
    assert [x.tolist() for x in gathered.as_numpy_iterator()] == [table.take(i, axis).tolist() for i in ids]
    np.testing.assert_array_equal(
        list(rows.map(lambda i: tf.one_hot(i, 9, axis=axis))), [tf.one_hot(i, 9, axis=axis) for i in ids]
    )
    np.testing.assert_array_equal(list(rows.map(lambda i: tf.gather(i, 1))), ids[:, 1])


@pytest.mark.parametrize("row", [(), (6,), (2, 3), (0, 2)])
@pytest.mark.parametrize("shape", [[-1], [1, -1, 1]])
def test_reshaping_gives_the_same_on_whole_columns(row, shape):
    x = items((300, *row))
    expected = np.stack([each.reshape(shape) + 1 for each in x])
    rows = tf.data.Dataset.from_tensor_slices(x)
    np.testing.assert_array_equal(list(rows.map(lambda x: tf.reshape(x, shape) + 1)), expected, strict=True)


def test_a_shape_is_ensured_for_each_element_of_a_column():
    batches = iter(tf.data.Dataset.range(601).batch(2).map(lambda x: tf.ensure_shape(x, [2]) + 1))
    assert [next(batches).numpy().tolist() for _ in range(300)] == np.arange(1, 601).reshape(300, 2).tolist()
    with pytest.raises(ValueError, match=r"\(1,\), but \(2,\)"):
        next(batches)
