"""Trains a classifier of movie reviews from TFRecord shards, and tests it on reviews that it has not seen."""

import argparse
import pathlib
import sys
import tempfile
import time

import imdb
import preparing
import reading

import feedline as tf
from feedline import keras

CACHE = pathlib.Path(__file__).resolve().parents[2] / "build" / "data"
VOCABULARY_SIZE = 20_000
BUCKET_BOUNDARIES = [64, 128, 160, 192, 256, 384, 512, 768]
BATCH_SIZE = 32
SCHEMA = {
    "tokens": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
    "label": tf.io.FixedLenFeature([], tf.int64),
}


def parse(record):
    example = tf.io.parse_single_example(record, SCHEMA)
    return tf.cast(example["tokens"], tf.int32), example["label"]


def batches(shards, shuffle):
    """Reviews of like length share a batch, so that little of it is padding."""
    examples = tf.data.TFRecordDataset(shards).map(parse)
    if shuffle:
        examples = examples.shuffle(10_000)
    sizes = [BATCH_SIZE] * (len(BUCKET_BOUNDARIES) + 1)
    return examples.bucket_by_sequence_length(lambda tokens, label: tf.shape(tokens)[0], BUCKET_BOUNDARIES, sizes)


def classifier():
    model = keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            keras.layers.Embedding(VOCABULARY_SIZE, 16),
            keras.layers.Conv1D(32, 3, padding="same", activation="relu"),
            keras.layers.GlobalAveragePooling1D(),
            keras.layers.Dense(1, activation="sigmoid"),
        ]
    )
    model.compile(keras.optimizers.Adam(2e-3), "binary_crossentropy", metrics=["accuracy"])
    return model


def parse_options():
    parser = argparse.ArgumentParser("examples/reviews", description=__doc__)
    parser.add_argument(
        "--data",
        type=lambda path: pathlib.Path(path).expanduser(),
        metavar="PATH",
        help="a CSV file with the columns text and label, or an aclImdb folder (default: download IMDB reviews)",
    )
    parser.add_argument("--epochs", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the split, the weights and the order")
    options = parser.parse_args()
    if options.epochs < 1:
        parser.error("--epochs must be at least 1")
    return options


def main():
    options = parse_options()
    try:
        reviews = reading.read(options.data) if options.data else imdb.read(CACHE)
        training, held_out = preparing.split(reviews, options.seed)
    except reading.DataError as error:
        sys.exit(str(error))
    repeats = len(reviews) - len(training) - len(held_out)
    print(options.data or imdb.CREDIT)
    print(f"{len(training):,} to train on, {len(held_out):,} held out, {repeats:,} repeats dropped", flush=True)

    # The shards last for one run, so none can be left over from other data.
    with tempfile.TemporaryDirectory() as folder:
        ids = preparing.vocabulary(training, VOCABULARY_SIZE)
        training_shards = preparing.write_shards(pathlib.Path(folder, "training"), training, ids)
        held_out_shards = preparing.write_shards(pathlib.Path(folder, "held-out"), held_out, ids)

        keras.utils.set_random_seed(options.seed)
        model = classifier()
        start = time.perf_counter()
        model.fit(batches(training_shards, shuffle=True), epochs=options.epochs)
        seconds = time.perf_counter() - start
        _, accuracy = model.evaluate(batches(held_out_shards, shuffle=False), verbose=0)

    print(f"Trained for {seconds:.1f} s, at {options.epochs * len(training) / seconds:,.0f} examples a second")
    print(f"Held-out accuracy: {accuracy:.1%} on {len(held_out):,} reviews")


if __name__ == "__main__":
    main()
