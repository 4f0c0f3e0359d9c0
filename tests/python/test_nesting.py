"""Datasets that are built inside functions, or that are parts of elements."""

import gc

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset


def listed(dataset):
    return [x.numpy().tolist() for x in dataset]


def test_an_inner_function_uses_values_of_every_enclosing_one():
    def pairs(x):
        return Dataset.range(x).flat_map(lambda y: Dataset.range(2).map(lambda z: 100 * x + 10 * y + z))

    assert listed(Dataset.range(3).flat_map(pairs)) == [100, 101, 200, 201, 210, 211]


def test_the_spec_claims_nothing_that_depends_on_a_traced_argument():
    rows = Dataset.range(1, 3).map(lambda n: tf.ones([2, n, 3]))
    slices = rows.flat_map(lambda x: Dataset.from_tensor_slices((x, [7, 8])))
    batches = Dataset.range(1, 3).flat_map(lambda n: Dataset.range(4).batch(n, drop_remainder=True))
    assert slices.element_spec == (tf.TensorSpec([None, 3]), tf.TensorSpec([], tf.int32))
    assert [x.shape for x, _ in slices] == [(1, 3), (1, 3), (2, 3), (2, 3)]
    assert batches.element_spec.shape == [None] and listed(batches) == [[0], [1], [2], [3], [0, 1], [2, 3]]


def test_generators_take_traced_args_and_outlive_the_function_that_named_them():
    def spell(word):
        return Dataset.from_generator(lambda text: text, tf.int32, [], args=[word])

    letters = Dataset.from_tensor_slices(["ab", "", "cde"]).interleave(spell, 2)
    gc.collect()
    assert bytes(listed(letters)) == b"abcde"
    iterator, resumed = iter(letters), iter(letters)
    next(iterator)
    resumed.set_state(iterator.get_state())
    assert bytes(listed(resumed)) == b"bcde"


def test_a_dataset_from_outside_keeps_its_own_epochs_also_through_a_restore():
    def build():
        shuffled = Dataset.range(8).shuffle(8)
        return Dataset.range(2).flat_map(lambda _: shuffled)

    dataset, twin = build(), build()
    first = listed(dataset)
    iterator, resumed = iter(dataset), iter(twin)
    next(iterator)
    resumed.set_state(iterator.get_state())
    assert first[:8] != first[8:] and listed(resumed) == listed(iterator) and listed(twin) == listed(dataset)


def test_unseeded_inner_shuffles_differ_by_element_and_epoch():
    blocks = Dataset.range(3).flat_map(lambda _: Dataset.range(20).shuffle(20).batch(20))
    assert len({tuple(block) for block in listed(blocks) + listed(blocks)}) == 6


@pytest.mark.parametrize(
    "inner",
    [
        lambda: Dataset.range(9).shuffle(9),
        lambda: Dataset.range(9).shuffle(9, reshuffle_each_iteration=False).repeat(2),
        lambda: Dataset.range(3).map(lambda x: tf.random.uniform([], 0, 2**60, tf.int64)),
        lambda: Dataset.random().take(3),
        lambda: Dataset.sample_from_datasets([Dataset.range(5), Dataset.range(5, 9)]),
    ],
)
def test_unseeded_inner_stages_resume_in_a_pipeline_built_anew(inner):
    def build():
        return Dataset.range(6).map(lambda _: inner()).shuffle(2).interleave(lambda made: made, 2)

    iterator, resumed = iter(build()), iter(build())
    for _ in range(4):
        next(iterator)
    resumed.set_state(iterator.get_state())
    assert listed(resumed) == listed(iterator)


def test_datasets_can_be_read_out_of_elements():
    nested = Dataset.range(3).map(lambda n: {"count": n, "numbers": Dataset.range(n)})
    assert nested.element_spec["numbers"] == tf.data.DatasetSpec(tf.TensorSpec([], tf.int64))
    assert [listed(element["numbers"]) for element in nested] == [[], [0], [0, 1]]
    assert listed(nested.map(lambda element: element["numbers"].cardinality())) == [0, 1, 2]
    with pytest.raises(TypeError, match="flat_map"):
        nested.batch(2)


def test_a_wrong_traced_argument_is_an_error_in_its_elements_place():
    iterator = iter(Dataset.from_tensor_slices(np.int64([2, 0, 1])).flat_map(lambda n: Dataset.range(2).batch(n)))
    assert next(iterator).numpy().tolist() == [0, 1]
    with pytest.raises(ValueError, match=r"(?s)`batch_size` must be at least 1.*test_nesting.py.*element 1 of"):
        next(iterator)
    assert listed(iterator) == [[0], [1]]


def test_lists_of_datasets_are_sliced_anywhere_in_a_nest():
    sources = [Dataset.range(2), Dataset.range(5, 8)]
    rows = Dataset.from_tensor_slices(({"source": sources, "offset": np.array([10, 20])}, None))
    assert listed(rows.flat_map(lambda row, _: row["source"].map(lambda x: x + row["offset"]))) == [10, 11, 25, 26, 27]
    with pytest.raises(ValueError, match="same number of rows"):
        Dataset.from_tensor_slices((sources, [1, 2, 3]))


def test_windows_of_elements_with_none_can_be_zipped():
    windows = Dataset.range(3).map(lambda x: (x, None)).window(2)
    batches = windows.flat_map(lambda *window: Dataset.zip(window).batch(2))
    assert [(x.tolist(), y) for x, y in batches.as_numpy_iterator()] == [([0, 1], None), ([2], None)]


def test_specs_tell_which_values_fit_them():
    pairs = Dataset.range(4).batch(2, drop_remainder=True)
    spec = tf.data.DatasetSpec.from_value(pairs)
    assert spec == tf.data.DatasetSpec(tf.TensorSpec.from_spec(pairs.element_spec))
    assert spec.is_compatible_with(Dataset.range(4).batch(3))
    for other in Dataset.range(4), Dataset.zip(pairs, pairs), pairs.window(1), pairs.element_spec:
        assert not spec.is_compatible_with(other)
    optional = iter(pairs).get_next_as_optional()
    assert tf.OptionalSpec(pairs.element_spec).is_compatible_with(optional)
    assert not tf.OptionalSpec(tf.TensorSpec([3], tf.int64)).is_compatible_with(optional)

    rows = Dataset.range(1, 3).map(tf.range)
    for dataset in (
        rows,
        rows.window(1),
        rows.ragged_batch(2),
        rows.ragged_batch(2).unbatch(),
        rows.sparse_batch(2, [2]),
    ):
        assert isinstance(next(iter(dataset)), dataset.element_spec.value_type)


def shuffled_sources():
    return [Dataset.range(3).shuffle(3, seed=1), Dataset.range(10, 13).shuffle(3, seed=2).take(2)]


def python_sources():
    return [Dataset.from_generator(lambda: range(3), tf.int64, []), Dataset.range(10, 12)]


@pytest.mark.parametrize("sources", [shuffled_sources, python_sources])
def test_a_state_that_holds_parts_of_its_own_pipeline_resumes(sources):
    def build():
        pairs = Dataset.zip(Dataset.from_tensor_slices(sources()), Dataset.range(2)).repeat(3).shuffle(3, seed=1)
        return pairs.interleave(lambda source, _: source, 2)

    whole = listed(build())
    assert len(whole) == 15
    for count in range(len(whole)):
        iterator, resumed = iter(build()), iter(build())
        first = [int(next(iterator)) for _ in range(count)]
        resumed.set_state(iterator.get_state())
        assert first + listed(resumed) == whole
