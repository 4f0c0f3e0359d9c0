"""bfloat16 and complex64, and the dtypes that Python's values are given."""

import pickle
import sys

import ml_dtypes
import numpy as np
import pandas as pd
import pytest

import feedline as tf

BFLOAT16 = ml_dtypes.bfloat16
REAL = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]


def sample(dtype, *shape):
    real, imag = np.random.default_rng(sum(shape)).uniform(0.5, 3, (2, *shape))
    return (real + 1j * imag if dtype is np.complex64 else real).astype(dtype)


def test_bfloat16_rounds_as_ml_dtypes_does():
    high = np.arange(1 << 16, dtype=np.uint32) << 16
    floats = np.concatenate([high + low for low in (0, 0x7FFF, 0x8000, 0x8001)]).view(np.float32)
    with np.errstate(invalid="ignore"):
        expected = floats.astype(BFLOAT16).astype(np.float32)
    np.testing.assert_array_equal(tf.cast(tf.cast(floats, tf.bfloat16), tf.float32), expected)


@pytest.mark.parametrize("new", [BFLOAT16, np.complex64])
@pytest.mark.parametrize("old", REAL)
def test_casts_go_both_ways(new, old):
    values = np.array([0, 1, 100]).astype(old)
    there = tf.cast(values, new)
    assert there.numpy().dtype == new
    assert there.numpy().tolist() == values.tolist() == tf.cast(there, old).numpy().tolist()
    assert tf.cast(np.uint64(2**63), new).numpy() == 2.0**63


@pytest.mark.parametrize("dtype", [BFLOAT16, np.complex64])
@pytest.mark.parametrize("rows", [0, 3, 700])
@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: x * x[:, :1] - (-x) / 2 + x**3,
        lambda m, x: m.abs(x),
        lambda m, x: m.sqrt(m.exp(x)),
        lambda m, x: m.where(x == x[:, :1], x, -x),
        lambda m, x: m.cumsum(x, 1),
        lambda m, x: m.matmul(m.transpose(x), x),
        lambda m, x: m.pad(x[::-1], [[1, 0], [0, 2]]),
        lambda m, x: (tf.reduce_sum if m is tf else np.sum)(x, 0),
        lambda m, x: (tf.reduce_mean if m is tf else np.mean)(x, 1),
        lambda m, x: (tf.reduce_prod if m is tf else np.prod)(x, 1),
    ],
)
def test_ops_agree_with_numpy(function, rows, dtype):
    x, wide = sample(dtype, rows, 4), np.result_type(dtype, np.float32)
    result = function(tf, tf.constant(x))
    assert result.dtype.real_dtype is tf.as_dtype(dtype).real_dtype
    np.testing.assert_allclose(
        result.numpy().astype(wide), function(np, x.astype(wide)), 0.04 if dtype is BFLOAT16 else 1e-5, 1e-6
    )


def test_the_parts_of_complex_numbers():
    z = sample(np.complex64, 5) - np.complex64(2)
    np.testing.assert_array_equal(tf.complex(tf.math.real(z), tf.math.imag(z)), z)
    np.testing.assert_array_equal(tf.math.conj(z), z.conj())
    np.testing.assert_allclose(tf.math.angle(z), np.angle(z), 1e-6)
    np.testing.assert_allclose(tf.math.angle(z.real), np.angle(z.real), 1e-6)
    np.testing.assert_allclose(tf.matmul(z[None], z[None], adjoint_b=True), [[np.vdot(z, z)]], 1e-6)
    np.testing.assert_array_equal(tf.transpose(z, conjugate=True), z.conj())
    assert tf.abs(z).dtype is tf.float32
    assert complex(tf.complex(1.0, [2.0])[0] * 1j) == -2 + 1j


@pytest.mark.parametrize("function", [tf.reduce_max, tf.argmax, tf.sort, tf.floor, lambda z: z < z])
def test_complex_numbers_have_no_order(function):
    with pytest.raises(TypeError, match="complex"):
        function(tf.constant([1j, 2]))


@pytest.mark.parametrize("dtype", [BFLOAT16, np.complex64])
def test_a_pipeline_maps_and_pads_them(dtype):
    x = sample(dtype, 3)
    rows = tf.data.Dataset.range(1, 3).map(lambda n: tf.constant(x)[:n] * 2).padded_batch(2, padding_values=dtype(7))
    (batch,) = rows.as_numpy_iterator()
    assert batch.dtype == dtype
    assert batch.tolist() == [[2 * x[0], 7], [2 * x[0], 2 * x[1]]]


def test_uniform_bfloat16_stays_below_one():
    assert 0.9 < float(tf.reduce_max(tf.random.uniform([10_000], dtype=tf.bfloat16, seed=1))) < 1


def test_only_numpy_arrays_of_bfloat16_need_ml_dtypes(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    x = pickle.loads(pickle.dumps(tf.constant(1.5, tf.bfloat16, shape=[2]) * 2))
    assert (x.dtype, float(x[0]), str(x)) == (tf.bfloat16, 3, "tf.Tensor([3. 3.], shape=(2,), dtype=bfloat16)")
    for convert in x.numpy, lambda: np.asarray(x), tf.data.Dataset.from_tensor_slices(x).as_numpy_iterator().__next__:
        with pytest.raises(TypeError, match=r"install ml_dtypes, or use tf\.cast"):
            convert()


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        ([np.float32(1), 2.0], tf.float32),
        ([np.float64(1), 2.0], tf.float64),
        ([2.0, np.float64(1)], tf.float32),
        ([np.float16(1), 2.0], tf.float16),
        ([np.int64(1), 2.0], tf.float32),
        ([np.int64(1), 2], tf.int32),
        ([np.int64(2**40), 2], tf.int64),
        ([np.ones(2, np.uint8)], tf.int32),
        ([np.ones(2)], tf.float64),
        (np.int64(1), tf.int64),
    ],
)
def test_lists_get_the_dtypes_that_tensorflow_gives(value, dtype):
    assert tf.constant(value).dtype is dtype


def test_pandas_columns_are_sliced():
    frame = pd.DataFrame({"n": [1, 2], "x": [0.5, 1.5], "word": ["a", "é"], "ids": [[1, 2], [3, 4]]}, index=[7, 3])
    frame["kind"], frame["boxed"] = frame["word"].astype("category"), frame["n"].astype(object)
    frame["text"], frame["nullable"] = frame["word"].astype(object), frame["n"].astype("Int64")

    def last(tensors):
        return tf.nest.map_structure(
            lambda x: np.asarray(x).tolist(), list(tf.data.Dataset.from_tensor_slices(tensors))[-1]
        )

    word = "é".encode()
    assert last(dict(frame)) == dict(n=2, x=1.5, word=word, ids=[3, 4], kind=word, boxed=2, text=word, nullable=2)
    assert last((frame[["n", "x"]], frame["word"])) == ([2, 1.5], word)
    assert tf.constant(frame["n"]).dtype is tf.int64
    for mixed in ["n", "word"], ["word", "n"]:
        with pytest.raises((TypeError, ValueError), match="strings"):
            tf.data.Dataset.from_tensor_slices(frame[mixed])
