"""The benchmark's jobs. One source serves both libraries: `tf` is tensorflow or feedline.

A pipeline takes `calls` (None or AUTOTUNE) and yields (features, labels) batches.
A training job takes `tuning` (arguments of `compile`) and returns a model, a dataset and its example count.
"""

import inputs
import numpy as np


def _shards(folder, name):
    return [str(folder / f"{name}-{i}") for i in range(inputs.SHARDS)]


def scalars(tf, folder, calls):
    """The engine's own cost per element."""
    numbers = tf.data.Dataset.range(200_000).map(lambda i: (i * 3 + 1, i % 2), num_parallel_calls=calls)
    return numbers.filter(lambda x, y: x % 5 != 0).batch(1024)


def arrays(tf, folder, calls):
    """Small shuffled batches from memory, where the hop into Python counts."""
    rng = np.random.default_rng(0)
    table = rng.normal(size=(400_000, 10)).astype("float32"), rng.integers(0, 2, 400_000)
    batches = tf.data.Dataset.from_tensor_slices(table).shuffle(1000, seed=1).batch(32)
    return batches.prefetch(calls) if calls else batches


def _bucketed(tf, records, calls):
    schema = {
        "tokens": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
        "label": tf.io.FixedLenFeature([], tf.int64),
    }

    def parse(record):
        example = tf.io.parse_single_example(record, schema)
        return tf.cast(example["tokens"], tf.int32), example["label"]

    examples = records.map(parse, num_parallel_calls=calls).shuffle(10_000, seed=1)
    buckets = examples.bucket_by_sequence_length(lambda x, y: tf.shape(x)[0], [128, 256, 512, 1024], [32] * 5)
    return buckets.prefetch(tf.data.AUTOTUNE)


def sequences(tf, folder, calls):
    """TFRecords of token ids: parse, shuffle, bucket by length, pad."""
    return _bucketed(tf, tf.data.TFRecordDataset(_shards(folder, "reviews")), calls)


def gzip(tf, folder, calls):
    """The same from compressed shards."""
    return _bucketed(
        tf, tf.data.TFRecordDataset(_shards(folder, "gzip"), "GZIP", num_parallel_reads=calls and 2), calls
    )


def clicks(tf, folder, calls):
    """Wide rows like Criteo's, batched before parsing as TensorFlow's guide advises."""
    schema = {"label": tf.io.FixedLenFeature([], tf.int64)}
    schema |= {f"d{j}": tf.io.FixedLenFeature([], tf.float32) for j in range(inputs.DENSE)}
    schema |= {f"s{j}": tf.io.FixedLenFeature([], tf.int64) for j in range(inputs.SPARSE)}

    def parse(records):
        row = tf.io.parse_example(records, schema)
        dense = tf.math.log(tf.stack([row[f"d{j}"] for j in range(inputs.DENSE)], 1) + 1)
        return (dense, tf.stack([row[f"s{j}"] for j in range(inputs.SPARSE)], 1) % 100_003), row["label"]

    records = tf.data.TFRecordDataset(_shards(folder, "clicks")).batch(1024)
    return records.map(parse, num_parallel_calls=calls).prefetch(tf.data.AUTOTUNE)


def csv(tf, folder, calls):
    """The same rows from CSV."""

    def parse(lines):
        label, *columns = tf.io.decode_csv(lines, [0] + [0.0] * inputs.DENSE + [0] * inputs.SPARSE)
        return (tf.stack(columns[: inputs.DENSE], 1), tf.stack(columns[inputs.DENSE :], 1)), label

    lines = tf.data.TextLineDataset(str(folder / "clicks.csv")).batch(1024)
    return lines.map(parse, num_parallel_calls=calls).prefetch(tf.data.AUTOTUNE)


def words(tf, folder, calls):
    """Raw text to padded ids: lower-case, strip punctuation, split, look up."""
    known = (folder / "vocabulary.txt").read_text().split()
    ids = np.arange(2, len(known) + 2, dtype="int64")
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(known, ids), 1)

    def encode(lines):
        tokens = tf.strings.split(tf.strings.regex_replace(tf.strings.lower(lines), "[.,!?]", ""))
        return table.lookup(tokens).to_tensor(), tokens.row_lengths()

    lines = tf.data.TextLineDataset(str(folder / "lines.txt")).batch(32)
    return lines.map(encode, num_parallel_calls=calls).prefetch(tf.data.AUTOTUNE)


def photos(tf, folder, calls):
    """ImageNet training input: random resized crop (fused with decoding), flip, normalise."""
    schema = {"jpeg": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}

    def load(record):
        example = tf.io.parse_single_example(record, schema)
        start, size, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(example["jpeg"]),
            tf.zeros([1, 0, 4]),
            min_object_covered=0.1,
            area_range=[0.08, 1.0],
            use_image_if_no_bounding_boxes=True,
        )
        window = tf.stack([start[0], start[1], size[0], size[1]])
        image = tf.image.resize(tf.io.decode_and_crop_jpeg(example["jpeg"], window, channels=3), [224, 224])
        image = tf.image.random_flip_left_right(image)
        return (image - [123.7, 116.3, 103.5]) / [58.4, 57.1, 57.4], example["label"]

    records = tf.data.TFRecordDataset(_shards(folder, "photos"))
    return records.map(load, num_parallel_calls=calls).batch(64).prefetch(tf.data.AUTOTUNE)


def fit_mlp(tf, keras, tuning):
    """A two-layer network on batches of 32: the loop's own cost per step."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(64_000, 10)).astype("float32")
    batches = tf.data.Dataset.from_tensor_slices((x, (x[:, 0] * x[:, 1] > 0).astype("int32"))).shuffle(1000, seed=1)
    layers = keras.layers
    model = keras.Sequential([keras.Input((10,)), layers.Dense(64, "relu"), layers.Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"], **tuning)
    return model, batches.batch(32).prefetch(tf.data.AUTOTUNE), len(x)


def fit_text(tf, keras, tuning):
    """A text classifier on batches whose length changes at every step."""
    texts = inputs.reviews(np.random.default_rng(0), 8000)
    examples = tf.data.Dataset.from_generator(
        lambda: ((t.astype("int32"), int(np.mean(t == 1) > 0.104)) for t in texts),
        output_signature=(tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)),
    )
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            layers.Embedding(inputs.VOCABULARY, 16),
            layers.Conv1D(32, 6, activation="elu"),
            layers.GlobalAveragePooling1D(),
            layers.Dense(2),
        ]
    )
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"], **tuning)
    return model, examples.cache().shuffle(8000, seed=1).padded_batch(16).prefetch(tf.data.AUTOTUNE), len(texts)


def fit_convnet(tf, keras, tuning):
    """A small convolutional network on 28x28 images, where the kernels count."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 10, 12_800)
    x = (rng.random((10, 28, 28, 1))[y] + rng.normal(size=(len(y), 28, 28, 1))).astype("float32")
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(64, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(10, "softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"], **tuning)
    return model, tf.data.Dataset.from_tensor_slices((x, y)).batch(128).prefetch(tf.data.AUTOTUNE), len(x)


PIPELINES = [scalars, arrays, sequences, gzip, clicks, csv, words, photos]
TRAINING = [fit_mlp, fit_text, fit_convnet]
