"""File caches, snapshots and saved datasets."""

import collections
import concurrent.futures
import os
import pathlib
import subprocess
import sys

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
Pair = collections.namedtuple("Pair", "left right")
SCALAR = tf.TensorSpec([], tf.int64)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    if "PYTHONPATH" in os.environ:
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, os.environ["PYTHONPATH"].split(":"))))
    monkeypatch.chdir(tmp_path)


def numbers(dataset):
    return [int(x) for x in dataset]


def files():
    return sorted(path for path in pathlib.Path().rglob("*") if path.is_file())


def noise(x):
    return x * 2**32 + tf.random.uniform([], 0, 2**32, tf.int64, seed=3)


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_every_kind_of_element_comes_back(compression):
    def element(n):
        return {
            "pair": Pair(n > 2, tf.fill([n % 3, 2], "text")),
            "keyed": {3: tf.cast(n, tf.float16), 10: tf.zeros([0, 4])},
            "wide": (tf.fill([300], tf.cast(n, tf.float64)), None, tf.cast(tf.range(n % 5), tf.uint8)),
        }

    original = Dataset.range(5000).map(element)
    original.save("a/b", compression)
    loaded = Dataset.load(pathlib.Path("a/b"))
    assert loaded.element_spec == original.element_spec and len(loaded) == 5000
    assert loaded.element_spec["pair"]._fields == Pair._fields
    for ours, theirs in zip(loaded.as_numpy_iterator(), original.as_numpy_iterator(), strict=True):
        assert all(map(np.array_equal, tf.nest.flatten(ours), tf.nest.flatten(theirs)))
    assert (files()[0].stat().st_size < 10**6) == (compression is not None)


def test_sparse_tensors_keep_their_spec():
    original = Dataset.range(3).map(lambda n: tf.SparseTensor([[0, 1]], [n], [2, 3]))
    original.save("kept")
    loaded = Dataset.load("kept")
    assert loaded.element_spec == original.element_spec
    assert [tf.sparse.to_dense(x).numpy().tolist() for x in loaded] == [[[0, n, 0], [0, 0, 0]] for n in range(3)]


def test_ragged_tensors_keep_their_spec():
    batches = Dataset.range(6).map(lambda n: tf.fill([n, 2], n)).ragged_batch(2, True, tf.int32)
    batches.save("kept")
    batches.unbatch().save("rows")
    for loaded in Dataset.load("kept"), Dataset.load("rows").batch(2, True), batches.cache("c"), batches.cache("c"):
        assert loaded.element_spec == batches.element_spec
        assert [x.to_list() for x in loaded] == [x.to_list() for x in batches]


def test_shards_take_turns_by_number():
    Dataset.range(9).save("kept", shard_func=lambda x: tf.gather(tf.constant([10, -1, 2], tf.int64), x // 3))
    assert numbers(Dataset.load("kept")) == [6, 0, 3, 7, 1, 4, 8, 2, 5]
    shuffled = Dataset.load("kept", reader_func=lambda shards: shards.shuffle(3).flat_map(lambda shard: shard))
    epochs = {tuple(numbers(shuffled)) for _ in range(20)}
    assert len(epochs) > 1 and all(sorted(epoch) == list(range(9)) for epoch in epochs)
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than the 9"):
        numbers(Dataset.load("kept", reader_func=lambda shards: shards.flat_map(lambda shard: shard).repeat()))


def test_load_takes_a_traced_path_and_checks_a_given_spec():
    for count in range(3):
        Dataset.range(count).save(f"part{count}")
    parts = Dataset.from_tensor_slices(["part2", "part0", "part1"])
    assert numbers(parts.flat_map(lambda path: Dataset.load(path, SCALAR))) == [0, 1, 0]
    with pytest.raises((TypeError, ValueError), match="do not fit"):
        Dataset.load("part1", tf.TensorSpec([], tf.float32))
    Dataset.range(1, 3).map(tf.range).save("rows")
    with pytest.raises(ValueError, match="declared as"):
        list(Dataset.load("rows", tf.TensorSpec([2], tf.int64)))


def test_what_is_refused():
    pathlib.Path("theirs").mkdir()
    pathlib.Path("theirs/dataset_spec.pb").touch()
    for call, words in [
        (lambda: Dataset.load("theirs"), "saved by TensorFlow"),
        (lambda: Dataset.load("absent", SCALAR), "absent"),
        (lambda: Dataset.range(3).repeat().save("kept"), "infinite"),
        (lambda: Dataset.range(3).save("kept", "LZ4"), "LZ4"),
        (lambda: Dataset.range(3).save("kept", checkpoint_args={}), "checkpoint_args"),
        (lambda: Dataset.range(3).save("kept", shard_func=lambda x: [x, x]), "shard"),
        (lambda: Dataset.range(3).snapshot("kept", reader_func=lambda shards: shards), "flat_map"),
        (lambda: Dataset.range(3).map(Dataset.range).cache("kept"), "cannot hold"),
        (lambda: list(Dataset.range(3).cache("no/such")), "no/such"),
        (lambda: Dataset.range(3).cache(3), "filename"),
    ]:
        with pytest.raises(Exception, match=words):
            call()
    assert len(files()) == 1


def test_a_failed_save_leaves_the_earlier_one():
    Dataset.range(3).save("kept")
    with pytest.raises(tf.errors.InvalidArgumentError):
        Dataset.range(-9000, 5).map(lambda x: 1 // x).save("kept")
    loaded = Dataset.load("kept")
    assert numbers(loaded) == [0, 1, 2] and len(files()) == 1
    loaded.repeat(2).save("kept")
    with pytest.raises(tf.errors.FailedPreconditionError, match="load it again"):
        numbers(loaded)


def test_only_a_whole_and_clean_pass_is_kept():
    for dataset in Dataset.range(50), Dataset.range(50).filter(lambda x: x >= 0):
        assert numbers(dataset.cache("kept").prefetch(100).take(49)) == list(range(49))
        assert not files()
    failing = iter(Dataset.range(-1, 2).map(lambda x: 6 // x).cache("kept"))
    next(failing)
    with pytest.raises(tf.errors.InvalidArgumentError):
        next(failing)
    assert numbers(failing) == [6] and not files()


def test_a_wrongly_asserted_length_is_not_kept():
    five = Dataset.range(5).filter(lambda x: x >= 0)
    with pytest.raises(tf.errors.FailedPreconditionError):
        numbers(five.apply(tf.data.experimental.assert_cardinality(4)).cache("kept"))
    assert not files()
    assert len(numbers(five.apply(tf.data.experimental.assert_cardinality(5)).cache("kept").take(5))) == 5
    assert len(files()) == 1


def test_draws_and_origins_are_the_same_when_read():
    def build():
        tf.random.set_seed(1)
        return Dataset.range(9000).shuffle(50, seed=1).cache("kept").map(noise)

    assert numbers(build()) == numbers(build()) and len(files()) == 1
    tf.random.set_seed(None)
    batches = Dataset.range(9).batch(3).cache("batches")
    for _ in range(2):
        with pytest.raises(tf.errors.InvalidArgumentError, match="element 7 of the source"):
            list(batches.map(lambda x: tf.gather(tf.range(7), x)))
        list(batches)


def test_python_code_counts_by_its_text_and_settings():
    calls = 0

    def cached(stop, body="x"):
        step = eval(f"lambda x: {body}")

        def generate():
            nonlocal calls
            calls += 1
            return map(step, range(stop))

        return numbers(Dataset.from_generator(generate, output_signature=SCALAR).take(9).cache("kept"))

    assert [cached(2), cached(2), cached(3), cached(3, "-x"), cached(3)] == [
        [0, 1], [0, 1], [0, 1, 2], [0, -1, -2], [0, 1, 2]]  # fmt: skip
    assert calls == 3
    for factor in 2, 5:
        scaled = Dataset.range(3).map(lambda x, k=factor: tf.numpy_function(lambda y: y * k, [x], tf.int64))
        assert numbers(scaled.cache("kept")) == [0, factor, 2 * factor]


@pytest.mark.parametrize(
    "read",
    [
        lambda: tf.data.TFRecordDataset("records"),
        lambda: tf.data.TFRecordDataset(Dataset.from_tensor_slices(["records"])),
        lambda: Dataset.from_tensor_slices(["records"]).interleave(tf.data.TFRecordDataset),
    ],
)
def test_a_rewritten_file_is_read_again(read):
    cached = read().cache("kept")
    for time, record in enumerate([b"old", b"new"]):
        with tf.io.TFRecordWriter("records") as writer:
            writer.write(record)
        os.utime("records", (time, time))
        assert list(cached.as_numpy_iterator()) == list(cached.as_numpy_iterator()) == [record]
    assert len(files()) == 3


@pytest.mark.parametrize("epoch", [0, 1])
@pytest.mark.parametrize("meanwhile", ["nothing", "removed", "another pass"])
@pytest.mark.parametrize("sharded", [False, True])
def test_a_state_resumes_whatever_became_of_the_file(epoch, meanwhile, sharded):
    def build():
        drawn = Dataset.range(9000).shuffle(20).map(noise)
        return drawn.snapshot("kept", shard_func=lambda x: x % 3) if sharded else drawn.cache("kept")

    original = build()
    for _ in range(epoch):
        numbers(original)
    iterator = iter(original)
    for _ in range(5000):
        next(iterator)
    state = iterator.get_state()
    expected = numbers(iterator), numbers(original)
    if meanwhile != "nothing":
        files()[0].unlink()
    if meanwhile == "another pass":
        assert numbers(build()) != expected[1]
    twin = build()
    resumed = iter(twin)
    resumed.set_state(state)
    assert len(state) < 2000 and (numbers(resumed), numbers(twin)) == expected


def test_writers_and_readers_share_a_name():
    def two_epochs(_):
        dataset = Dataset.range(20_000).shuffle(9).cache("kept").batch(20_000)
        return [next(dataset.as_numpy_iterator()).tolist() for _ in range(2)]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for first, second in pool.map(two_epochs, range(8)):
            assert first == second and sorted(first) == list(range(20_000))
    assert all(path.suffix == ".feedline" for path in files())


def test_only_a_dead_writer_s_file_is_removed():
    living = iter(Dataset.range(7).cache("other"))
    program = "import os, feedline as tf\nfor x in tf.data.Dataset.range(5).cache('kept'): os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert [path.suffix for path in files()] == [".partial"] * 2
    assert numbers(Dataset.range(5).cache("kept")) == list(range(5)) and numbers(living) == list(range(7))
    assert [path.suffix for path in files()] == [".feedline"] * 2


def test_a_damaged_cache_names_the_file_and_the_mend():
    cached = Dataset.range(5).cache("kept")
    numbers(cached)
    (path,) = files()
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(tf.errors.DataLossError, match=f"(?s){path}.*delete the file"):
        numbers(cached)
    path.unlink()
    assert numbers(cached) == list(range(5))


def test_version_1_opens():
    loaded = Dataset.load(pathlib.Path(__file__).parents[1] / "samples/saved.v1")
    assert loaded.element_spec["pair"]._fields == ("left", "right")
    got = [(x["n"], x["pair"].left, x["pair"].right, x["row"].tolist()) for x in loaded.as_numpy_iterator()]
    assert got == [(n, n > 2, b"text", list(range(n))) for n in range(6)]
