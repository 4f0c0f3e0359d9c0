"""Stages that carry a state or gather elements, against plain Python models."""

import itertools
import random

import numpy as np
import pytest

import feedline as tf

Dataset, experimental = tf.data.Dataset, tf.data.experimental
FAILED = "failed"


def plain(value):
    if isinstance(value, Dataset):
        return listed(value)
    return tf.nest.map_structure(lambda x: listed(x) if isinstance(x, Dataset) else np.asarray(x).tolist(), value)


def listed(dataset):
    """The elements as Python values, with FAILED for each error."""
    elements, iterator = [], iter(dataset)
    while True:
        try:
            elements.append(plain(next(iterator)))
        except StopIteration:
            return elements
        except tf.errors.InvalidArgumentError:
            elements.append(FAILED)


def failing_at(dataset, *values):
    return dataset.map(lambda x: x + 0 * (1 // tf.reduce_prod(x - np.int64(values))))


def logged(log, count):
    def generate():
        for i in range(count):
            log.append(i)
            yield i

    return Dataset.from_generator(generate, output_signature=tf.TensorSpec([], tf.int64))


def assert_resumes(dataset):
    whole = listed(dataset)
    for position in range(0, len(whole) + 1, max(len(whole) // 5, 1)):
        first, second = iter(dataset), iter(dataset)
        list(itertools.islice(first, position))
        second.set_state(first.get_state())
        assert [plain(element) for element in second] == whole[position:]


def some_numbers(count, below):
    return random.Random(count).choices(range(-below, below), k=count)


def test_scan_is_a_running_total():
    totals = Dataset.range(10_000).scan(np.int64(0), lambda total, x: (total + x, total + x))
    assert len(totals) == 10_000
    assert [int(x) for x in totals] == list(itertools.accumulate(range(10_000)))


def test_scan_relaxes_shapes_until_they_settle():
    def step(state, x):
        return {"new": tf.concat([state["new"], [x]], 0), "old": state["new"]}, state["old"]

    grown = Dataset.range(4).scan({"new": np.int64([9]), "old": np.int64([8])}, step)
    assert grown.element_spec == tf.TensorSpec([None], tf.int64)
    assert listed(grown) == [[8], [9], [9, 0], [9, 0, 1]]
    assert_resumes(grown)


def test_scan_keeps_its_state_past_a_failure():
    assert listed(Dataset.range(4).scan(np.int64(0), lambda s, x: (s + 1, s + 0 * (1 // (x - 1))))) == [0, FAILED, 1, 2]


@pytest.mark.parametrize("step", [lambda s, x: s, lambda s, x: ((s, s), x), lambda s, x: (x, x)])
def test_scan_refuses_a_result_that_is_no_state_and_output(step):
    with pytest.raises(TypeError, match="state"):
        Dataset.range(3).scan(0, step)


def test_scan_and_reduce_draw_anew_for_each_element():
    def step(drawn, _):
        return tf.concat([drawn, tf.random.uniform([1], 0, 2**60, tf.int64)], 0)

    noise = Dataset.range(50).scan((), lambda state, _: (state, tf.random.uniform([], 0, 2**60, tf.int64)))
    reduced = [plain(Dataset.range(50).reduce(np.int64([]), step)) for _ in range(2)]
    assert len({*listed(noise), *listed(noise), *reduced[0], *reduced[1]}) == 200


@pytest.mark.parametrize(
    ("stage", "read"),
    [
        (lambda d: d.scan(np.int64(0), lambda s, x: (s + x, s)), 2),
        (lambda d: d.take_while(lambda x: x < 3).batch(50).repeat(1), 4),
        (lambda d: d.map(lambda x: x // 3).unique(), 4),
        (lambda d: d.window(3, 2), 5),
        (lambda d: d.group_by_window(lambda x: x % 2, lambda _, window: window.batch(3, True), 3), 6),
    ],
)
def test_a_generator_is_not_read_ahead(stage, read):
    log = []
    list(itertools.islice(stage(logged(log, 100)), 2))
    assert len(log) == read


def test_take_while_hides_what_lies_past_its_end():
    assert listed(failing_at(Dataset.range(9000), 2, 5001).take_while(lambda x: x < 5000)) == [
        FAILED if x == 2 else x for x in range(5000)
    ]


@pytest.mark.parametrize("make", [np.int32, np.int64, lambda x: str(x).encode() * (x % 3), lambda x: [x // 7, x % 2]])
def test_unique_keeps_first_sightings(make):
    values = np.array([make(x) for x in some_numbers(3000, 700)]).tolist()
    distinct = Dataset.from_tensor_slices(values).unique()
    assert listed(distinct) == list({repr(value): value for value in values}.values())
    assert_resumes(distinct)


def test_unique_refuses_floats_and_tuples():
    with pytest.raises(TypeError, match="integers or strings"):
        Dataset.from_tensor_slices([0.5]).unique()
    with pytest.raises(ValueError, match="one tensor"):
        Dataset.from_tensor_slices(([1], [2])).unique()


def test_reduce_folds_a_nested_state():
    def step(state, pair):
        return state[0] + pair[0], tf.concat([state[1], [pair[1]]], 0)

    pairs = Dataset.from_tensor_slices(([1, 2, 3], ["a", "b", "c"]))
    assert plain(pairs.reduce((0, ["z"]), step)) == (6, [b"z", b"a", b"b", b"c"])
    assert plain(pairs.take(0).reduce((0, ["z"]), step)) == (0, [b"z"])


def test_reduce_reports_a_failure_of_the_dataset():
    with pytest.raises(tf.errors.InvalidArgumentError, match="element 7"):
        failing_at(Dataset.range(9), 7).reduce(0, lambda count, _: count + 1)


def test_datasets_are_read_inside_functions():
    sums = Dataset.range(7).window(3).map(lambda window: window.reduce(np.int64(0), tf.add))
    assert listed(sums) == [3, 12, 6]
    scaled = Dataset.range(5).map(lambda n: Dataset.range(n).reduce(n, lambda total, x: total + n * x))
    assert listed(scaled) == [n + n * sum(range(n)) for n in range(5)]
    assert listed(Dataset.range(3).map(lambda n: Dataset.range(n).get_single_element())) == [FAILED, 0, FAILED]


def test_reading_a_dataset_inside_a_function_is_an_effect_if_the_dataset_has_one():
    log = []
    inner = logged(log, 3)
    totals = iter(Dataset.range(1000).map(lambda x: inner.reduce(x, tf.add)))
    assert [int(x) for x in itertools.islice(totals, 20)] == list(range(3, 23))
    assert len(log) == 60

    def shuffled():
        return Dataset.range(100).shuffle(100, seed=1).take(1)

    inner, expected = shuffled(), listed(shuffled().repeat(301))
    firsts = iter(Dataset.range(1000).map(lambda _: inner.get_single_element()))
    assert [int(x) for x in itertools.islice(firsts, 300)] + listed(inner) == expected


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize(("size", "shift", "stride"), list(itertools.product([1, 3], [1, 2, 7], [1, 2])))
def test_window_is_a_slice(size, shift, stride, drop):
    for count in (0, 1, 5, 23):
        windows = [list(range(count))[start::stride][:size] for start in range(0, count, shift)]
        windows = [window for window in windows if len(window) == size or not drop]
        dataset = Dataset.range(count).window(size, shift, stride, drop)
        assert (len(dataset), listed(dataset)) == (len(windows), windows)
    flawed = failing_at(Dataset.range(23), 4, 5, 21).window(size, shift, stride, drop)
    assert listed(flawed) == [FAILED if {4, 5, 21} & set(window) else window for window in windows]


def test_window_cuts_a_long_series():
    series = np.arange(30_000, dtype=np.float32).reshape(-1, 3)
    cut = Dataset.from_tensor_slices(series).window(30, 1, drop_remainder=True).flat_map(lambda w: w.batch(30))
    expected = np.lib.stride_tricks.sliding_window_view(series, 30, axis=0).transpose(0, 2, 1)
    np.testing.assert_array_equal(cut.batch(10_000).get_single_element(), expected)


def test_window_nests_like_the_element():
    rows = Dataset.range(3).map(lambda n: (tf.range(n), {"word": "w", "nothing": None})).window(2)
    assert [(listed(numbers), listed(fields["word"])) for numbers, fields in rows] == [
        ([[], [0]], [b"w", b"w"]),
        ([[0, 1]], [b"w"]),
    ]
    assert listed(Dataset.range(3).window(2).window(2)) == [[[0, 1], [2]]]
    assert listed(Dataset.range(3).window(2**62, 2**63 - 1, 2**62)) == [[0]]


def test_window_and_scan_take_traced_arguments():
    def windows(n):
        totals = Dataset.range(4).scan(n, lambda total, x: (total + n, total + x))
        return totals.window(n).flat_map(lambda window: window.batch(9))

    assert listed(Dataset.range(2, 4).flat_map(windows)) == [[2, 5], [8, 11], [3, 7, 11], [15]]


def test_group_by_window_gives_full_windows_and_then_the_rest():
    values, groups, expected = some_numbers(2000, 400), {}, []
    for value in values:
        groups.setdefault(key := value // 3, []).append(value)
        if len(groups[key]) == key % 4 + 1:
            expected.append((key, groups.pop(key)))
    grouped = Dataset.from_tensor_slices(values).group_by_window(
        lambda x: x // 3,
        lambda key, window: window.batch(9).map(lambda batch: (key, batch)),
        window_size_func=lambda key: key % 4 + 1,
    )
    assert listed(grouped) == expected + sorted(groups.items())
    assert_resumes(grouped)


def test_group_by_window_refuses_what_cannot_be():
    with pytest.raises(ValueError, match="window_size"):
        Dataset.range(3).group_by_window(lambda x: x, lambda _, window: window, 0)
    with pytest.raises(ValueError, match="key"):
        Dataset.range(3).group_by_window(lambda x: [x, x], lambda _, window: window, 1)
    with pytest.raises(TypeError, match="Dataset"):
        Dataset.range(3).group_by_window(lambda x: x, lambda key, _: key, 1)
    sized_by_key = Dataset.range(3).group_by_window(lambda x: x, lambda _, window: window, window_size_func=lambda k: k)
    assert listed(sized_by_key) == [FAILED, 1, 2]


def test_group_by_reducer_gives_a_result_for_each_key():
    values = some_numbers(1000, 300)
    reducer = experimental.Reducer(
        lambda key: (key, tf.zeros([0], tf.int32)),
        lambda state, x: (state[0], tf.concat([state[1], [x]], 0)),
        lambda key, members: {"key": key, "members": members},
    )
    grouped = Dataset.from_tensor_slices(values).apply(experimental.group_by_reducer(lambda x: x // 9, reducer))
    keys = sorted({x // 9 for x in values})
    assert listed(grouped) == [{"key": key, "members": [x for x in values if x // 9 == key]} for key in keys]
    assert_resumes(grouped)


def test_pad_to_cardinality_adds_masked_zeros():
    rows = Dataset.from_tensor_slices({"x": [[1, 2]], "word": ["a"]})
    padded = rows.apply(experimental.pad_to_cardinality(3))
    blank = {"x": [0, 0], "word": b"", "valid": False}
    assert (len(padded), listed(padded)) == (3, [{"x": [1, 2], "word": b"a", "valid": True}, blank, blank])
    for wrong, cause in [(rows.repeat(4), "more"), (rows.repeat(), "finite"), (rows.batch(2), "shapes")]:
        with pytest.raises(ValueError, match=cause):
            wrong.apply(experimental.pad_to_cardinality(3))


def test_an_iterator_gives_optionals():
    iterator = iter(Dataset.range(1).map(lambda x: {"x": x}).batch(2))
    full, empty = iterator.get_next_as_optional(), experimental.get_next_as_optional(iterator)
    assert (bool(full.has_value()), bool(empty.has_value()), plain(full.get_value())) == (True, False, {"x": [0]})
    assert (
        tf.OptionalSpec.from_value(full) == tf.OptionalSpec.from_value(empty) == tf.OptionalSpec(iterator.element_spec)
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not have a value"):
        empty.get_value()


def test_optionals_are_elements():
    optionals = Dataset.range(2).map(lambda x: tf.experimental.Optional.from_value((x, "a")))
    assert [plain(optional.get_value()) for optional in optionals] == [(0, b"a"), (1, b"a")]
    assert listed(optionals.map(lambda optional: (optional.has_value(), optional.get_value()[0]))) == [
        (True, 0),
        (True, 1),
    ]


def test_a_bucket_of_size_zero_is_an_error_only_for_what_falls_in_it():
    bucketed = Dataset.range(5).bucket_by_sequence_length(lambda x: x, [1, 4], [0, 2, 0])
    assert listed(bucketed) == [FAILED, [1, 2], FAILED, [3]]


def test_a_branch_that_reads_a_generator_is_not_run_ahead():
    log = []
    inner = logged(log, 3)
    totals = Dataset.range(1000).map(lambda x: tf.cond(x >= 0, lambda: inner.reduce(x, tf.add), lambda: x))
    assert [int(x) for x in itertools.islice(totals, 20)] == list(range(3, 23))
    assert len(log) == 60


def test_a_state_may_be_a_dataset_whose_shapes_relax():
    joined = Dataset.range(3).reduce(
        Dataset.from_tensors(np.int64([7])), lambda rows, n: rows.concatenate(Dataset.from_tensors(tf.range(n)))
    )
    assert (joined.element_spec, listed(joined)) == (tf.TensorSpec([None], tf.int64), [[7], [], [0], [0, 1]])
    pair = Dataset.range(2).map(lambda n: tf.RaggedTensor.from_row_lengths(tf.range(n), [n]))
    empty = tf.RaggedTensor.from_row_lengths(np.int64([]), np.int64([]))
    assert pair.reduce(empty, lambda rows, row: tf.concat([rows, row], 0)).to_list() == [[], [0]]
