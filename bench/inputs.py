"""Writes the benchmark's input files with TensorFlow: synthetic, seeded, shaped like well-known sets."""

import io
import pathlib

import numpy as np

SHARDS = 4
REVIEWS, VOCABULARY = 100_000, 8185
CLICKS, DENSE, SPARSE = 200_000, 13, 26
PHOTOS = 1024


def _example(tf, **columns):
    def feature(value):
        if isinstance(value, bytes):
            return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))
        value = np.atleast_1d(value)
        if value.dtype.kind == "f":
            return tf.train.Feature(float_list=tf.train.FloatList(value=value.tolist()))
        return tf.train.Feature(int64_list=tf.train.Int64List(value=value.tolist()))

    features = tf.train.Features(feature={name: feature(value) for name, value in columns.items()})
    return tf.train.Example(features=features).SerializeToString()


def _write_shards(tf, folder, name, records, compression=None):
    for shard in range(SHARDS):
        with tf.io.TFRecordWriter(str(folder / f"{name}-{shard}"), compression) as writer:
            for record in records[shard::SHARDS]:
                writer.write(record)


def reviews(rng, count):
    """Token ids with a Zipf distribution, in lengths like IMDB's (mean near 290)."""
    lengths = np.clip(rng.lognormal(5.45, 0.65, count).astype(int), 10, 3000)
    weights = 1 / np.arange(1, VOCABULARY)
    tokens = 1 + rng.choice(VOCABULARY - 1, lengths.sum(), p=weights / weights.sum())
    return np.split(tokens, np.cumsum(lengths)[:-1])


def _photo(rng):
    """A 500x375 JPEG of pink noise, near ImageNet's mean of 110 KB."""
    from PIL import Image

    frequency = np.hypot(np.fft.fftfreq(375)[:, None], np.fft.rfftfreq(500)) + 0.004
    luma, *tints = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(3, 375, 500))) / frequency, (375, 500))
    pixels = np.stack([luma + 0.4 * tints[0], luma, luma + 0.4 * tints[1]], -1)
    jpeg = io.BytesIO()
    Image.fromarray(np.uint8(np.clip(128 + 45 * pixels / pixels.std(), 0, 255))).save(jpeg, "JPEG", quality=92)
    return jpeg.getvalue()


def write(folder: pathlib.Path, seed: int) -> None:
    import tensorflow as tf

    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)

    texts = reviews(rng, REVIEWS)
    records = [_example(tf, tokens=tokens, label=i % 2) for i, tokens in enumerate(texts)]
    _write_shards(tf, folder, "reviews", records)
    _write_shards(tf, folder, "gzip", records, "GZIP")

    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = sorted({"".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(2 * VOCABULARY)})
    words = rng.permutation(words)[:VOCABULARY]
    (folder / "vocabulary.txt").write_text("\n".join(words) + "\n")
    forms = np.array([[w, w.title(), w + ",", w + "."] for w in words])
    with open(folder / "lines.txt", "w") as lines:
        for tokens in texts[:20_000]:
            print(*forms[tokens, rng.choice(4, len(tokens), p=[0.8, 0.08, 0.06, 0.06])], file=lines)

    dense = rng.exponential(20, (CLICKS, DENSE)).round(3)
    sparse = rng.integers(0, 1_000_000, (CLICKS, SPARSE))
    rows = (
        {"label": i % 2, **{f"d{j}": v for j, v in enumerate(d)}, **{f"s{j}": v for j, v in enumerate(s)}}
        for i, (d, s) in enumerate(zip(dense, sparse, strict=True))
    )
    _write_shards(tf, folder, "clicks", [_example(tf, **row) for row in rows])
    with open(folder / "clicks.csv", "w") as table:
        for i, (d, s) in enumerate(zip(dense.tolist(), sparse.tolist(), strict=True)):
            print(i % 2, *d, *s, sep=",", file=table)

    photos = [_photo(rng) for _ in range(128)]
    _write_shards(tf, folder, "photos", [_example(tf, jpeg=photos[i % 128], label=i % 1000) for i in range(PHOTOS)])
    (folder / "complete").touch()
