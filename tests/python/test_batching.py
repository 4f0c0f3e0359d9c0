"""Splitting batches, and batches that are ragged or sparse."""

import numpy as np
import pytest

import feedline as tf
from feedline.data import Dataset
from feedline.io import RaggedFeature

ROWS = [[3, 1, 4, 1], [], [5, 9, 2], [6], []]
DEEP = [[["a", "b"], ["c"]], [], [[], ["d", "e", "f"], ["g"]]]


def plain(value):
    if isinstance(value, tf.SparseTensor):
        value = tf.sparse.to_dense(value)
    return value.to_list() if isinstance(value, tf.RaggedTensor) else np.asarray(value).tolist()


def listed(dataset):
    return [plain(element) for element in dataset]


def test_unbatch_gives_each_row_its_origin_and_a_key_of_its_own():
    rows = Dataset.range(-70, 70).batch(8).map(lambda x: x * 1).unbatch()
    assert listed(rows) == list(range(-70, 70))
    with pytest.raises(tf.errors.InvalidArgumentError, match="from element 70 of the source"):
        list(rows.map(lambda x: 1 // x))
    assert len(set(listed(rows.map(lambda x: tf.random.uniform([], dtype=tf.float64))))) == 140
    assert len(Dataset.range(7).batch(3, drop_remainder=True).unbatch()) == 6


def test_rebatch_takes_its_sizes_in_turn():
    assert listed(Dataset.range(9).batch(4).rebatch([1, 3])) == [[0], [1, 2, 3], [4], [5, 6, 7], [8]]
    assert listed(Dataset.range(1, 3).flat_map(lambda n: Dataset.range(2).batch(2).rebatch(n))) == [[0], [1], [0, 1]]


@pytest.mark.parametrize("splits_dtype", [tf.int32, tf.int64])
@pytest.mark.parametrize("lists", [ROWS, DEEP])
def test_ragged_tensors_are_sliced_and_joined(lists, splits_dtype):
    whole = tf.ragged.constant(lists, row_splits_dtype=splits_dtype)
    rows, want = Dataset.from_tensor_slices(whole), whole.to_list()
    pairs = [want[i : i + 2] for i in range(0, len(want), 2)]
    assert len(rows) == len(want)
    assert listed(rows) == listed(rows.batch(2).unbatch()) == want
    assert listed(Dataset.from_tensors(whole).flat_map(Dataset.from_tensor_slices)) == want
    assert listed(rows.batch(2)) == listed(rows.batch(3).rebatch(2)) == listed(rows.ragged_batch(2)) == pairs
    assert listed(rows.batch(2).batch(9)) == [pairs]
    assert listed(rows.bucket_by_sequence_length(tf.size, [99], [2, 2], no_padding=True)) == pairs
    spec = rows.batch(2, drop_remainder=True).element_spec
    assert spec == tf.RaggedTensorSpec([2] + [None] * whole.ragged_rank, whole.dtype, None, splits_dtype)


@pytest.mark.parametrize(
    "stage",
    [
        lambda d: d.map(lambda x: x),
        lambda d: d.filter(lambda x: True).cache().prefetch(1),
        lambda d: d.take(1).concatenate(d.skip(1)),
        lambda d: Dataset.zip(d, d).map(lambda a, b: b),
        lambda d: d.enumerate().batch(2).unbatch().map(lambda i, x: x),
        lambda d: d.scan(0, lambda state, x: (state, x)),
        lambda d: d.interleave(Dataset.from_tensors, 2),
        lambda d: Dataset.choose_from_datasets([d], Dataset.range(1).repeat()),
    ],
)
def test_other_stages_keep_a_tensor_ragged(stage):
    whole = tf.ragged.constant(DEEP)
    assert listed(stage(Dataset.from_tensor_slices(whole)).batch(3)) == [whole.to_list()]


def test_ragged_and_sparse_elements_are_saved_and_loaded(tmp_path):
    deep = tf.ragged.constant(DEEP, row_splits_dtype=tf.int32)
    rows = Dataset.from_tensor_slices((deep, deep.merge_dims(1, 2), deep.to_sparse()))
    rows.save(str(tmp_path / "rows"))
    loaded = Dataset.load(str(tmp_path / "rows"))
    assert loaded.element_spec == rows.element_spec
    assert [list(map(plain, batch)) for batch in loaded.batch(3)] == [
        [plain(deep), plain(deep.merge_dims(1, 2)), plain(deep.to_tensor())]
    ]


def test_a_shuffle_of_ragged_rows_resumes():
    def build():
        return Dataset.from_tensor_slices(tf.ragged.constant(DEEP * 4)).shuffle(5, seed=1).batch(2)

    iterator, resumed = iter(build()), iter(build())
    next(iterator)
    resumed.set_state(iterator.get_state())
    assert listed(resumed) == listed(iterator) == listed(build())[1:]


def test_ragged_batch_is_ragged_as_far_as_the_last_unknown_axis():
    grids = Dataset.range(3).map(lambda n: tf.ones([2, n, 1], tf.int32)).ragged_batch(3)
    assert grids.element_spec == tf.RaggedTensorSpec([None, 2, None, 1], tf.int32, 2)
    assert listed(grids) == [[np.ones([2, n, 1]).tolist() for n in range(3)]]


def test_only_rows_with_no_ragged_axis_are_padded():
    rows = Dataset.from_tensor_slices(tf.ragged.constant(ROWS))
    assert listed(rows.padded_batch(5)) == [plain(tf.ragged.constant(ROWS).to_tensor())]
    with pytest.raises(tf.errors.DataLossError, match="cannot be padded"):
        list(rows.padded_batch(2, [3]))
    with pytest.raises(TypeError, match="cannot be padded"):
        rows.batch(2).padded_batch(2)


def test_sparse_tensors_are_sliced_and_joined():
    dense = np.random.default_rng(0).integers(0, 2, (5, 2, 3))
    rows = Dataset.from_tensor_slices(tf.sparse.from_dense(dense))
    assert listed(rows) == listed(rows.batch(2).unbatch()) == dense.tolist()
    assert [batch.tolist() for batch in rows.batch(5).as_numpy_iterator()] == [dense.tolist()]
    assert rows.batch(2, drop_remainder=True).element_spec == tf.SparseTensorSpec([2, 2, 3], tf.int64)
    growing = Dataset.range(3).map(lambda n: tf.sparse.from_dense(tf.ones([n], tf.int32)))
    assert listed(growing.batch(3)) == [[[0, 0], [1, 0], [1, 1]]]
    with pytest.raises(ValueError, match="reorder"):
        Dataset.from_tensor_slices(tf.SparseTensor([[1, 0], [0, 0]], [1, 2], [2, 1]))


def test_a_generator_must_yield_what_its_signature_says():
    spec = tf.SparseTensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)
    pairs = iter(Dataset.from_generator(lambda: [(tf.sparse.from_dense([0, 2]), 1), ([2], 1)], output_signature=spec))
    assert [plain(part) for part in next(pairs)] == [[0, 2], 1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="SparseTensorSpec"):
        next(pairs)


def example(**features):
    lists = {key: tf.train.Feature(int64_list=tf.train.Int64List(value=value)) for key, value in features.items()}
    return tf.train.Example(features=tf.train.Features(feature=lists)).SerializeToString()


@pytest.mark.parametrize(
    ("partition", "first", "second"),
    [
        (RaggedFeature.RowLengths, [2, 0, 1], [1]),
        (RaggedFeature.RowSplits, [0, 2, 2, 3], [0, 1]),
        (RaggedFeature.RowStarts, [0, 2, 2], [0]),
        (RaggedFeature.RowLimits, [2, 2, 3], [1]),
        (RaggedFeature.ValueRowIds, [0, 0, 2], [0]),
    ],
)
def test_partitions_deal_the_values_of_each_example(partition, first, second):
    records = [example(v=[1, 2, 3], p=first), example(), example(v=[4], p=second)]
    features = {"v": RaggedFeature(tf.int64, partitions=[partition("p")])}
    assert plain(tf.io.parse_example(records, features)["v"]) == [[[1, 2], [], [3]], [], [[4]]]
    assert plain(tf.io.parse_single_example(records[0], features)["v"]) == [[1, 2], [], [3]]
    with pytest.raises(ValueError, match=r"its own Example|ends before"):
        tf.io.parse_example([example(v=[1, 2, 3], p=second), example(v=[4], p=first)], features)


def test_a_uniform_partition_has_a_static_size():
    feature = RaggedFeature(tf.int64, partitions=[RaggedFeature.UniformRowLength(2)])
    pairs = tf.io.parse_example([example(v=[1, 2, 3, 4]), example()], {"v": feature})["v"]
    assert (pairs.shape, plain(pairs)) == ((2, None, 2), [[[1, 2], [3, 4]], []])
