"""From reviews to TFRecord shards of word ids."""

import collections
import pathlib
import random
import re

from reading import DataError, Review

import feedline as tf

HELD_OUT = 5000
FEWEST_REVIEWS = 8
SHARDS = 4
UNKNOWN, FIRST_WORD = 1, 2  # 0 is padding.


def split(reviews: list[Review], seed: int) -> tuple[list[Review], list[Review]]:
    """Reviews to train on, and 5,000 to hold out (a quarter, of a small set). No text is in both."""
    distinct = list({review.text: review for review in reviews}.values())
    if len(distinct) < FEWEST_REVIEWS:
        raise DataError(f"Training needs at least {FEWEST_REVIEWS} distinct reviews, and the data has {len(distinct)}.")
    if len({review.label for review in distinct}) == 1:
        raise DataError(f"Every review is {'positive' if distinct[0].label else 'negative'}. Training needs both.")
    random.Random(seed).shuffle(distinct)
    count = min(HELD_OUT, len(distinct) // 4)
    return distinct[count:], distinct[:count]


def words(text: str) -> list[str]:
    plain = text.lower().replace("<br />", " ").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return re.findall(r"\w+(?:'\w+)?|[!?]", plain)


def vocabulary(reviews: list[Review], size: int) -> dict[str, int]:
    """Ids below `size` for the commonest words."""
    counts = collections.Counter()
    for review in reviews:
        counts.update(words(review.text))
    return {word: index for index, (word, _) in enumerate(counts.most_common(size - FIRST_WORD), FIRST_WORD)}


def _record(review: Review, ids: dict[str, int]) -> bytes:
    tokens = [ids.get(word, UNKNOWN) for word in words(review.text)] or [UNKNOWN]
    features = {
        "tokens": tf.train.Feature(int64_list=tf.train.Int64List(value=tokens)),
        "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[review.label])),
    }
    return tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString()


def write_shards(prefix: pathlib.Path, reviews: list[Review], ids: dict[str, int]) -> list[str]:
    paths = [f"{prefix}-{shard}.tfrecord" for shard in range(SHARDS)]
    for shard, path in enumerate(paths):
        with tf.io.TFRecordWriter(path) as writer:
            for review in reviews[shard::SHARDS]:
                writer.write(_record(review, ids))
    return paths
