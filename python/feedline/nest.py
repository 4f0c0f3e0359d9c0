"""Nests: tuples, lists and mappings, to any depth. Anything else is a leaf, `None` and strings included."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]

# `expand_composites` is accepted throughout and changes nothing, as there are no composite tensors to expand.


def is_nested(seq: object) -> bool:
    """Whether `seq` is a mapping, or a sequence other than a string."""
    return isinstance(seq, Mapping | Sequence) and not isinstance(seq, str | bytes | bytearray | memoryview | range)


def _sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    try:
        return sorted(mapping)
    except TypeError:
        raise TypeError(f"the keys of a nest must be sortable, and {list(mapping)!r:.200} are not") from None


def _children(nest: Any) -> Sequence[Any]:
    return [nest[key] for key in _sorted_keys(nest)] if isinstance(nest, Mapping) else nest


def _rebuild(like: Any, children: list[Any]) -> Any:
    kind = type(like)
    if not isinstance(like, Mapping):
        return kind(*children) if hasattr(like, "_fields") else kind(children)
    by_key = dict(zip(_sorted_keys(like), children, strict=True))
    items = {key: by_key[key] for key in like}
    return kind(like.default_factory, items) if isinstance(like, collections.defaultdict) else kind(items)


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """The leaves of `structure`, with those of a mapping in the order of its sorted keys."""
    if not is_nested(structure):
        return [structure]
    return [leaf for child in _children(structure) for leaf in flatten(child)]


def _pack(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_nested(structure):
        return next(leaves)
    return _rebuild(structure, [_pack(child, leaves) for child in _children(structure)])


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any], expand_composites: bool = False) -> Any:
    """A nest like `structure` whose leaves are `flat_sequence`. It undoes `flatten`."""
    if not is_nested(flat_sequence):
        raise TypeError(f"flat_sequence must be a list of leaves, not {type(flat_sequence).__name__}")
    if (needed := len(flatten(structure))) != len(flat_sequence):
        raise ValueError(f"the structure has {needed} leaves, but flat_sequence has {len(flat_sequence)}")
    return _pack(structure, iter(flat_sequence))


def _kind(nest: Any) -> object:
    """What `check_types` compares. Named tuples are told apart by their names, and mappings not at all."""
    if isinstance(nest, Mapping):
        return Mapping
    return (type(nest).__name__, nest._fields) if hasattr(nest, "_fields") else type(nest)


def _compare(a: Any, b: Any, check_types: bool, path: str) -> None:
    def differ(ours: object, theirs: object) -> str:
        return f"the two structures differ{path and ' at ' + path}: one has {ours} where the other has {theirs}"

    if is_nested(a) != is_nested(b):
        raise ValueError(differ(*(f"a {type(x).__name__}" if is_nested(x) else "a leaf" for x in (a, b))))
    if not is_nested(a):
        return
    if check_types and _kind(a) != _kind(b):
        raise TypeError(differ(f"a {type(a).__name__}", f"a {type(b).__name__}"))
    if check_types and isinstance(a, Mapping) and set(a) != set(b):
        raise ValueError(differ(f"the keys {_sorted_keys(a)}", _sorted_keys(b)))
    if len(a) != len(b):
        raise ValueError(differ(f"{len(a)} items", len(b)))
    keys = _sorted_keys(a) if isinstance(a, Mapping) else range(len(a))
    for key, ours, theirs in zip(keys, _children(a), _children(b), strict=True):
        _compare(ours, theirs, check_types, f"{path}[{key!r}]")


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False) -> None:
    """Raises ValueError if the nests differ in anything but their leaves, or TypeError if only a list is a tuple."""
    _compare(nest1, nest2, check_types, "")


def map_structure(
    func: Callable[..., Any], *structure: Any, check_types: bool = True, expand_composites: bool = False
) -> Any:
    """A nest like the first, of what `func` gives for the matching leaves of all of them."""
    if not structure:
        raise ValueError("map_structure needs at least one structure")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    results = [func(*leaves) for leaves in zip(*map(flatten, structure), strict=True)]
    return _pack(structure[0], iter(results))
