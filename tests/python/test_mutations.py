"""The readers that are written in Python, on files with random changes. Each must read the file, or blame it.

Those in C have the fuzzers in tests/fuzz.
"""

import gzip
import io
import os
import pathlib
import pickle
import random
import re
import resource
import zipfile

import numpy as np
import prepared_datasets as prepared
import pytest

import feedline as tf
import feedline.datasets as tfds
from feedline import keras

ROUNDS = 800 if os.environ.get("FEEDLINE_TEST_THOROUGHLY") else 30
REFUSALS = ValueError, NotImplementedError, MemoryError, tf.errors.OpError
TOKEN = re.compile(rb'"[^"]*"|[-\w.]+|\[[^][]*\]|\{[^{}]*\}')
ODD_TOKENS = b'null true [] {} "" "x" "-1" 0 -1 0.5 1e999 NaN 99999999999999999999 [[0]] "\\u0000" \xff \n'.split(b" ")


def mutated(sound, chance):
    tokens = [token.span() for token in TOKEN.finditer(sound)]
    if tokens and chance.random() < (0.8 if sound.isascii() else 0.1):
        start, end = chance.choice(tokens)
        other = sound[slice(*chance.choice(tokens))]
        return sound[:start] + chance.choice([other, chance.choice(ODD_TOKENS)]) + sound[end:]
    start = chance.randrange(chance.choice([len(sound), min(len(sound), 200)]))  # Headers come first.
    removed, added = chance.choice([(1, 1), (1, 1), (1, 0), (0, 1), (4, 4), (len(sound), 0)])
    return sound[:start] + chance.randbytes(added) + sound[start + removed :]


def mutated_within(sound, chance):
    """Mostly changes what is packed, which the checksum around it would else refuse."""
    if chance.random() < 0.8 and sound.startswith(b"\x1f\x8b"):
        return gzip.compress(mutated(gzip.decompress(sound), chance), mtime=0)
    if chance.random() < 0.2 or not sound.startswith(b"PK"):
        return mutated(sound, chance)
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(sound)) as old, zipfile.ZipFile(packed, "w") as new:
        chosen = chance.choice([name for name in old.namelist() if not name.endswith(".h5")])  # Which HDF5 parses.
        for name in old.namelist():
            new.writestr(name, mutated(old.read(name), chance) if name == chosen else old.read(name))
    return packed.getvalue()


# Each of these writes sound files in a folder, and returns what reads them.


def table(folder):
    (path := folder / "table").write_text("one\t1\ntwo\t2\nthree\t3\n")
    return lambda: tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(str(path), tf.string, 0, tf.int64, 1), -1)


def vocabulary(folder):
    (path := folder / "vocabulary").write_text("10\n20\n30\n")
    return lambda: [layer(vocabulary=str(path)) for layer in (keras.layers.StringLookup, keras.layers.IntegerLookup)]


def encoders(folder):
    text = tfds.deprecated.text
    saved = text.SubwordTextEncoder(["a_", "b"]), text.TokenTextEncoder(["a", "b"]), text.ByteTextEncoder(["<s>"])
    for encoder in saved:
        encoder.save_to_file(folder / "words")
    return lambda: [encoder.load_from_file(folder / "words").encode("a b") for encoder in saved]


def published(folder):
    features = {
        "label": prepared.class_label(2),
        "image": prepared.image(None, None, 1),
        "ids": prepared.sequence(prepared.tensor("int64", 2)),
    }
    more = {"files": {"label.labels.txt": "no\nyes\n"}, "supervisedKeys": {"input": "ids", "output": "label"}}
    prepared.prepare(folder, "few/1.0.0", prepared.features_dict(features), {"train": [[]]}, **more)
    return lambda: repr(tfds.builder("few", data_dir=folder).info)


def imdb(folder):
    reviews, labels = np.fromiter([[1, 2], [3]], object), np.array([0, 1])
    np.savez(folder / "imdb.npz", x_train=reviews, y_train=labels, x_test=reviews, y_test=labels)
    return keras.datasets.imdb.load_data


def fashion_mnist(folder):
    (folder := folder / "fashion-mnist").mkdir()
    for split in "train", "t10k":
        for part, dims in ("images-idx3", [1, 28, 28]), ("labels-idx1", [1]):
            contents = np.array([0x800 + len(dims), *dims], ">i4").tobytes() + bytes(int(np.prod(dims)))
            (folder / f"{split}-{part}-ubyte.gz").write_bytes(gzip.compress(contents, mtime=0))
    return keras.datasets.fashion_mnist.load_data


def cifar(folder):
    (folder := folder / "cifar-100-python").mkdir()
    for split, protocol in ("train", 2), ("test", 5):
        batch = {b"fine_labels": [7], b"data": np.zeros((1, 3072), np.uint8)}
        (folder / split).write_bytes(pickle.dumps(batch, protocol))
    return keras.datasets.cifar100.load_data


def model(folder):
    layers = keras.layers
    stack = [keras.Input([2], dtype="int64"), layers.IntegerLookup(vocabulary=[5, 6]), layers.Embedding(3, 2)]
    saved = keras.Sequential([*stack, layers.Flatten(), layers.Dense(1)])
    saved.compile("adam", "mse")
    saved.save(folder / "model.keras")
    return lambda: keras.models.load_model(folder / "model.keras")


@pytest.fixture(autouse=True)
def little_memory():
    """One changed byte makes Python's unpickler fill gigabytes."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("write", [table, vocabulary, encoders, published, imdb, fashion_mnist, cifar, model])
def test_a_changed_file_is_read_or_named(write, tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    (folder := tmp_path / "datasets").mkdir()
    read, chance, refusals, unclear = write(folder), random.Random(write.__name__), 0, set()
    read()
    files = {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file() and path.stat().st_size}
    for path, sound in chance.choices(list(files.items()), k=ROUNDS):
        path.write_bytes(mutated_within(sound, chance))
        try:
            read()
        except Exception as error:
            refusals += 1
            if not isinstance(error, REFUSALS) or str(folder) not in str(error):
                unclear.add(f"{type(error).__name__}: {error}"[:100])
        path.write_bytes(sound)
    assert refusals and not unclear, "\n".join(sorted(unclear))
