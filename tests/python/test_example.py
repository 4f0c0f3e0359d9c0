"""tf.train's messages."""

import copy
import pickle

import numpy as np
import pytest

from feedline.errors import InvalidArgumentError
from feedline.train import BytesList, Example, Feature, Features, FloatList, Int64List


def sample():
    feature = {
        "ids": Feature(int64_list=Int64List(value=[1, -2])),
        "name": Feature(bytes_list=BytesList(value=[b'"\xff\n'])),
        "none": Feature(),
        "weights": Feature(float_list=FloatList(value=np.array([0.1, 1 / 3]))),
    }
    return Example(features=Features(feature=feature))


@pytest.mark.parametrize(
    ("message", "serialized"),
    [
        (Example(), b""),
        (Example(features=Features()), b"\n\x00"),
        (Example(features={"feature": {"a": {}}}), b"\n\x07\n\x05\n\x01a\x12\x00"),
        (Features(feature={"a": {"int64_list": {"value": [1]}}}), b"\n\n\n\x01a\x12\x05\x1a\x03\n\x01\x01"),
        (Feature(int64_list=Int64List(value=[1, 300])), b"\x1a\x05\n\x03\x01\xac\x02"),
        (Feature(float_list=FloatList()), b"\x12\x00"),
        (Int64List(value=[-1]), b"\n\n" + b"\xff" * 9 + b"\x01"),
        (FloatList(value=[1]), b"\n\x04\x00\x00\x80?"),
        (BytesList(value=[b"x" * 200, b""]), b"\n\xc8\x01" + b"x" * 200 + b"\n\x00"),
    ],
)
def test_messages_have_protobufs_bytes(message, serialized):
    assert message.SerializeToString() == serialized
    assert message.ByteSize() == len(serialized)
    assert type(message).FromString(serialized) == message


def test_copies_are_equal_and_separate():
    original, copied, parsed = sample(), Example(), Example(features={"feature": {"old": {}}})
    copied.CopyFrom(original)
    assert parsed.ParseFromString(original.SerializeToString()) == original.ByteSize()
    built = Example(features=original.features)
    for other in (copied, parsed, built, copy.deepcopy(original), pickle.loads(pickle.dumps(original))):
        assert other == original
        other.features.feature["ids"].int64_list.value.append(3)
        assert other != original
    assert original == sample()


def test_a_field_is_set_by_a_change_and_not_by_a_look():
    example = Example()
    features = example.features
    assert not example.HasField("features")
    assert "k" not in features.feature and features.feature.get("k") is None
    feature = features.feature["k"]
    assert example.HasField("features")
    ints, floats = feature.int64_list, feature.float_list
    assert feature.WhichOneof("kind") is None and not feature.HasField("kind")
    ints.value.extend([])
    assert feature.WhichOneof("kind") == "int64_list"
    floats.value.append(2)
    assert feature.HasField("float_list") and feature.int64_list.value == []
    assert example == Example(features={"feature": {"k": {"float_list": {"value": [2.0]}}}})
    feature.ClearField("float_list")
    assert feature == Feature()
    del features.feature["k"]
    assert example.SerializeToString() == b"\n\x00"


def test_values_act_as_a_list():
    values = Int64List(value=range(4)).value
    values[0], values[1:3] = np.int8(9), [7]
    values.insert(1, True)
    assert values == [9, 1, 7, 3] and values[:2] == [9, 1] and values[-1] == 3
    values.sort()
    assert (values.pop(), repr(values)) == (9, "[1, 3, 7]")
    assert FloatList(value=[0.1]).value[0] == float(np.float32(0.1))


def test_merging_joins_lists_and_replaces_keys():
    feature = Feature(int64_list={"value": [1]})
    feature.MergeFrom(Feature(int64_list={"value": [2]}))
    assert feature.int64_list.value == [1, 2]
    example = sample()
    example.MergeFromString(Example(features={"feature": {"ids": feature}}).SerializeToString())
    assert example.features.feature["ids"] == feature and len(example.features.feature) == 4


def test_text():
    assert str(Features(feature={"k": Feature(int64_list={"value": [1]})})) == (
        'feature {\n  key: "k"\n  value {\n    int64_list {\n      value: 1\n    }\n  }\n}\n'
    )
    feature = sample().features.feature
    assert str(feature["weights"].float_list) == "value: 0.1\nvalue: 0.333333343\n"
    assert str(feature["name"].bytes_list) == 'value: "\\"\\377\\n"\n'


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Int64List(value=[1.0]), TypeError, "integers"),
        (lambda: Int64List(value=np.zeros((2, 2), int)), TypeError, "flat list"),
        (lambda: Int64List(value=[2**63]), ValueError, "range"),
        (lambda: Int64List(value=np.uint64([2**63])), ValueError, "range"),
        (lambda: FloatList().value.append("1"), TypeError, "floats"),
        (lambda: BytesList(value=["text"]), TypeError, r"encode\(\)"),
        (lambda: BytesList(value=b"data"), TypeError, r"\[data\]"),
        (lambda: Feature(int64_list=FloatList()), TypeError, "Int64List, not FloatList"),
        (lambda: Features(feature={"k": 1}), TypeError, "'k'"),
        (lambda: Features().feature.update(k=Feature()), ValueError, "CopyFrom"),
        (lambda: Feature().HasField("list"), ValueError, "no field"),
        (lambda: Example.FromString(b"\n\x7fshort"), InvalidArgumentError, "not a serialized"),
        (lambda: Features.FromString(b"\n\x03\n\x01\xff"), InvalidArgumentError, "not a serialized"),
    ],
)
def test_mistakes_are_named(make, error, words):
    with pytest.raises(error, match=words):
        make()
