"""The structure of elements. Unlike in `tf.nest`, a list is a tensor here: only tuples and mappings nest.

The library sees an element as a flat list of tensors, its components. A spec is the same nest with a spec at each leaf.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .. import _core, nest
from .._conversion import convert_to_tensor
from .._shapes import TensorSpec
from .._sparse import SparseTensor, SparseTensorSpec
from .._tensor import Tensor

ONE_TENSOR = TensorSpec(None)  # The structure of an element that is not nested.


def is_group(value: object) -> bool:
    return isinstance(value, tuple | Mapping)


def split(element: Any) -> tuple[Any, list[Tensor]]:
    """The spec of a nest of values, and its components."""
    components: list[Tensor] = []

    def visit(value: Any) -> Any:
        if is_group(value):
            return nest._rebuild(value, [visit(child) for child in nest._children(value)])
        if isinstance(value, SparseTensor):
            components.extend([value.indices, value.values, value.dense_shape])
            return SparseTensorSpec(value.shape, value.dtype)
        if value is None:
            return None
        components.append(convert_to_tensor(value))
        return TensorSpec.from_tensor(components[-1])

    return visit(element), components


def _parts(leaf: Any) -> list[TensorSpec]:
    return leaf._component_specs() if isinstance(leaf, SparseTensorSpec) else [] if leaf is None else [leaf]


def component_specs(spec: Any) -> list[TensorSpec]:
    return [part for leaf in nest.flatten(spec) for part in _parts(leaf)]


def join(spec: Any, components: Sequence[Tensor]) -> Any:
    """The element that has these components."""
    left = iter(components)

    def build(leaf: Any) -> Any:
        return (
            leaf._from_components(*itertools.islice(left, 3))
            if isinstance(leaf, SparseTensorSpec)
            else leaf and next(left)
        )

    return nest.map_structure(build, spec)


def with_types(spec: Any, types: Sequence[_core.Type]) -> Any:
    """`spec` with the types that the library found for its components."""
    left = iter(types)

    def retype(leaf: Any) -> Any:
        found = [TensorSpec._from_type(next(left)) for _ in _parts(leaf)]
        return found[0] if isinstance(leaf, TensorSpec) else leaf

    return nest.map_structure(retype, spec)


def require_dense(spec: Any, action: str) -> None:
    if any(isinstance(leaf, SparseTensorSpec) for leaf in nest.flatten(spec)):
        raise NotImplementedError(f"{action} does not take sparse tensors; apply tf.sparse.to_dense in a map before it")


def native_spec(spec: Any) -> _core.Handle:
    def describe(part: Any) -> Any:
        if isinstance(part, Mapping):
            return {key if isinstance(key, str) else repr(key): describe(part[key]) for key in nest._sorted_keys(part)}
        if isinstance(part, tuple | SparseTensorSpec):
            return [describe(child) for child in (part if isinstance(part, tuple) else _parts(part))]
        return part and part._type()

    return _core.spec_create(describe(spec))


def _rebuild(like: Any, *children: Any) -> Any:
    return nest._rebuild(like, list(children))


def pattern(spec: Any) -> Any:
    """How the extension nests an element's components without running Python code, for plain tuples and dicts."""

    def visit(part: Any, numbers: Iterator[int]) -> Any:
        if isinstance(part, SparseTensorSpec):
            return [part._from_components, tuple(itertools.islice(numbers, 3))]
        if not is_group(part):
            return part and next(numbers)
        children = [visit(child, numbers) for child in nest._children(part)]
        if type(part) in (tuple, dict):
            return nest._rebuild(part, children)
        return [functools.partial(_rebuild, part), tuple(children)]

    return visit(spec, itertools.count())


def leaves_up_to(spec: Any, value: Any, what: str) -> list[Any]:
    """The parts of `value` that lie where `spec` has components. Lists may stand for its tuples."""
    if not is_group(spec):
        return [] if spec is None else [value]
    if isinstance(spec, Mapping):
        if not isinstance(value, Mapping) or value.keys() != spec.keys():
            raise TypeError(f"{what} should have a dict with the keys {sorted(spec)} where it has {value!r:.200}")
        value = nest._children(value)
    elif not isinstance(value, tuple | list) or len(value) != len(spec):
        raise TypeError(f"{what} should have a tuple of {len(spec)} where it has {value!r:.200}")
    return [leaf for pair in zip(nest._children(spec), value, strict=True) for leaf in leaves_up_to(*pair, what)]
