"""What feedline adds to TensorFlow's and Keras's behaviour. Each case checks itself."""

import gzip
import json
import os
import pathlib
import signal
import struct
import subprocess
import sys
import time
import zlib

import numpy as np
from _promises import (
    assert_resumes,
    drained,
    failure,
    numbered_shards,
    numbers,
    output,
    promise,
    read_numbers,
    refusal,
    script,
    sentences,
    warned,
    with_threads,
    write_records,
)

LENGTHS = np.clip(np.random.RandomState(0).lognormal(3.5, 0.7, 3000).astype(int), 1, 256)


def noisy(tf, dataset):
    return dataset.map(lambda x: (x, tf.random.uniform([3])), num_parallel_calls=tf.data.AUTOTUNE)


def counting(tf, calls):
    def note(x):
        calls.append(int(x))
        return x

    return lambda x: tf.ensure_shape(tf.numpy_function(note, [x], tf.int64), [])


# Same bytes, however it is run


@promise
def same_bytes_at_any_thread_count(tf):
    files = numbered_shards(tf, [700, 5, 0, 1300])

    def two_epochs(threads):
        tf.random.set_seed(7)
        names = tf.data.Dataset.from_tensor_slices(files).shuffle(4)
        mixed = names.interleave(lambda name: read_numbers(tf, name), 3, num_parallel_calls=tf.data.AUTOTUNE)
        batches = with_threads(tf, noisy(tf, mixed).shuffle(100).batch(16).prefetch(4), threads)
        return drained(batches), drained(batches)

    first, second = two_epochs(1)
    assert first != second
    assert two_epochs(2) == two_epochs(8) == (first, second)


@promise
def same_draws_never_repeat_across_elements_or_epochs(tf):
    tf.random.set_seed(7)
    dataset = noisy(tf, tf.data.Dataset.range(50).flat_map(lambda x: tf.data.Dataset.range(2)).repeat(2))
    draws = [tuple(noise) for _ in range(2) for _, noise in dataset.as_numpy_iterator()]
    assert len(set(draws)) == len(draws) == 400


@promise
def same_draws_never_repeat_after_a_cache_or_between_inputs(tf):
    tf.random.set_seed(7)
    few = tf.data.Dataset.range(5)
    nested = few.interleave(lambda x: noisy(tf, tf.data.Dataset.range(5)), 2)
    for dataset in noisy(tf, few.cache()), noisy(tf, few.concatenate(few)), nested:
        draws = [tuple(noise) for _ in range(3) for _, noise in dataset.as_numpy_iterator()]
        assert len(set(draws)) == len(draws) >= 15


@promise
def same_draws_whether_sharded_or_not(tf):
    def draws(dataset):
        tf.random.set_seed(7)
        return drained(noisy(tf, dataset))

    assert draws(tf.data.Dataset.range(40).shard(4, 1)) == draws(tf.data.Dataset.range(40))[1::4]


@promise
def same_draw_for_an_image_and_its_mask_under_one_seed(tf):
    def flip(pixels):
        return tf.image.random_flip_left_right(pixels, seed=5)

    images = tf.data.Dataset.from_tensors(np.arange(4).reshape(1, 4, 1)).repeat(60)
    pairs = list(images.map(lambda x: (flip(x), flip(x * 2)), num_parallel_calls=4).as_numpy_iterator())
    assert all(np.array_equal(image * 2, mask) for image, mask in pairs) and len({p[0].tobytes() for p in pairs}) == 2


@promise
def same_next_epoch_however_far_the_last_was_read(tf):
    def shuffled():
        return tf.data.Dataset.range(30).shuffle(30, seed=1).map(lambda x: x + 1)

    def second_epoch(read):
        dataset = shuffled().repeat(3).prefetch(80)
        iterator = iter(dataset)
        next(iterator)
        read()
        del iterator
        return numbers(dataset)

    after_one_pass = numbers(shuffled().repeat(4))[30:]
    assert second_epoch(lambda: None) == second_epoch(lambda: time.sleep(0.3)) == after_one_pass


@promise
def same_result_when_an_error_lies_past_the_last_read(tf):
    quotients = tf.data.Dataset.range(100).map(lambda x: 100 // (20 - x), num_parallel_calls=8).prefetch(64)
    assert numbers(quotients.take(20)) == [100 // (20 - x) for x in range(20)]


@promise
def same_python_calls_as_elements_read_unless_asked_to_read_ahead(tf):
    calls = []
    iterator = iter(tf.data.Dataset.range(1000).map(counting(tf, calls)).map(lambda x: x * 2).batch(2))
    next(iterator)
    time.sleep(0.2)
    assert calls == [0, 1]


@promise
def same_cache_after_a_consumer_writes_into_a_batch(tf):
    dataset = tf.data.Dataset.from_tensor_slices(np.ones((4, 3), "float32")).batch(2).cache()
    for batch in dataset.as_numpy_iterator():
        if batch.flags.writeable:
            batch[...] = 0
    assert numbers(dataset) == [[[1.0] * 3] * 2] * 2


# Resuming


@promise
def resume_records_through_shuffle_and_buckets(tf):
    files = numbered_shards(tf, [20, 0, 33])

    def build():
        rows = read_numbers(tf, files).map(lambda n: tf.range(n % 9 + 1) + n).shuffle(10, seed=1).repeat(2)
        return rows.bucket_by_sequence_length(lambda row: tf.shape(row)[0], [3, 6], [4, 3, 2]).prefetch(5)

    assert_resumes(build)


@promise
def resume_compressed_files_inside_interleave(tf):
    files = numbered_shards(tf, [9, 2, 14], "GZIP")
    names = tf.data.Dataset.from_tensor_slices
    assert_resumes(lambda: names(files).interleave(lambda f: read_numbers(tf, f, "GZIP"), 2, 3, 2).shuffle(5, seed=1))


@promise
def resume_stages_that_carry_state(tf):
    def build():
        sums = tf.data.Dataset.range(40).scan(np.int64(0), lambda total, x: (total + x, total % 17)).unique()
        windows = sums.window(3, 2).flat_map(lambda window: window.batch(3)).unbatch()
        mixed = tf.data.Dataset.sample_from_datasets([windows, tf.data.Dataset.range(100, 110)], seed=3)
        return tf.data.Dataset.zip(mixed, tf.data.Dataset.counter())

    assert_resumes(build)


@promise
def resume_a_generator(tf):
    signature = tf.TensorSpec([], tf.int64)
    assert_resumes(lambda: tf.data.Dataset.from_generator(lambda: range(9), output_signature=signature).batch(2))


@promise
def resume_unseeded_randomness_and_the_epochs_that_follow(tf):
    def build():
        return noisy(tf, tf.data.Dataset.range(30).shuffle(30))

    dataset, twin = build(), build()
    drained(dataset)
    iterator, resumed = dataset.as_numpy_iterator(), twin.as_numpy_iterator()
    next(iterator)
    resumed.set_state(iterator.get_state())
    assert drained(resumed) == drained(iterator)
    assert drained(twin) == drained(dataset)


@promise
def resume_in_another_process_with_other_threads():
    command = script("""
        shuffled = tf.data.Dataset.range(500).shuffle(99)
        it = iter(shuffled.map(lambda x: x * 1000 + tf.random.uniform([], 0, 999, tf.int64)))
        if sys.argv[1] == "save":
            [next(it) for _ in range(123)]
            open("state", "wb").write(it.get_state())
        else:
            it.set_state(open("state", "rb").read())
        print([int(x) for x in it])
    """)
    rest = output([*command, "save"], env={**os.environ, "FEEDLINE_THREADS": "1"})
    assert len(json.loads(rest)) == 377
    assert output([*command, "load"], env={**os.environ, "FEEDLINE_THREADS": "6"}) == rest


@promise
def resume_from_a_small_state_when_buffers_hold_20_megabytes(tf):
    rng = np.random.RandomState(0)
    name = write_records(tf, "big", [rng.bytes(20_000) for _ in range(1500)])

    def build():
        rows = tf.data.TFRecordDataset(name).map(lambda record: tf.io.decode_raw(record, tf.uint8))
        return rows.shuffle(1000, seed=1).batch(8).prefetch(16).as_numpy_iterator()

    iterator, resumed = build(), build()
    next(iterator)
    state = iterator.get_state()
    assert len(state) < 64_000, f"{len(state)} bytes"
    resumed.set_state(state)
    assert all(np.array_equal(a, b) for a, b in zip(iterator, resumed, strict=True))


@promise
def resume_without_computing_the_past_again(tf):
    calls = []
    function = counting(tf, calls)
    iterator, resumed = (iter(tf.data.Dataset.range(1000).map(function).batch(10)) for _ in range(2))
    for _ in range(90):
        next(iterator)
    calls.clear()
    resumed.set_state(iterator.get_state())
    assert len(numbers(resumed)) == 10 and calls == list(range(900, 1000))


@promise
def resume_through_a_checkpoint_manager(tf):
    iterator = iter(tf.data.Dataset.range(20).shuffle(5, seed=1))
    checkpoint = tf.train.Checkpoint(iterator=iterator)
    manager = tf.train.CheckpointManager(checkpoint, "checkpoints", max_to_keep=2)
    for _ in range(3):
        next(iterator)
        manager.save()
    rest = numbers(iterator)
    checkpoint.restore(manager.latest_checkpoint)
    assert numbers(iterator) == rest and len(rest) == 17 and len(manager.checkpoints) == 2


@refusal("pipeline")
def resume_refuses_the_state_of_another_pipeline(tf):
    iter(tf.data.Dataset.range(9).map(lambda x: x + 2)).set_state(
        iter(tf.data.Dataset.range(9).map(lambda x: x + 1)).get_state()
    )


@promise
def resume_refuses_a_damaged_state_and_stays_where_it_was(tf):
    iterator = iter(tf.data.Dataset.range(9).shuffle(4, seed=1))
    next(iterator)
    state = iterator.get_state()
    flips = [state[:at] + bytes([state[at] ^ 4]) + state[at + 1 :] for at in range(len(state))]
    for damaged in [b"", state[:-1], *flips]:
        failure(lambda: iterator.set_state(damaged))
    assert len(numbers(iterator)) == 8


@refusal("shard-0")
def resume_refuses_a_file_that_has_changed(tf):
    iterator = iter(read_numbers(tf, numbered_shards(tf, [20])))
    next(iterator)
    state = iterator.get_state()
    resumed = iter(read_numbers(tf, numbered_shards(tf, [25])))
    resumed.set_state(state)
    next(resumed)


# Order and batching


@promise
def global_shuffle_mixes_whole_files_anew_each_epoch(tf):
    dataset = read_numbers(tf, numbered_shards(tf, [500, 1, 0, 499])).global_shuffle(seed=1)
    first, second = numbers(dataset), numbers(dataset)
    assert sorted(first) == sorted(second) == list(range(1000)) and first != second
    assert abs(np.corrcoef(first, range(1000))[0, 1]) < 0.12 and len(set(np.diff(first))) > 500


@promise
def global_shuffle_needs_no_memory_and_resumes_at_once(tf):
    def build():
        return iter(tf.data.Dataset.range(10**12).global_shuffle(seed=1).skip(10**11).batch(100).take(3))

    iterator, resumed = build(), build()
    assert np.asarray(next(iterator)).max() > 9 * 10**11
    resumed.set_state(iterator.get_state())
    assert numbers(resumed) == numbers(iterator)


@promise
def global_shuffle_names_the_stage_that_cannot_be_indexed(tf):
    message = failure(lambda: numbers(tf.data.Dataset.range(9).filter(lambda x: x > 2).global_shuffle(seed=1)))
    assert "filter" in message and "shuffle" in message.replace("global_shuffle", ""), message


@promise
def random_split_is_exact_where_the_input_can_be_indexed(tf):
    parts = tf.data.Dataset.range(100).random_split([0.7, 0.2, 0.1], seed=1)
    assert [len(part) for part in parts] == [70, 20, 10]
    assert sorted(sum(map(numbers, parts), [])) == list(range(100)) and sorted(numbers(parts[0])) != list(range(70))


@promise
def random_split_never_leaks_after_a_reshuffle(tf):
    stream = read_numbers(tf, numbered_shards(tf, [600, 400], "GZIP"), "GZIP").shuffle(300)
    train, held = stream.random_split([0.8, 0.2], seed=1)
    seen, unseen = (set(numbers(part)) | set(numbers(part)) for part in (train, held))
    assert not seen & unseen and len(seen | unseen) == 1000 and 140 < len(unseen) < 260


@promise
def random_split_is_offered_when_take_and_skip_would_leak(tf):
    def split(**options):
        shuffled = tf.data.Dataset.range(10).shuffle(10, seed=1, **options)
        return numbers(shuffled.take(8)), numbers(shuffled.skip(8))

    (message,) = warned(tf.SplitLeakWarning, split)[1]
    assert "random_split" in message
    assert not warned(tf.SplitLeakWarning, lambda: split(reshuffle_each_iteration=False))[1]


def assert_whole_sentences(batches, lengths=LENGTHS):
    rows = sorted((row[0], np.count_nonzero(row)) for batch in batches for row in batch)
    assert rows == list(enumerate(lengths, 1))


@promise
def batch_by_tokens_fills_its_budget_with_little_padding(tf):
    batches = list(sentences(tf, LENGTHS).batch_by_tokens(1024).as_numpy_iterator())
    assert_whole_sentences(batches)
    assert max(batch.size for batch in batches) <= 1024
    assert sum(batch.size for batch in batches) < 1.1 * LENGTHS.sum() and len(batches) < 1.25 * LENGTHS.sum() / 1024


@refusal("300", "256")
def batch_by_tokens_refuses_an_element_over_the_budget(tf):
    numbers(sentences(tf, [5, 300]).batch_by_tokens(256))


@promise
def bucket_by_quantiles_finds_its_own_boundaries(tf):
    for lengths in (LENGTHS, LENGTHS * 8):
        dataset = sentences(tf, lengths).bucket_by_quantiles(lambda row: tf.shape(row)[0], 16, 8)
        batches = list(dataset.as_numpy_iterator())
        assert_whole_sentences(batches, lengths)
        assert sum(len(batch) != 16 for batch in batches) <= 8 and sum(b.size for b in batches) < 1.6 * lengths.sum()


@promise
def pack_marks_segments_and_positions(tf):
    rows = sentences(tf, [3, 4, 2]).map(lambda ids: {"ids": ids}).pack(6)
    assert [{key: value.tolist() for key, value in row.items()} for row in rows.as_numpy_iterator()] == [
        {"ids": [1, 1, 1, 3, 3, 0], "ids_segment_ids": [1, 1, 1, 2, 2, 0], "ids_positions": [0, 1, 2, 0, 1, 0]},
        {"ids": [2, 2, 2, 2, 0, 0], "ids_segment_ids": [1, 1, 1, 1, 0, 0], "ids_positions": [0, 1, 2, 3, 0, 0]},
    ]


@promise
def pack_wastes_little_and_loses_nothing(tf):
    dataset = sentences(tf, LENGTHS).map(lambda ids: {"ids": ids})
    packed = np.array([row["ids"] for row in dataset.pack(512).as_numpy_iterator()])
    assert np.array_equal(np.bincount(packed.ravel())[1:], LENGTHS) and np.mean(packed == 0) < 0.04
    joined = np.concatenate([row["ids"] for row in dataset.pack(100, split=True).as_numpy_iterator()])
    assert np.array_equal(np.trim_zeros(joined), np.repeat(np.arange(1, 3001), LENGTHS))


# Python functions


@promise
def python_only_function_runs_and_warns_once(tf):
    def build_and_run():
        dataset = tf.data.Dataset.from_tensor_slices(['{"n": 1}', '{"n": 5}']).map(lambda text: json.loads(text)["n"])
        return numbers(dataset) + numbers(dataset)

    values, (message,) = warned(tf.PythonFallbackWarning, build_and_run)
    assert values == [1, 5, 1, 5] and "promises.py" in message


@promise
def python_randomness_is_not_frozen_into_the_trace(tf):
    zeros = tf.data.Dataset.from_tensor_slices(np.zeros(20))
    values, messages = warned(tf.PythonFallbackWarning, lambda: numbers(zeros.map(lambda x: x + np.random.rand())))
    assert len(set(values)) == 20 and len(messages) == 1


@promise
def python_is_used_or_forbidden_on_request(tf):
    dataset = tf.data.Dataset.range(9, 12)
    message = failure(lambda: dataset.map(lambda x: len(str(int(x))), native=True))
    assert "promises.py" in message, message
    chosen = warned(tf.PythonFallbackWarning, lambda: numbers(dataset.map(lambda x: len(str(int(x))), native=False)))
    assert chosen == ([1, 2, 2], [])


@promise
def python_numpy_ufuncs_trace(tf):
    roots = tf.data.Dataset.from_tensor_slices([4.0, 9.0]).map(lambda x: np.maximum(np.sqrt(x), 2.5), native=True)
    assert numbers(roots) == [2.5, 3.0]


@refusal("int64", "float32")
def python_fallback_does_not_hide_a_real_mistake(tf):
    tf.data.Dataset.range(3).map(lambda x: x + tf.constant(1.5))


@promise
def python_function_is_not_traced_again_for_new_lengths(tf):
    traces = []

    @tf.function
    def mean(x):
        traces.append(None)
        return tf.reduce_sum(x) / tf.cast(tf.size(x), tf.float32)

    mean(tf.ones([2, 3]))
    first = len(traces)
    assert [float(mean(tf.fill([n % 5 + 1, n], float(n)))) for n in range(1, 60)] == list(range(1, 60))
    assert len(traces) == first


@promise
def python_function_that_reads_a_dimension_gets_the_real_one(tf):
    mean = tf.function(lambda x: tf.reduce_sum(x) / x.shape[0])
    assert [float(mean(tf.fill([n], 3.0))) for n in (4, 4, 2, 8, 4)] == [3.0] * 5


@promise
def python_stage_has_a_spec_for_the_stages_after_it(tf):
    rows = tf.data.Dataset.range(1, 4).map(lambda n: np.ones(int(n), "float32"), native=False)
    doubled = rows.map(lambda row: row * 2, native=True).padded_batch(3)
    assert doubled.element_spec.dtype == tf.float32 and numbers(doubled) == [[[2, 0, 0], [2, 2, 0], [2, 2, 2]]]


# Errors


@promise
def error_names_file_record_key_and_line(tf):
    def example(**values):
        feature = {k: tf.train.Feature(int64_list=tf.train.Int64List(value=[v])) for k, v in values.items()}
        return tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString()

    rows = [example(height=i) if i == 4321 else example(salary=i) for i in range(5000)]
    name = write_records(tf, "survey.tfrecord", rows)
    records, schema = tf.data.TFRecordDataset(name).shuffle(50, seed=1), {"salary": tf.io.FixedLenFeature([], tf.int64)}
    parsed, line = records.map(lambda record: tf.io.parse_single_example(record, schema)), sys._getframe().f_lineno
    message = failure(lambda: list(parsed.batch(32).prefetch(2)))
    assert all(part in message for part in ["survey.tfrecord", "4321", "salary", f"promises.py:{line}"]), message


@refusal("padded_batch", "913", "917")
def error_of_batch_offers_padded_batch(tf):
    numbers(sentences(tf, [913, 917]).batch(2))


def cut(tf, compression, keep):
    path = pathlib.Path(write_records(tf, "cut.tfrecord", [b"0123456789"] * 3, compression))
    path.write_bytes(path.read_bytes()[:keep])
    return tf.data.TFRecordDataset(path.name, compression)


@refusal("cut.tfrecord")
def error_for_a_file_cut_inside_a_header(tf):
    drained(cut(tf, None, 26 + 5))


@refusal("cut.tfrecord")
def error_for_a_gzip_file_cut_before_its_trailer(tf):
    drained(cut(tf, "GZIP", -8))


@promise
def error_free_reading_of_joined_streams_and_any_letter_case(tf):
    raw = pathlib.Path(write_records(tf, "plain", [b"a", b"b"])).read_bytes()
    for kind, compress in (("zlib", zlib.compress), ("gzip", gzip.compress)):
        pathlib.Path(kind).write_bytes(compress(raw) * 2)
        assert list(tf.data.TFRecordDataset(kind, kind).as_numpy_iterator()) == [b"a", b"b"] * 2


@refusal("huge.tfrecord")
def error_for_a_length_past_the_limit(tf):
    length, crc = struct.pack("<Q", 2**40), 0xFFFFFFFF
    for byte in length:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    masked = ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32
    pathlib.Path("huge.tfrecord").write_bytes(length + struct.pack("<I", masked) + b"short")
    drained(tf.data.TFRecordDataset("huge.tfrecord"))


@promise
def error_free_file_cache_is_rebuilt_for_a_changed_pipeline(tf):
    def cached(factor):
        return numbers(tf.data.Dataset.range(3).map(lambda x: x * factor).cache("kept"))

    assert [cached(2), cached(5)] == [[0, 2, 4], [0, 5, 10]]


@promise
def error_free_file_cache_after_a_kill_and_with_two_readers(tf):
    killed = subprocess.run(
        script("""
        import os
        for x in tf.data.Dataset.range(5000).cache("kept"):
            if int(x) == 2500:
                os.kill(os.getpid(), 9)
    """),
        capture_output=True,
        text=True,
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr[-300:]
    cached = tf.data.Dataset.range(5000).cache("kept")
    for _ in range(2):
        assert numbers(tf.data.Dataset.zip(cached, cached.map(lambda x: -x))) == [[n, -n] for n in range(5000)]


# Living in a process


@promise
def process_keeps_no_file_open_after_abandoned_iterators(tf):
    files = numbered_shards(tf, [2000] * 4)
    names = tf.data.Dataset.from_tensor_slices(files)
    dataset = names.interleave(tf.data.TFRecordDataset, 4, num_parallel_calls=4).prefetch(8)

    def abandon(count):
        for _ in range(count):
            next(iter(dataset))
        time.sleep(0.2)
        return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))

    before, after = abandon(50), abandon(100)  # The first round lets the process's pool start its threads.
    assert after[0] <= before[0] and after[1] <= before[1] + 4, (before, after)


@promise
def process_may_fork_while_a_pipeline_runs():
    assert output(
        script("""
        import os
        dataset = tf.data.Dataset.range(100_000).map(lambda x: x * 2, num_parallel_calls=4).batch(100).prefetch(4)
        running = iter(dataset)
        next(running)
        if os.fork() == 0:
            os._exit(0 if sum(1 for _ in dataset) == 1000 else 1)
        print(os.wait()[1], sum(1 for _ in running))
    """)
    ).split() == ["0", "999"]


@promise
def process_answers_ctrl_c_inside_a_long_read():
    command = script("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        endless = iter(tf.data.Dataset.range(10).repeat().filter(lambda x: x > 99))
        try:
            print("reading", flush=True)
            next(endless)
        except KeyboardInterrupt:
            print("interrupted")
    """)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            child.stdout.readline()
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=5)[0] == "interrupted\n"
        finally:
            child.kill()


# Seeing inside


@promise
def explain_tells_native_from_python(tf):
    text = tf.data.Dataset.range(9).map(lambda x: x + 1).shuffle(4).map(int, native=False).batch(2).explain().lower()
    assert all(word in text for word in ["range", "shuffle", "batch", "native", "python", "promises.py:"]), text


@promise
def stats_count_elements_and_dropped_errors(tf):
    iterator = iter(tf.data.Dataset.range(100).map(lambda x: 7 // (x % 10)).ignore_errors().batch(30))
    list(iterator)
    counts = [(stage["name"], stage["elements"], stage["errors"]) for stage in iterator.stats()]
    assert counts == [("range", 100, 0), ("map", 90, 0), ("ignore_errors", 90, 10), ("batch", 3, 0)]


@promise
def profile_points_at_the_slow_line(tf):
    def slow(x):
        time.sleep(0.002)
        return x

    dataset, line = tf.data.Dataset.range(999).map(slow, native=False), sys._getframe().f_lineno
    report = tf.data.profile(dataset.map(lambda x: x * 2).batch(4), elements=25, trace="trace.json")
    assert report.bottleneck["line"].endswith(f"promises.py:{line}") and report.advice
    assert json.loads(pathlib.Path("trace.json").read_text())["traceEvents"]


# Training

TRAINING = """
    import hashlib, os
    keras.utils.set_random_seed(1)
    rng = np.random.RandomState(0)
    x, y = rng.rand(320, 12, 12, 1).astype("float32"), rng.randint(0, 3, 320)
    data = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(100)
    data = data.map(lambda x, y: (tf.image.random_flip_left_right(x), y)).batch(32).prefetch(3)
    L = keras.layers
    model = keras.Sequential([keras.Input((12, 12, 1)), L.Conv2D(16, 3), L.BatchNormalization(), L.Flatten(),
                              L.Dropout(0.3), L.Dense(3, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    callbacks = [keras.callbacks.BackupAndRestore("backup", save_freq=4)]
    if sys.argv[1:]:
        def die(batch, logs):
            if int(model.optimizer.iterations) == int(sys.argv[1]):
                os.kill(os.getpid(), 9)
        callbacks.append(keras.callbacks.LambdaCallback(on_train_batch_end=die))
    steps = []
    callbacks.append(keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: steps.append(batch)))
    loss = model.fit(data, epochs=3, verbose=0, callbacks=callbacks).history["loss"][-1]
    print(hashlib.sha256(b"".join(w.tobytes() for w in model.get_weights())).hexdigest(), loss, len(steps))
"""


@promise
def training_gives_equal_weights_at_any_thread_count():
    runs = {output(script(TRAINING), env={**os.environ, "FEEDLINE_THREADS": n}) for n in "125"}
    assert len(runs) == 1


@promise
def training_killed_mid_epoch_ends_with_equal_weights():
    command = script(TRAINING)
    *whole, _ = output(command).split()
    assert subprocess.run([*command, "27"]).returncode == -signal.SIGKILL
    *resumed, steps = output(command).split()
    assert resumed == whole and int(steps) <= 7
