"""Checks the gradients of ops against finite differences."""

import numpy as np

import feedline as tf
from feedline import _core
from feedline._tracing import Trace, recording_into


def traced(function, *specs):
    """`function(trace, *tensors)`, which returns a list of tensors, compiled into a function of arrays."""
    trace = Trace()
    with recording_into(trace):
        program = trace.finish(function(trace, *map(trace.input, specs)))
    return lambda *arrays: [y.numpy() for y in _core.function_run(program, [tf.constant(a) for a in arrays])]


def gradients_of(function, *arrays, weights=1, known_sizes=True):
    """The gradient of `sum(function(*arrays) * weights)` for each array."""

    def differentiate(trace, *xs):
        slopes = trace.gradients(function(*xs) * weights, xs)
        return [x * 0 if slope is None else slope for x, slope in zip(xs, slopes, strict=True)]

    return traced(differentiate, *_specs(arrays, known_sizes))(*arrays)


def check_gradient(function, *arrays, step=1e-6, tolerance=1e-6):
    """Asserts that the gradient of `function`, from float64 tensors to one tensor, is right at `arrays`.

    The function is traced both with its sizes known and with only its ranks.
    """
    arrays = [np.array(array, np.float64) for array in arrays]
    forward = traced(lambda _, *xs: [function(*xs)], *_specs(arrays, known_sizes=True))
    # Unequal weights, or a slope sent to the wrong item would go unseen.
    weights = np.random.default_rng(0).uniform(0.5, 1.5, np.shape(forward(*arrays)[0]))

    def total_with(array, index, value):
        saved, array[index] = array[index], value
        total = np.sum(forward(*arrays)[0] * weights)
        array[index] = saved
        return total

    def estimate(array):
        rises = [
            total_with(array, index, value + step) - total_with(array, index, value - step)
            for index, value in np.ndenumerate(array)
        ]
        return np.reshape(rises, array.shape) / (2 * step)

    expected = [estimate(array) for array in arrays]
    for known_sizes in (True, False):
        found = gradients_of(function, *arrays, weights=weights, known_sizes=known_sizes)
        for number, (got, want) in enumerate(zip(found, expected, strict=True)):
            assert got.shape == want.shape, f"the gradient for argument {number} has the wrong shape"
            np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=f"for argument {number}")


def _specs(arrays, known_sizes):
    return [tf.TensorSpec(a.shape if known_sizes else [None] * a.ndim, a.dtype) for a in arrays]
