import collections
import types

import numpy as np
import pytest

from feedline import nest

Pair = collections.namedtuple("Pair", "left right")


def test_leaves_come_in_the_order_of_sorted_keys():
    array = np.zeros(2)
    leaves = nest.flatten({"b": [1, (None,)], "a": Pair("text", {"z": array, "y": b"bytes"}), "c": []})
    assert leaves.pop(2) is array
    assert leaves == ["text", b"bytes", 1, None]
    assert nest.flatten(7) == [7]


@pytest.mark.parametrize(
    "kind", [dict, collections.OrderedDict, types.MappingProxyType, lambda items: collections.defaultdict(list, items)]
)
def test_packing_keeps_kinds_and_the_order_of_keys(kind):
    structure = kind({"b": Pair(0, [0]), "a": (0,)})
    packed = nest.pack_sequence_as(structure, [1, 2, 3])
    assert list(packed.items()) == [("b", Pair(2, [3])), ("a", (1,))]
    assert (type(packed), type(packed["b"])) == (type(structure), Pair)


def test_packing_counts_the_leaves():
    with pytest.raises(ValueError, match="2 leaves, but flat_sequence has 3"):
        nest.pack_sequence_as([0, 0], [1, 2, 3])


def test_mapping_matches_leaves_by_key():
    assert nest.map_structure(pow, {"a": 2, "b": [3]}, {"b": [2], "a": 5}) == {"a": 32, "b": [9]}
    assert nest.map_structure(pow, [2], (3,), check_types=False) == [8]


@pytest.mark.parametrize(
    ("a", "b", "error", "words"),
    [
        ({"x": [1, (2,)]}, {"x": [1, 2]}, ValueError, r"at \['x'\]\[1\]: one has a tuple where the other has a leaf"),
        ([1], [1, 2], ValueError, "1 items"),
        ({"x": 1}, {"y": 1}, ValueError, "keys"),
        ([1], (1,), TypeError, "list"),
        (Pair(1, 2), (1, 2), TypeError, "Pair"),
    ],
)
def test_differences_are_named(a, b, error, words):
    with pytest.raises(error, match=words):
        nest.assert_same_structure(a, b)
