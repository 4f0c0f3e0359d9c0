"""Element-wise ops against NumPy."""

import math
import operator

import numpy as np
import pytest
from gradients import check_gradient, gradients_of, traced

import feedline as tf
from feedline._tracing import Trace, apply, recording_into

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
NUMBERS = INTEGERS + FLOATS
# Empty, tails, scalars, short and long repeats, and broadcasts on both sides.
SHAPE_PAIRS = [
    ((), ()),
    ((0, 3), (3,)),
    ((37,), (37,)),
    ((1301,), ()),
    ((1, 1), (70,)),
    ((250, 3), (1, 3)),
    ((700,), (3, 700)),
    ((5, 1), (1, 7)),
    ((4, 5, 6), (4, 1, 6)),
]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def sample(dtype, shape, seed=0):
    """Small values, with the dtype's extremes among them."""
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in FLOATS:
        usual, rare = rng.integers(-40, 40, shape) / 8, [np.nan, np.inf, -np.inf, 0, 1e-4, 6e4]
    else:
        usual, rare = rng.integers(-9, 10, shape), [np.iinfo(dtype).min, np.iinfo(dtype).max]
    return np.where(rng.random(shape) < 0.9, np.asarray(usual).astype(dtype), rng.choice(np.array(rare, dtype), shape))


def assert_same(tensor, expected):
    np.testing.assert_array_equal(np.asarray(tensor), np.asarray(expected), strict=True)


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize(
    "name",
    [
        "add",
        "subtract",
        "multiply",
        "maximum",
        "minimum",
        "equal",
        "not_equal",
        "less",
        "less_equal",
        "greater",
        "greater_equal",
    ],
)
def test_exact_binary_ops(name, dtype):
    for left, right in SHAPE_PAIRS:
        a, b = sample(dtype, left, 1), sample(dtype, right, 2)
        assert_same(getattr(tf, name)(a, b), getattr(np, name)(a, b))


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("name", ["negative", "abs", "sign", "square", "round"])
def test_exact_unary_ops(name, dtype):
    for length in (0, 1, 37, 1301):
        x = sample(dtype, length)
        assert_same(getattr(tf, name)(x), getattr(np, name)(x))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("other", [(), (7,), (5003, 1), (5003, 7), (5, 5003, 7)])
def test_tensors_that_are_split_between_threads(dtype, other):
    a, b = sample(dtype, (5, 5003, 7), 1), sample(dtype, other, 2)
    assert_same(tf.subtract(a, b), a - b)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_ops(dtype):
    for left, right in SHAPE_PAIRS:
        a, b = sample(dtype, left, 1), sample(dtype, right, 2)
        b[b == 0] = 7
        for op in (operator.floordiv, operator.mod, operator.and_, operator.or_, operator.xor):
            assert_same(op(tf.constant(a), b), op(a, b))
        assert_same(tf.pow(a, b % 70), a ** (b % 70))
        assert_same(~tf.constant(a), ~a)
        real = "float32" if a.itemsize <= 2 else "float64"
        assert_same(tf.divide(a, b), a.astype(real) / b.astype(real))


@pytest.mark.parametrize("bits", [20, 50, 51, 52, 53, 54, 62])
def test_floor_division_is_exact_around_the_limits_of_doubles(bits):
    near = np.int64([2**bits - 1, 2**bits - 2, 2**bits - 3, -(2**bits), 1 - 2**bits])
    for divisor in [1, -1, 3, -3, 2**26 + 1, *near]:
        assert_same(tf.constant(near) // divisor, near // divisor)
        assert_same(tf.constant(near) % divisor, near % divisor)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_the_lowest_integer_over_minus_one_wraps(dtype):
    lowest = tf.constant(np.iinfo(dtype).min, dtype)
    assert (int(lowest // -1), int(lowest % -1)) == (int(lowest), 0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("function", "reference"),
    [
        *((getattr(tf.math, name), getattr(np, name)) for name in ["sqrt", "exp", "expm1", "log", "log1p", "tanh"]),
        *((getattr(tf.math, name), getattr(np, name)) for name in ["floor", "ceil", "reciprocal"]),
        (tf.math.rsqrt, lambda x: 1 / np.sqrt(x)),
        (tf.math.erf, np.vectorize(math.erf)),
        (tf.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
        (tf.nn.softplus, lambda x: np.logaddexp(x, 0)),
        (tf.nn.softsign, lambda x: x / (abs(x) + 1)),
        (tf.nn.relu, lambda x: np.maximum(x, 0)),
        (tf.nn.relu6, lambda x: np.clip(x, 0, 6)),
        (tf.nn.leaky_relu, lambda x: np.maximum(x, x / 5)),
        (tf.nn.elu, lambda x: np.where(x > 0, x, np.expm1(x))),
        (tf.nn.selu, lambda x: np.where(x > 0, 1.0507009873554805 * x, 1.7580993408473768 * np.expm1(x))),
        (tf.nn.silu, lambda x: x / (1 + np.exp(-x))),
        (lambda x: tf.nn.silu(x, 0.5), lambda x: x / (1 + np.exp(-x / 2))),
        (tf.nn.gelu, np.vectorize(lambda x: x * math.erfc(-x / 2**0.5) / 2)),
        (lambda x: tf.nn.gelu(x, True), lambda x: x / (1 + np.exp(-((8 / np.pi) ** 0.5) * (x + 0.044715 * x**3)))),
        (lambda x: x // -0.75, lambda x: np.floor(x / -0.75)),
        (lambda x: x % -0.75, lambda x: x % -0.75),
        (lambda x: 3 % x, lambda x: 3 % x),
        (lambda x: x**3, lambda x: x**3),
        (lambda x: 2**x, lambda x: 2**x),
        (lambda x: tf.clip_by_value(x, -1, 2.5), lambda x: np.clip(x, -1, 2.5)),
        (lambda x: tf.math.squared_difference(x, 1), lambda x: (x - 1) ** 2),
        (lambda x: tf.math.divide_no_nan(2, tf.constant(x)), lambda x: np.where(x == 0, 0, 2 / x)),
    ],
)
def test_functions_of_floats(function, reference, dtype):
    x = sample(dtype, 301)
    got, tolerance = function(tf.constant(x)).numpy(), 4 * float(np.finfo(dtype).eps)
    assert got.dtype == dtype
    np.testing.assert_allclose(got, reference(x.astype("float64")).astype(dtype), tolerance, tolerance)


@pytest.mark.parametrize("dtype", FLOATS)
def test_kinds_of_float(dtype):
    x = sample(dtype, 301)
    for kind in ("nan", "inf", "finite"):
        assert_same(getattr(tf.math, f"is_{kind}")(x), getattr(np, f"is{kind}")(x))


def test_logic():
    a, b = sample("bool", (9, 37), 1), sample("bool", 37, 2)
    for op in (operator.and_, operator.or_, operator.xor, operator.eq, operator.ne):
        assert_same(op(tf.constant(a), b), op(a, b))
    assert_same(~tf.constant(a), ~a)


@pytest.mark.parametrize("dtype", ["bool", *NUMBERS])
def test_select(dtype):
    for left, right in SHAPE_PAIRS:
        for shapes in ((left, right, ()), (right, left, left), ((), left, right)):
            operands = [sample("bool", shapes[0]), sample(dtype, shapes[1], 1), sample(dtype, shapes[2], 2)]
            assert_same(apply("select", *map(tf.constant, operands)), np.where(*operands))


def test_strings():
    words = tf.constant([["a", ""], ["b\0", "ab"]])
    assert ("<" + words + [["1"], [""]]).numpy().tolist() == [[b"<a1", b"<1"], [b"<b\0", b"<ab"]]
    assert (words == "a").numpy().tolist() == [[True, False], [False, False]]
    assert (words != ["b\0", ""]).numpy().tolist() == [[True, False], [False, True]]
    chosen = apply("select", tf.constant([True, False]), words, tf.constant([["x"], ["y"]]))
    assert chosen.numpy().tolist() == [[b"a", b"x"], [b"b\0", b"y"]]


@pytest.mark.parametrize("source", ["bool", *NUMBERS])
def test_cast(source):
    x = sample(source, 601)
    if source in FLOATS:
        x = abs(x[abs(x) < 100])  # C leaves the rest undefined, so NumPy is no guide.
    for target in ["bool", *NUMBERS]:
        assert_same(tf.cast(x, target), x.astype(target))


def test_add_n():
    assert_same(tf.add_n([[1, 2], tf.constant([10, 20]), [100, 200]]), np.int32([111, 222]))
    with pytest.raises(ValueError, match="shape"):
        tf.add_n([[1, 2], [1]])


def test_equality_with_what_cannot_be_equal():
    x = tf.constant([1, 2])
    assert operator.eq(x, None) is False
    assert operator.ne(x, None) is True
    assert_same(x == [1, 2, 3], False)
    assert_same(x != [1, 2, 3], True)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: tf.constant([4, 2]) // [1, 0], tf.errors.InvalidArgumentError, "zero"),
        (lambda: 1 % tf.constant([1] * 300 + [0], tf.uint8), tf.errors.InvalidArgumentError, "zero"),
        (lambda: tf.pow(2, -1), tf.errors.InvalidArgumentError, "negative"),
        (lambda: tf.constant(1) * 0.5, TypeError, "int32 and float32"),
        (lambda: tf.constant(1) / tf.constant(1, tf.int64), TypeError, "int32 and int64"),
        (lambda: tf.constant(1) == "a", TypeError, "int32 and string"),
        (lambda: tf.sqrt(4), TypeError, "int32"),
        (lambda: tf.add(True, True), TypeError, "bool"),
        (lambda: tf.less("a", "b"), TypeError, "string"),
        (lambda: tf.math.is_nan(1), TypeError, "int32"),
        (lambda: tf.add([1, 2], [1, 2, 3]), ValueError, r"\(2,\) and \(3,\)"),
        (lambda: tf.cast("1", tf.int32), tf.errors.UnimplementedError, "string"),
        (lambda: apply("select", *[tf.constant(1)] * 3), TypeError, "must be bool"),
    ],
)
def test_mistakes(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [([None, 3], [3], [None, 3]), ([None, 1], [4, None], [4, None]), ([None], [], [None]), (None, [2], None)],
)
def test_static_shapes(left, right, result):
    with recording_into(trace := Trace()):
        y = trace.input(tf.TensorSpec(left)) < trace.input(tf.TensorSpec(right))
    assert y.dtype is tf.bool
    assert (None if y.ndim is None else y.shape.as_list()) == result


def test_shapes_are_checked_again_when_run():
    add = traced(lambda _, a, b: [a + b], tf.TensorSpec(None), tf.TensorSpec([None]))
    assert_same(add([[1.0], [2.0]], [10.0, 20.0])[0], np.float32([[11, 21], [12, 22]]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="broadcast"):
        add([1.0, 2.0, 3.0], [1.0, 2.0])


@pytest.mark.parametrize(
    "function",
    [
        *(tf.negative, tf.abs, tf.square, tf.exp, tf.math.expm1, tf.math.erf, tf.math.reciprocal, tf.sign, tf.floor),
        *(tf.tanh, tf.sigmoid, tf.nn.softplus, tf.nn.softsign, tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu),
        *(tf.nn.elu, tf.nn.selu, tf.nn.silu, tf.nn.gelu),
        lambda x: tf.nn.gelu(x, approximate=True),
        lambda x: tf.clip_by_value(x, -1, 1),
        *(lambda x, f=f: f(abs(x)) for f in (tf.sqrt, tf.math.rsqrt, tf.math.log, tf.math.log1p)),
    ],
)
def test_gradients_of_one_operand(function):
    check_gradient(function, [-2.3, -0.4, 0.3, 1.7, 6.2])


@pytest.mark.parametrize(
    "function",
    [
        *(tf.add, tf.subtract, tf.multiply, tf.divide, tf.math.floormod, tf.maximum, tf.minimum),
        *(tf.math.squared_difference, tf.math.divide_no_nan),
        lambda a, b: abs(a) ** b,
        lambda a, b: apply("select", a > b, a, b * b),
    ],
)
@pytest.mark.parametrize("shapes", [((3,), (3,)), ((2, 3), (3,)), ((), (3,)), ((2, 1), (1, 3)), ((1,), (3,))])
def test_gradients_of_two_operands(function, shapes):
    rng = np.random.default_rng(3)
    check_gradient(function, *(rng.normal(size=shape) for shape in shapes))


def test_gradients_where_differences_cannot_tell():
    def slope(function, *values):
        return gradients_of(function, np.float64(values))[0].tolist()

    assert slope(lambda x: x * tf.stop_gradient(x), 3) == [3]
    assert slope(lambda x: tf.cast(tf.cast(x, tf.float32) * 2, tf.float64), 3) == [2]
    assert slope(lambda x: tf.math.divide_no_nan(1, x), 0, 2) == [0, -0.25]
    assert slope(lambda x: tf.maximum(x, 1), 1) == [1]
    assert slope(tf.nn.relu6, 0, 6) == [0, 0]
