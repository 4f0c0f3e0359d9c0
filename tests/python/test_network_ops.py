"""The ops of layers, losses and metrics, against their definitions in float64 and the finite differences of those."""

import itertools
import math

import numpy as np
import pytest
from gradients import check_gradient, gradients_of

import feedline as tf
from feedline._tracing import apply, apply_many, run_now

InvalidArgumentError = tf.errors.InvalidArgumentError


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def run(op, *inputs, **args):
    return apply(op, *map(tf.convert_to_tensor, inputs), **args)


def check(function, definition, *arrays):
    """Compares values, and the slope along one random direction for each array."""
    rng, wide = np.random.default_rng(0), [array.astype("float64") for array in arrays]
    expected = definition(*wide)
    found = function(*map(tf.constant, arrays)).numpy()
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)

    weights = rng.uniform(0.5, 1.5, np.shape(expected)).astype("float32")
    for index, gradient in enumerate(gradients_of(function, *arrays, weights=weights, known_sizes=False)):
        step = 1e-6 * rng.normal(size=gradient.shape)
        ahead, behind = (definition(*wide[:index], wide[index] + s, *wide[index + 1 :]) for s in (step, -step))
        error = np.sum(gradient * step) - np.sum((ahead - behind) * weights) / 2
        assert gradient.shape == arrays[index].shape
        assert abs(error) <= 1e-4 * np.linalg.norm(gradient * step) + 1e-11, f"for array {index}"


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_softmax(x, axis=-1):
    return x - np.logaddexp.reduce(x, axis, keepdims=True)


def convolve(x, kernel, bias=0, strides=1, padding="valid", dilation_rate=1, groups=1):
    length, window = x.shape[1], (len(kernel) - 1) * dilation_rate + 1
    missing = max((math.ceil(length / strides) - 1) * strides + window - length, 0)
    pads = {"valid": (0, 0), "same": (missing // 2, missing - missing // 2), "causal": (window - 1, 0)}[padding]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), pads, (0, 0)]), window, axis=1)
    taps = windows[:, ::strides, :, ::dilation_rate]
    pairs = zip(np.split(taps, groups, 2), np.split(kernel, groups, 2), strict=True)
    return np.concatenate([np.einsum("btck,kcf->btf", *pair) for pair in pairs], 2) + bias


# Layers


def test_dense_acts_on_the_last_axis_and_casts_its_input():
    arrays = normal(2, 3, 5), normal(5, 4), normal(4)
    check(lambda *xs: apply("dense", *xs, units=4, activation="tanh"), lambda x, w, b: np.tanh(x @ w + b), *arrays)
    found = run("dense", np.eye(5, dtype="int64"), arrays[1], units=4, use_bias=False)
    np.testing.assert_array_equal(found.numpy(), arrays[1], strict=True)


@pytest.mark.parametrize("padding", ["valid", "same", "causal"])
@pytest.mark.parametrize(("strides", "dilation_rate"), [(1, 1), (2, 1), (5, 1), (1, 3), (2, 2)])
def test_conv1d(padding, strides, dilation_rate):
    for length, taps, groups in itertools.product([1, 2, 11, 12], [1, 3, 4], [1, 2]):
        if padding == "valid" and length <= (taps - 1) * dilation_rate:
            continue
        args = {"strides": strides, "padding": padding, "dilation_rate": dilation_rate, "groups": groups}
        check(
            lambda *xs, args=args, taps=taps: apply("conv1d", *xs, filters=6, kernel_size=taps, **args),
            lambda *xs, args=args: convolve(*xs, **args),
            normal(2, length, 4),
            normal(taps, 4 // groups, 6),
            normal(6),
        )


@pytest.mark.parametrize("args", [{}, {"padding": "same", "strides": 2}, {"padding": "causal", "dilation_rate": 2}])
def test_conv1d_cut_into_parts_within_samples(args):
    check(
        lambda *xs: apply("conv1d", *xs, filters=33, kernel_size=5, use_bias=False, **args),
        lambda *xs: convolve(*xs, **args),
        normal(3, 701, 17),
        normal(5, 17, 33),
    )


def test_conv1d_with_channels_first():
    check(
        lambda *xs: apply("conv1d", *xs, filters=2, kernel_size=3, data_format="channels_first"),
        lambda x, *weights: convolve(x.swapaxes(1, 2), *weights).swapaxes(1, 2),
        normal(2, 4, 9),
        normal(3, 4, 2),
        normal(2),
    )


def test_an_empty_batch_has_zero_gradients():
    arrays = normal(0, 9, 4), normal(3, 4, 2), normal(2)
    gradients = gradients_of(lambda *xs: apply("conv1d", *xs, filters=2, kernel_size=3), *arrays)
    for gradient, array in zip(gradients, arrays, strict=True):
        np.testing.assert_array_equal(gradient, np.zeros_like(array), strict=True)


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8", "float32"])
def test_embedding_sums_the_slopes_of_repeated_ids(dtype):
    ids = np.array([[3, 1, 3], [0, 6.9, 3]]).astype(dtype)
    check(
        lambda table: run("embedding", ids, table, input_dim=7, output_dim=5),
        lambda table: table[ids.astype(int)],
        normal(7, 5),
    )


def test_pooling_skips_what_is_masked():
    x, mask = normal(3, 4, 2), np.array([[1, 1, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]], bool)
    check(lambda x: run("global_average_pooling1d", x), lambda x: x.mean(1), x)
    check(
        lambda x: run("global_average_pooling1d", x, mask),
        lambda x: np.stack([x[0, :2].mean(0), x[1].mean(0), [0, 0]]),
        x,
    )
    turned = run("global_average_pooling1d", x.swapaxes(1, 2), mask, data_format="channels_first", keepdims=True)
    np.testing.assert_allclose(turned, run("global_average_pooling1d", x, mask).numpy()[..., None], 1e-6)


ACTIVATIONS = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "leaky_relu": lambda x: np.maximum(x, 0.2 * x),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "selu": lambda x: 1.05070098 * np.where(x > 0, x, 1.67326324 * np.expm1(x)),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2,
    "silu": lambda x: x * sigmoid(x),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "sigmoid": sigmoid,
    "hard_sigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "hard_swish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "softplus": lambda x: np.logaddexp(x, 0),
    "softsign": lambda x: x / (1 + abs(x)),
    "exponential": np.exp,
    "softmax": lambda x: np.exp(log_softmax(x)),
    "log_softmax": log_softmax,
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations(name):
    check(lambda x: apply("activation", x, name=name), ACTIVATIONS[name], 3 * normal(5, 19))


@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
def test_softmax_of_large_inputs_long_rows_other_axes_and_doubles(op):
    finish = np.exp if op == "softmax" else np.asarray
    for x, axis in [(1000 + normal(3, 2), -1), (normal(70, 777), 1), (normal(2, 3, 4), 1)]:
        check(lambda x, a=axis: apply(op, x, axis=a), lambda x, a=axis: finish(log_softmax(x, a)), x)
    check_gradient(lambda x: apply(op, x), normal(2, 3))


@pytest.mark.parametrize(
    ("name", "stddev", "limit"),
    [
        ("glorot_uniform", (2 / 900) ** 0.5, (6 / 900) ** 0.5),
        ("glorot_normal", (2 / 900) ** 0.5, 2.2737 * (2 / 900) ** 0.5),
        ("he_uniform", (2 / 300) ** 0.5, (6 / 300) ** 0.5),
        ("lecun_normal", (1 / 300) ** 0.5, 2.2737 * (1 / 300) ** 0.5),
        ("uniform", 0.05 / 3**0.5, 0.05),
        ("truncated_normal", 0.044, 0.1),
        ("zeros", 0, 0),
    ],
)
def test_initializers_have_their_spread(name, stddev, limit):
    values = run_now("initializer", [tf.constant([3, 100, 200])], {"name": name}, (1, 2, 0))[0].numpy()
    assert values.shape == (3, 100, 200)
    np.testing.assert_allclose([values.std(), values.max(), -values.min()], [stddev, limit, limit], rtol=0.02)


# Losses


def binary_entropy(labels, logits):
    return np.mean(np.logaddexp(logits, 0) - labels * logits, -1)


def test_binary_crossentropy_of_logits_chances_and_a_saturated_sigmoid():
    labels, logits = sigmoid(normal(4, 3)[::-1]), normal(4, 3)
    op = "binary_crossentropy"
    check(lambda *xs: apply(op, *xs, from_logits=True), binary_entropy, labels, 30 * logits)
    check(
        lambda y, p: apply(op, y, p, label_smoothing=0.2),
        lambda y, p: binary_entropy(0.8 * y + 0.1, np.log(p / (1 - p))),
        labels,
        sigmoid(logits),
    )
    (slope,) = gradients_of(lambda x: run(op, [0, 1], tf.sigmoid(x)), np.array([[50], [-50]], "float32"))
    np.testing.assert_allclose(slope, [[1], [-1]])
    np.testing.assert_allclose(run(op, [[1]], [[0.0]]), [-np.log(1e-7)], 1e-6)


@pytest.mark.parametrize("axis", [-1, 1])
def test_categorical_crossentropy_normalizes_and_smooths(axis):
    labels, logits, op = np.exp(log_softmax(normal(2, 3, 4)[::-1], axis)), normal(2, 3, 4), "categorical_crossentropy"

    def entropy(y, x):
        return -np.sum(y * log_softmax(x, axis), axis)

    check(lambda y, p: apply(op, y, p, axis=axis), lambda y, p: entropy(y, np.log(p)), labels, np.exp(logits))
    check(
        lambda y, x: apply(op, y, x, from_logits=True, label_smoothing=0.3, axis=axis),
        lambda y, x: entropy(0.7 * y + 0.3 / y.shape[axis], x),
        labels,
        20 * logits,
    )


def test_sparse_crossentropy_takes_any_labels_and_ignores_a_class():
    labels, logits, op = np.array([[0, 2, 1], [4, 4, 3]]), normal(2, 3, 5), "sparse_categorical_crossentropy"

    def entropy(x):
        return -np.take_along_axis(log_softmax(x), labels[..., None], -1)[..., 0]

    for given in (labels, labels[..., None], labels.astype("float32"), labels.astype("uint8")):
        check(lambda x, y=given: run(op, y, x, from_logits=True), entropy, 50 * logits)
    check(
        lambda p: run(op, labels, p, axis=1),
        lambda p: entropy(np.log(p.swapaxes(1, 2))),
        sigmoid(logits.swapaxes(1, 2)),
    )
    holed = tf.constant(np.where(labels == 4, -1, labels))

    def mean_of_the_rest(x):
        return apply("reduce_loss", *apply_many(op, holed, x, from_logits=True, ignore_class=-1), masked=True)

    check(mean_of_the_rest, lambda x: entropy(x)[labels != 4].mean(), logits)
    (slope,) = gradients_of(lambda x: run(op, [0], apply("softmax", x)), np.array([[-50, 50]], "float32"))
    np.testing.assert_allclose(slope, [[-1, 1]])


def test_errors_match_a_vector_with_a_column():
    labels, guesses = np.array([1, 2, 4]), np.array([[2], [2], [1]], "float32")
    np.testing.assert_array_equal(run("mean_squared_error", labels, guesses), [1, 0, 9])
    np.testing.assert_array_equal(run("mean_absolute_error", labels, guesses), [1, 0, 3])


@pytest.mark.parametrize(
    ("reduction", "plain", "weighted", "masked", "all_masked"),
    [
        ("sum_over_batch_size", 2.5, 4, 4.5, 0),
        ("sum", 10, 16, 9, 0),
        ("mean_with_sample_weight", 2.5, 16 / 6, 3, 0),
        ("none", [1, 2, 3, 4], [1, 4, 3, 8], [1, 0, 0, 8], [0, 0, 0, 0]),
    ],
)
def test_reductions(reduction, plain, weighted, masked, all_masked):
    values, weights, mask = [1.0, 2, 3, 4], [1, 2, 1, 2], np.array([True, False, False, True])
    np.testing.assert_allclose(run("reduce_loss", values, reduction=reduction), plain)
    found = run("reduce_loss", values, weights, reduction=reduction)
    np.testing.assert_allclose(found, weighted, 1e-6)
    np.testing.assert_allclose(run("reduce_loss", values, weights, mask, reduction=reduction, masked=True), masked)
    np.testing.assert_allclose(run("reduce_loss", values, mask & False, reduction=reduction, masked=True), all_masked)


# Metrics


def test_accuracy_follows_the_shapes():
    scores = np.array([[0.1, 0.7, 0.2], [0.5, 0.2, 0.3], [0.3, 0.3, 0.4]], "float32")
    for labels in ([1, 2, 2], [[1.0], [2.0], [2.0]], [[0, 1, 0], [0, 0, 1], [0, 0, 1]]):
        np.testing.assert_array_equal(run("accuracy", labels, scores), [1, 0, 1])
    np.testing.assert_array_equal(run("accuracy", [1, 1, 0], scores[:, 1:2]), [[1], [0], [1]])
    np.testing.assert_array_equal(run("binary_accuracy", [True, True, False], scores[:, 1], threshold=0.25), [1, 0, 0])


# Bad input


@pytest.mark.parametrize(
    ("op", "inputs", "args", "words"),
    [
        ("embedding", [[[1, 47]], normal(7, 2)], {"input_dim": 7, "output_dim": 2}, "id 47 .* embedding.* 7"),
        ("embedding", [[-1], normal(7, 2)], {"input_dim": 7, "output_dim": 2}, "id -1"),
        ("embedding", [[np.nan], normal(7, 2)], {"input_dim": 7, "output_dim": 2}, "outside the embedding"),
        ("dense", [normal(2, 5), normal(3, 4), normal(4)], {"units": 4}, r"shape \(2, 5\) does not fit"),
        ("dense", [normal(2, 3), normal(3, 4)], {"units": 4}, "takes 2 weights"),
        ("conv1d", [normal(1, 2, 4), normal(3, 4, 2), normal(2)], {"filters": 2, "kernel_size": 3}, "shorter than"),
        ("convolve1d", [normal(1, 9, 4), normal(3, 4, 2)], {"padding": "full"}, "`padding`"),
        ("convolve1d", [normal(1, 9, 4), normal(3, 4, 2)], {"strides": 0}, "`strides`"),
        ("convolve1d", [normal(1, 9, 4), normal(3, 3, 2)], {}, "does not fit"),
        ("activation", [normal(2)], {"name": "rleu"}, "no activation named 'rleu'"),
        ("initializer", [[2]], {"name": "glorot"}, "no initializer named 'glorot'"),
        ("sparse_categorical_crossentropy", [[0, 47], normal(2, 3)], {}, "label 47 .* 0 to 2"),
        ("sparse_categorical_crossentropy", [np.eye(3), normal(3, 3)], {}, "one-hot labels need"),
        ("categorical_crossentropy", [[0, 1], normal(2, 3)], {}, "need sparse_categorical"),
        ("binary_crossentropy", [[0, 1], normal(2, 2)], {}, r"labels of shape \(2,\) do not fit"),
        ("reduce_loss", [normal(2)], {"reduction": "auto"}, "`reduction`"),
    ],
)
def test_bad_input_is_refused(op, inputs, args, words):
    with pytest.raises(InvalidArgumentError, match=words):
        run(op, *inputs, **args)
