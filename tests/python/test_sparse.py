"""The functions of sparse tensors, eager and traced, against NumPy's of dense ones."""

import numpy as np
import pytest

import feedline as tf

DENSE = np.random.default_rng(0).integers(-2, 3, (2, 3, 4)).astype(np.float32)


@pytest.mark.parametrize(
    ("function", "want"),
    [
        (lambda s: s, DENSE),
        (lambda s: tf.sparse.reorder(tf.SparseTensor(s.indices[::-1], s.values[::-1], s.dense_shape)), DENSE),
        (lambda s: tf.sparse.reshape(s, [-1, 6]), DENSE.reshape(-1, 6)),
        (lambda s: tf.sparse.concat(1, [s, s * 2.0]), np.concatenate([DENSE, DENSE * 2], 1)),
        (lambda s: tf.sparse.expand_dims(s, 1), DENSE[:, None]),
        (lambda s: tf.sparse.retain(s, s.values > 0), np.maximum(DENSE, 0)),
        (lambda s: tf.sparse.transpose(s, [2, 0, 1]), DENSE.transpose(2, 0, 1)),
        (lambda s: tf.sparse.slice(s, [0, 1, 2], [1, 9, 2]), DENSE[:1, 1:, 2:]),
        (lambda s: tf.sparse.reduce_sum(s), DENSE.sum()),
        (lambda s: tf.sparse.reduce_sum(s, 1), DENSE.sum(1)),
        (lambda s: tf.sparse.reduce_sum(s, [0, -1], True, True), DENSE.sum((0, 2), keepdims=True)),
        (lambda s: tf.sparse.map_values(tf.multiply, s, s), DENSE**2),
        (lambda s: tf.cast(tf.abs(s), tf.int32), np.abs(DENSE)),
        (lambda s: s / [[1.0], [2.0], [4.0]], DENSE / [[1], [2], [4]]),
        (tf.shape, DENSE.shape),
    ],
)
def test_functions_match_numpy(function, want):
    def through_sparse(dense):
        result = function(tf.sparse.from_dense(dense))
        return tf.sparse.to_dense(result) if isinstance(result, tf.SparseTensor) else result

    source = tf.data.Dataset.from_generator(lambda: [DENSE], output_signature=tf.TensorSpec([None] * 3))
    for got in through_sparse(DENSE), next(iter(source.map(through_sparse))):
        assert got.shape == np.shape(want)
        assert np.array_equal(got, want)


def test_shapes_that_do_not_fit_are_refused():
    sparse, other = tf.sparse.from_dense(DENSE), tf.sparse.from_dense(DENSE[:, :2])
    with pytest.raises(ValueError, match="as many items"):
        tf.sparse.reshape(sparse, [5, -1])
    with pytest.raises(ValueError, match="only along"):
        tf.sparse.concat(0, [sparse, other])
    with pytest.raises(TypeError, match="to_dense"):
        tf.exp(sparse)
    assert tf.sparse.concat(0, [sparse, other], expand_nonconcat_dims=True).shape == (4, 3, 4)


def test_to_dense_keeps_what_is_known_of_an_elements_shape():
    rows = tf.data.Dataset.from_tensor_slices(tf.SparseTensor([[0, 1], [2, 0]], [5, 6], [3, 2]))
    dense = rows.batch(2).map(tf.sparse.to_dense)
    assert dense.element_spec.shape == [None, 2]
    assert [batch.tolist() for batch in dense.as_numpy_iterator()] == [[[0, 5], [0, 0]], [[6, 0]]]
