"""Assertions, printing and the classes of errors."""

import io

import numpy as np
import pytest

import feedline as tf
from feedline import debugging

VALUES = [-1.0, 0.0, 1.0]


def outcomes(dataset):
    """For each element, None or the message of its error."""
    iterator, found = iter(dataset), []
    while True:
        try:
            next(iterator)
            found.append(None)
        except tf.errors.InvalidArgumentError as error:
            found.append(error.message)
        except StopIteration:
            return found


def checking(dataset, assertion):
    def function(x):
        assertion(x)
        return x

    return dataset.map(function)


@pytest.mark.parametrize(
    ("assertion", "passes"),
    [
        (lambda x: debugging.assert_equal(x, 0), [0]),
        (lambda x: debugging.assert_none_equal(x, 0), [-1, 1]),
        (lambda x: debugging.assert_less(x, [0, 5]), [-1]),
        (lambda x: debugging.assert_less_equal(x, 0), [-1, 0]),
        (lambda x: debugging.assert_greater(x, 0), [1]),
        (lambda x: debugging.assert_greater_equal(x, 0), [0, 1]),
        (lambda x: tf.Assert([x > 0], [x]), [1]),
        (debugging.assert_positive, [1]),
        (debugging.assert_negative, [-1]),
        (debugging.assert_non_negative, [0, 1]),
        (debugging.assert_non_positive, [-1, 0]),
        (lambda x: debugging.assert_near(x, 1.0000005), [1]),
        (lambda x: debugging.assert_near(x, 0.6, atol=0.7), [0, 1]),
        (lambda x: debugging.check_numerics(tf.math.log(x), "log"), [1]),
        (lambda x: tf.Assert(x < 1, ["too large", x, 3]), [-1, 0]),
    ],
)
def test_an_unused_assertion_fails_in_its_elements_place(assertion, passes):
    dataset = checking(tf.data.Dataset.from_tensor_slices(VALUES * 40), assertion)
    assert [message is None for message in outcomes(dataset)] == [value in passes for value in VALUES * 40]
    assertion(tf.constant(float(passes[0])))
    with pytest.raises(tf.errors.InvalidArgumentError):
        assertion(tf.constant(next(value for value in VALUES if value not in passes)))


def test_a_failure_shows_the_message_and_the_element():
    rows = tf.data.Dataset.from_tensor_slices(np.arange(12).reshape(3, 4))
    messages = outcomes(checking(rows, lambda x: tf.assert_less(x, 10, message="label")))
    assert messages[:2] == [None, None]
    assert "label: Condition x < y did not hold: x = [8 9 10 ...] y = 10 (first at item 2" in messages[2]
    assert __file__ in messages[2]
    with pytest.raises(ValueError, match=r"x = \[a b\] y = a"):
        tf.assert_equal(["a", "b"], "a")
    tf.assert_equal(tf.zeros([0, 2]), 1.0)


@pytest.mark.parametrize(
    ("assertion", "passes"),
    [
        (lambda x: debugging.assert_rank(x, 1), [(3,)]),
        (lambda x: debugging.assert_rank_at_least(x, 2), [(2, 2), (2, 3)]),
        (lambda x: debugging.assert_rank_in(x, (0, 1)), [(), (3,)]),
        (debugging.assert_scalar, [()]),
        (lambda x: debugging.assert_shapes([(x, ("N", "N"))]), [(2, 2)]),
        (lambda x: debugging.assert_shapes([(x, (..., 3))]), [(3,), (2, 3)]),
        (lambda x: debugging.assert_shapes([(tf.zeros(3), ("C",)), (x, (None, "C"))]), [(2, 3)]),
    ],
)
def test_shapes_are_checked_as_soon_as_they_are_known(assertion, passes):
    shapes = [(), (3,), (2, 2), (2, 3)]
    unknown = tf.data.Dataset.from_generator(lambda: map(np.zeros, shapes), output_signature=tf.TensorSpec(None))
    assert [message is None for message in outcomes(checking(unknown, assertion))] == [
        shape in passes for shape in shapes
    ]
    for shape in set(shapes) - set(passes):
        with pytest.raises(ValueError, match="must have"):
            checking(tf.data.Dataset.from_tensors(tf.zeros(shape)), assertion)


def test_dtypes():
    debugging.assert_type([1], tf.int32)
    debugging.assert_integer(np.uint8(1))
    assert debugging.assert_same_float_dtype([np.zeros(1)]) is tf.float64
    with pytest.raises(TypeError, match="int64, not int32"):
        debugging.assert_type([1], tf.int64)
    with pytest.raises(TypeError, match="integer"):
        debugging.assert_integer(1.0)


def printed(*inputs, **options):
    stream = io.StringIO()
    tf.print(*inputs, output_stream=stream, **options)
    return stream.getvalue()


def test_printing_formats_as_tensorflow_does():
    nests = [tf.constant(1.5), "x"], {"k": tf.constant("s"), "b": tf.constant(["s", 't"\n'])}
    assert (
        printed("a", tf.range(10), *nests, None)
        == """a [0 1 2 ... 7 8 9] [1.5, 'x'] {'b': ["s" "t\\"\\n"], 'k': "s"} None\n"""
    )
    floats = tf.constant([1e-8, 1e10, 1 / 3, 1e5, 1234567, np.nan, np.inf])
    assert (
        printed(floats, tf.constant([True]), summarize=-1, sep="|", end="")
        == "[1e-08 1e+10 0.333333343 100000 1234567 nan inf]|[1]"
    )
    cube = "[[[0 ... 4]\n  ...\n  [20 ... 24]]\n\n ...\n\n [[100 ... 104]\n  ...\n  [120 ... 124]]]\n"
    assert printed(tf.reshape(tf.range(125), [5, 5, 5]), summarize=1) == cube
    assert printed(tf.constant("plain")) == "plain\n"
    assert printed() == "\n"


def test_printing_happens_once_for_each_element_that_is_read(capsys, tmp_path):
    list(checking(tf.data.Dataset.range(100), lambda x: tf.print("at", x)).take(2))
    assert capsys.readouterr().err == "at 0\nat 1\n"
    list(checking(tf.data.Dataset.range(2), lambda x: tf.print("hi", output_stream=f"file://{tmp_path}/log")))
    assert (tmp_path / "log").read_text() == "hi\nhi\n"


def test_each_error_has_a_code_of_its_own():
    classes = tf.errors.OpError.__subclasses__()
    assert sorted(cls(None, None, "why").error_code for cls in classes) == list(range(1, 17))
    assert tf.errors.DataLossError("why").error_code == tf.errors.DATA_LOSS == 15
