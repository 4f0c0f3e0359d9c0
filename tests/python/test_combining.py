"""Sources, stages with several inputs, counting stages and options."""

import collections
import gc
import itertools
import logging
import pickle

import numpy as np
import pytest

import feedline as tf

Dataset, old = tf.data.Dataset, tf.data.experimental
FAILED = "failed"


def values(dataset):
    """The elements as Python values, with FAILED for each error."""
    seen, iterator = [], iter(dataset)
    while True:
        try:
            seen.append(tf.nest.map_structure(lambda tensor: np.asarray(tensor).tolist(), next(iterator)))
        except tf.errors.OpError:
            seen.append(FAILED)
        except StopIteration:
            return seen


def second_fails():
    return Dataset.range(4).map(lambda x: 6 // (x - 1))


def counted(stop):
    calls = []

    def generate():
        for number in range(stop):
            calls.append(number)
            yield number

    return Dataset.from_generator(generate, output_signature=tf.TensorSpec([], tf.int64)), calls


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_zip_keeps_uneven_blocks_in_step():
    thirds, doubles = Dataset.range(30000).filter(lambda x: x % 3 == 0), Dataset.counter(0, 2)
    (left, right), *rest = Dataset.zip(thirds, doubles).batch(20000).as_numpy_iterator()
    assert not rest and np.array_equal(left, np.arange(10000) * 3) and np.array_equal(right, np.arange(10000) * 2)


def test_zip_keeps_the_kind_of_nest():
    Pair = collections.namedtuple("Pair", "b a")
    zipped = Dataset.zip(datasets={"z": Dataset.range(1), "p": Pair(Dataset.range(5, 9), Dataset.from_tensors("x"))})
    assert values(zipped) == [{"z": 0, "p": Pair(5, b"x")}] and isinstance(zipped.element_spec["p"], Pair)
    with pytest.raises(TypeError, match="not in lists"):
        Dataset.zip([zipped, zipped])


def test_a_failure_uses_up_an_element_of_every_zipped_input():
    expected = [(0, -6, 0), FAILED, (2, 6, 2), (3, 3, 3)]
    assert values(Dataset.zip(Dataset.range(9), second_fails(), Dataset.range(9))) == expected
    assert values(Dataset.zip(Dataset.range(1), second_fails())) == [(0, -6)]
    assert values(second_fails().enumerate(5)) == [(5, -6), FAILED, (7, 6), (8, 3)]


def test_zip_completes_caches_of_equal_length():
    numbers, calls = counted(3)
    zipped = Dataset.zip(Dataset.range(3), numbers.cache())
    assert values(zipped) == values(zipped) == [(0, 0), (1, 1), (2, 2)] and len(calls) == 3


def test_generators_are_not_read_ahead_of_other_inputs():
    numbers, calls = counted(100)
    assert len(values(Dataset.zip(numbers, Dataset.range(2)).batch(50))) == 1 and len(calls) == 3
    calls.clear()
    chosen = Dataset.choose_from_datasets([numbers, Dataset.counter()], Dataset.range(2).repeat()).batch(6)
    assert values(chosen.take(1)) == [[0, 0, 1, 1, 2, 2]] and len(calls) == 3


def test_concatenate_widens_shapes_and_opens_its_second_input_late():
    joined = Dataset.from_tensors([1]).concatenate(Dataset.from_tensors([2, 3]))
    assert joined.element_spec == tf.TensorSpec([None], tf.int32) and values(joined.padded_batch(2)) == [
        [[1, 0], [2, 3]]
    ]
    with pytest.raises(TypeError, match="one structure"):
        joined.concatenate(joined.enumerate())
    shuffled = Dataset.range(6).shuffle(6, seed=1)
    assert values(Dataset.range(2).concatenate(shuffled).take(1)) == [0]
    assert values(shuffled) == [4, 5, 1, 2, 3, 0]


def test_an_error_after_joined_batches_names_the_record():
    batches = Dataset.range(4, 8).batch(2).concatenate(Dataset.range(-2, 2).batch(2))
    with pytest.raises(tf.errors.InvalidArgumentError, match="element 2 of the source"):
        list(batches.map(lambda x: 1 // x))


@pytest.mark.parametrize(("length", "shards"), [(0, 2), (7, 1), (7, 9), (20000, 3), (20000, 5000)])
def test_shard_is_a_slice(length, shards):
    for index in (0, shards - 1):
        part, expected = Dataset.range(length).shard(shards, index), list(range(length)[index::shards])
        assert values(part) == expected and len(part) == len(expected)


def test_every_shard_raises_a_failure():
    assert [values(second_fails().shard(2, index)) for index in range(2)] == [[-6, FAILED, 3], [FAILED, 6]]


def test_counter():
    assert values(Dataset.counter(3, 0, tf.int32).take(2)) == [3, 3]
    tenths = Dataset.counter(0.5, 0.1, tf.float32)
    assert tenths.cardinality() == tf.data.INFINITE_CARDINALITY
    assert values(tenths.take(40)) == list(itertools.accumulate([np.float32(0.5)] + [np.float32(0.1)] * 39))


def test_cardinalities():
    three, endless, unknown = Dataset.range(3), Dataset.counter(), counted(1)[0]
    expected = {
        Dataset.zip(three, endless): 3,
        Dataset.zip(three, unknown): -2,
        three.concatenate(three): 6,
        unknown.concatenate(endless): -1,
        endless.shard(2, 1).enumerate(): -1,
        three.ignore_errors(): -2,
        Dataset.sample_from_datasets([three, endless]): -1,
        Dataset.sample_from_datasets([three, endless], stop_on_empty_dataset=True): -2,
        Dataset.choose_from_datasets([endless] * 3, three): 3,
    }
    assert [int(dataset.cardinality()) for dataset in expected] == list(expected.values())


@pytest.mark.parametrize(
    "build",
    [
        lambda n: Dataset.zip(Dataset.range(n), Dataset.counter(n, n)),
        lambda n: Dataset.from_tensors((n, tf.range(n))).concatenate(Dataset.from_tensors((n, tf.range(n + 1)))),
        lambda n: Dataset.range(9).shard(n + 1, n).enumerate(n),
        lambda n: Dataset.range(30).shard(n + 4, 3),
        lambda n: old.from_list([n, n + 1]).apply(old.assert_cardinality(n * 0 + 2)),
        lambda n: Dataset.choose_from_datasets([Dataset.range(n), Dataset.counter(7)], Dataset.range(2).repeat(n)),
        lambda n: Dataset.sample_from_datasets([Dataset.range(5), Dataset.range(n)], tf.stack([n, 2 * n]), seed=1),
        lambda n: Dataset.random(n - 2).take(n),
        lambda n: Dataset.range(9).shuffle(9, seed=n),
        lambda n: Dataset.range(4).map(lambda x: 6 // (x - n)).ignore_errors(),
    ],
)
def test_stages_take_traced_arguments(build):
    expected = [element for n in (1, 2, 3) for element in values(build(tf.constant(n, tf.int64)))]
    assert values(Dataset.range(1, 4).flat_map(build)) == expected


def test_unseeded_stages_draw_anew_for_each_element():
    assert len(set(values(Dataset.range(5).flat_map(lambda _: Dataset.random().take(1))))) == 5


def test_list_files(tmp_path, monkeypatch):
    touch(tmp_path, "d/b", "d/.a", "d/e/c", "f*", "fg")
    monkeypatch.chdir(tmp_path)
    expected = {
        "d/*": ["d/.a", "d/b", "d/e"],
        "*/*/c": ["./d/e/c"],
        "d/../d/[!e]": ["d/../d/b"],
        "f\\*": ["./f*"],
        "fg": ["fg"],
        tmp_path / "f?": [f"{tmp_path}/f*", f"{tmp_path}/fg"],
    }
    for pattern, paths in expected.items():
        assert values(Dataset.list_files(pattern, shuffle=False)) == [path.encode() for path in paths]
    for pattern in ("d/b/*", "", [], "a\0*", "x" * 5000, [["d/*"]]):
        with pytest.raises(tf.errors.InvalidArgumentError):
            Dataset.list_files(pattern)


def test_list_files_inside_a_function_looks_at_each_call(tmp_path):
    patterns = Dataset.from_tensor_slices([f"{tmp_path}/a*", f"{tmp_path}/none*"])
    traced, fixed = (
        patterns.flat_map(Dataset.list_files),
        patterns.flat_map(lambda _: Dataset.list_files(tmp_path / "*")),
    )
    touch(tmp_path, "a")
    path = bytes(tmp_path / "a")
    assert values(traced) == [path, FAILED] and values(fixed) == [path, path]


def test_a_failure_uses_up_its_choice():
    chosen = Dataset.choose_from_datasets([second_fails(), Dataset.range(10, 19)], Dataset.range(3).repeat(2))
    assert values(chosen) == [-6, 10, FAILED, FAILED, 11, FAILED]


def test_weights_of_every_kind_give_one_order():
    def sample(weights):
        return values(Dataset.sample_from_datasets([Dataset.range(5), Dataset.range(10, 15)], weights, seed=1))

    expected = [10, 11, 0, 1, 2, 3, 12, 13, 14, 4]
    assert sample([0.3, 0.7]) == sample([3, 7]) == sample(tf.constant([0.3, 0.7], tf.float64)) == expected
    assert sample(Dataset.from_tensors([0.3, 0.7]).repeat(7)) == expected[:7]
    assert sample(tf.constant([1.0, 0.0])) == [0, 1, 2, 3, 4] and sample([0.0, 0.0]) == []
    assert sample(Dataset.from_tensor_slices([[1.0, 0], [0, 0], [-1, 2], [0, 1]])) == [0, FAILED, FAILED, 10]
    for weights in ([1.0, -1.0], [1.0, np.nan], [1.0], Dataset.from_tensors([1.0])):
        with pytest.raises(ValueError, match="weights"):
            sample(weights)


@pytest.mark.parametrize("initial", [None, [0.7, 0.2, 0.1]])
@pytest.mark.parametrize("target", [[0.2, 0.3, 0.5], [0.0, 0.5, 0.5]])
def test_rejection_resample_reaches_the_target(initial, target):
    classes = Dataset.from_tensor_slices(([0] * 7 + [1, 1, 2], np.arange(10))).repeat()
    resampled = classes.rejection_resample(lambda label, _: label, target, initial, seed=2)
    labels, (own_labels, _) = next(resampled.batch(4000).as_numpy_iterator())
    assert np.array_equal(labels, own_labels) and np.allclose(np.bincount(labels) / 4000, target, atol=0.03)


def test_ignore_errors_logs_what_it_drops(caplog):
    quiet, loud = second_fails().ignore_errors(), second_fails().ignore_errors(log_warning=True)
    gc.collect()
    with caplog.at_level(logging.WARNING, "feedline"):
        assert values(quiet) == values(loud) == [-6, 6, 3]
    assert len(caplog.messages) == 1 and "element 1 of the source" in caplog.messages[0]


def test_ignore_errors_passes_on_an_interrupt():
    def interrupt(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(Dataset.range(3).map(lambda x: tf.numpy_function(interrupt, [x], tf.int64)).ignore_errors())


def test_ignore_errors_gives_up_on_an_input_that_only_repeats_one_failure():
    with pytest.raises(tf.errors.InvalidArgumentError, match="not ignored"):
        list(Dataset.range(1).map(lambda x: 1 // x).repeat().ignore_errors())


def test_assert_cardinality_fails_once_and_ends():
    def asserted(count):
        return values(Dataset.range(3).apply(old.assert_cardinality(count)))

    assert asserted(3) == [0, 1, 2] and asserted(2) == [0, 1, FAILED]
    assert asserted(4) == asserted(tf.data.INFINITE_CARDINALITY) == [0, 1, 2, FAILED]


def test_options_check_their_fields():
    options = tf.data.Options()
    options.experimental_threading.private_threadpool_size = np.int64(2)
    assert options.threading.private_threadpool_size == 2 and pickle.loads(pickle.dumps(options)) == options
    for owner in (options, options.experimental_optimization):
        with pytest.raises(AttributeError, match="determinstic"):
            owner.determinstic = True
    with pytest.raises(TypeError, match="AutoShardPolicy"):
        options.experimental_distribute.auto_shard_policy = "DATA"


def test_options_of_several_inputs_merge():
    first, second = tf.data.Options(), tf.data.Options()
    first.experimental_distribute.auto_shard_policy, first.deterministic = old.AutoShardPolicy.OFF, True
    second.experimental_distribute.num_devices, second.experimental_deterministic = 4, False
    zipped = Dataset.zip(Dataset.range(1).with_options(first), Dataset.range(1).with_options(second))
    first.experimental_distribute.auto_shard_policy = old.AutoShardPolicy.FILE
    merged = zipped.options()
    assert merged.experimental_distribute == old.DistributeOptions(
        auto_shard_policy=old.AutoShardPolicy.OFF, num_devices=4
    )
    assert merged.deterministic is False and merged != tf.data.Options()


def test_input_context():
    context = tf.distribute.InputContext(2, 1, 4)
    assert context.get_per_replica_batch_size(12) == 3 and context.input_pipeline_id == 1
    with pytest.raises(ValueError, match="4 replicas"):
        context.get_per_replica_batch_size(10)


def test_a_variant_keeps_its_dataset_whole():
    variant = old.to_variant(counted(3)[0])
    gc.collect()
    assert values(old.from_variant(variant, old.get_structure(Dataset.range(1)))) == [0, 1, 2]


def test_fingerprints_tell_pipelines_apart():
    prints = [int(Dataset.range(3).map(lambda x, n=n: x + n).fingerprint()) for n in (1, 1, 2)]
    assert prints[0] == prints[1] != prints[2]


def test_at():
    fixed = Dataset.range(5).shuffle(5, reshuffle_each_iteration=False)
    assert [int(old.at(fixed, index)) for index in range(5)] == values(fixed)
    for index in (-1, 5):
        with pytest.raises(tf.errors.OutOfRangeError):
            old.at(fixed, index)
    with pytest.raises(tf.errors.UnimplementedError, match="random anew"):
        old.at(Dataset.range(5).shuffle(5), 0)


def test_parse_example_dataset():
    feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[7]))
    record = tf.train.Example(features=tf.train.Features(feature={"n": feature})).SerializeToString()
    parse = old.parse_example_dataset({"n": tf.io.FixedLenFeature([], tf.int64)})
    assert values(Dataset.from_tensors([record] * 2).apply(parse)) == [{"n": [7, 7]}]


def test_matching_files_may_find_none(tmp_path):
    touch(tmp_path, "b", "a")
    assert tf.io.matching_files(tmp_path / "?").numpy().tolist() == [bytes(tmp_path / name) for name in "ab"]
    assert tf.io.matching_files(tmp_path / "c*").shape == [0]


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_a_dataset_is_written_as_records(tmp_path, compression):
    writer = old.TFRecordWriter(tmp_path / "records", compression)
    writer.write(Dataset.from_tensor_slices([b"a", b"", b"b\0"]))
    with pytest.raises(TypeError, match="scalar strings"):
        writer.write(Dataset.range(1))
    assert list(tf.data.TFRecordDataset(tmp_path / "records", compression).as_numpy_iterator()) == [b"a", b"", b"b\0"]


def test_iterators_have_specs_and_tensorflows_names_for_states():
    numbers = Dataset.range(3)
    assert tf.data.IteratorSpec.from_value(iter(numbers)) == tf.data.IteratorSpec(tf.TensorSpec([], tf.int64))
    first, second = numbers.as_numpy_iterator(), numbers.as_numpy_iterator()
    next(first)
    second.restore(first.save())
    assert list(second) == [1, 2]


def test_debug_mode_runs_functions_in_python(monkeypatch):
    seen = []

    def row(x):
        seen.append(x)
        return {"row": tf.range(x)}

    def build():
        sums = Dataset.range(5).filter(lambda x: x > 1).scan(np.int64(0), lambda total, x: (total + x, total))
        return sums.flat_map(lambda n: Dataset.range(n).map(lambda x: x + n).take(1)).map(row).padded_batch(2)

    expected = build()
    monkeypatch.setattr(tf.data._functions, "_is_debugging", False)  # So that it is put back.
    old.enable_debug_mode()
    debugged = build()
    seen.clear()
    assert debugged.element_spec == expected.element_spec and values(debugged) == values(expected)
    assert [int(x) for x in seen] == [2, 5]


def test_rejection_resample_takes_a_python_function():
    resampled = Dataset.range(4).rejection_resample(lambda x: int(x) % 2, [0.5, 0.5], [0.5, 0.5], native=False)
    assert values(resampled) == [(0, 0), (1, 1), (0, 2), (1, 3)]
