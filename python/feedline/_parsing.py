"""Descriptions of features, and their translation into the arguments of the op `parse_example`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from . import _core, _dtypes, _partitions
from ._conversion import convert_to_tensor
from ._dtypes import DTypeLike
from ._ragged import RaggedTensor
from ._shapes import TensorShape, TensorSpec
from ._sparse import SparseTensor
from ._tensor import Tensor
from ._tracing import apply_many


class FixedLenFeature(NamedTuple):
    """A feature with exactly the values of `shape`. It may be missing only if it has a `default_value`."""

    shape: Any
    dtype: DTypeLike
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """A feature with any number of steps of `shape`. In a batch, the scalar `default_value` pads the shorter ones."""

    shape: Any
    dtype: DTypeLike
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """A feature with any number of values, parsed into a `SparseTensor`."""

    dtype: DTypeLike


class _RaggedFields(NamedTuple):
    dtype: DTypeLike
    value_key: str | None = None
    partitions: Any = ()
    row_splits_dtype: DTypeLike = _dtypes.int32
    validate: bool = False


class RaggedFeature(_RaggedFields):
    """A feature with any number of values, stored under `value_key` if that is given.

    One Example gives a vector, and a batch a RaggedTensor. Each of `partitions`, the outermost first, adds a ragged
    axis, and is checked whatever `validate` says.
    """

    __slots__ = ()
    RowLengths = _partitions.RowLengths
    RowLimits = _partitions.RowLimits
    RowSplits = _partitions.RowSplits
    RowStarts = _partitions.RowStarts
    UniformRowLength = _partitions.UniformRowLength
    ValueRowIds = _partitions.ValueRowIds


_Feature: TypeAlias = FixedLenFeature | FixedLenSequenceFeature | VarLenFeature | RaggedFeature


class _Request(NamedTuple):
    """What the op needs to know of one feature."""

    name: str  # In the result.
    spec: TensorSpec
    default: Any = None
    is_sparse: bool = False


def _known_shape(name: str, shape: Any) -> TensorShape:
    known = TensorShape(shape)
    if not known.is_fully_defined():
        raise ValueError(
            f"the shape of the feature {name!r} must be fully known, not {known}; "
            "FixedLenSequenceFeature adds a first dimension of any length"
        )
    return known


def _request(name: str, feature: _Feature, is_single: bool) -> _Request:
    if isinstance(feature, FixedLenFeature):
        return _Request(name, TensorSpec(_known_shape(name, feature.shape), feature.dtype), feature.default_value)
    if isinstance(feature, FixedLenSequenceFeature):
        if not feature.allow_missing:
            raise ValueError(f"the FixedLenSequenceFeature {name!r} needs allow_missing=True to parse an Example")
        shape = [None, *_known_shape(name, feature.shape)]
        return _Request(name, TensorSpec(shape, feature.dtype), feature.default_value)
    if isinstance(feature, VarLenFeature):
        return _Request(name, TensorSpec([None], feature.dtype), is_sparse=True)
    if not isinstance(feature, RaggedFeature):
        raise ValueError(f"the feature {name!r} must be described by a class such as FixedLenFeature, not {feature!r}")
    return _Request(name, TensorSpec([None], feature.dtype), is_sparse=not is_single)


def _default(request: _Request) -> Tensor:
    try:
        return convert_to_tensor(request.default, request.spec.dtype)
    except (TypeError, ValueError) as error:
        raise type(error)(f"the default_value of the feature {request.name!r}: {error}") from None


def _parse(serialized: Tensor, by_key: dict[str, _Request]) -> dict[str, Any]:
    requests = list(by_key.values())
    defaulted = [number for number, request in enumerate(requests) if request.default is not None]
    outputs = iter(
        apply_many(
            "parse_example",
            serialized,
            features=_core.spec_create({key: request.spec._type() for key, request in by_key.items()}),
            defaults=[_default(requests[number]) for number in defaulted] or None,
            defaulted=defaulted,
            sparse=[number for number, request in enumerate(requests) if request.is_sparse],
        )
    )
    parsed: dict[str, Any] = {}
    for request in requests:
        if request.is_sparse:
            sparse = SparseTensor(next(outputs), next(outputs), next(outputs))
            parsed[request.name] = sparse._known_as(serialized.shape.concatenate([None]))
        else:
            parsed[request.name] = next(outputs)
    return parsed


def _to_ragged(serialized: Tensor, feature: RaggedFeature, values: Any, is_single: bool) -> Any:
    if is_single:
        serialized, rows = serialized[None], RaggedTensor.from_row_starts(values, [0])
    elif serialized.ndim in (1, None):
        nrows = values.dense_shape[0] if serialized.shape[0] is None else serialized.shape[0]
        rows = RaggedTensor.from_value_rowids(values.values, values.indices[:, 0], nrows, validate=False)
    else:
        raise ValueError(f"a RaggedFeature needs one Example or a vector of them, not the shape {serialized.shape}")
    keys = {
        each.key: RaggedFeature(_dtypes.int64, row_splits_dtype=_dtypes.int64)
        for each in feature.partitions
        if hasattr(each, "key")
    }
    vectors = _parse_features(serialized, keys, is_single=False) if keys else {}
    for partition in reversed(feature.partitions):
        rows = _partitions.split_each(rows, partition, vectors)
    rows = rows.with_row_splits_dtype(feature.row_splits_dtype)
    return rows.values if is_single else rows


def _parse_features(serialized: Tensor, features: Mapping[str, _Feature], is_single: bool) -> dict[str, Any]:
    if not isinstance(features, Mapping) or not features:
        raise ValueError(f"features must be a dict with at least one key, not {features!r:.80}")
    passes: list[dict[str, _Request]] = []  # More than one only where `value_key` asks for a key twice.
    for name, feature in sorted(features.items()):
        key = getattr(feature, "value_key", None) or name
        if not isinstance(key, str) or "\0" in key:
            raise ValueError(f"the key of a feature must be a str with no NUL in it, not {key!r}")
        if all(key in by_key for by_key in passes):
            passes.append({})
        next(by_key for by_key in passes if key not in by_key)[key] = _request(name, feature, is_single)
    parsed = {name: value for by_key in passes for name, value in _parse(serialized, by_key).items()}
    for name, feature in features.items():
        if isinstance(feature, RaggedFeature) and (feature.partitions or not is_single):
            parsed[name] = _to_ragged(serialized, feature, parsed[name], is_single)
    return parsed


def parse_example(
    serialized: Any, features: Mapping[str, _Feature], example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """Parses a tensor of serialized Examples into a tensor for each of `features`, with that tensor's axes first."""
    examples = convert_to_tensor(serialized, _dtypes.string)
    return _parse_features(examples, features, is_single=examples.shape.rank == 0)


def parse_single_example(
    serialized: Any, features: Mapping[str, _Feature], example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """Parses one serialized Example into a tensor for each of `features`."""
    example = convert_to_tensor(serialized, _dtypes.string)
    if example.shape.rank is None:
        (example,) = apply_many("reshape", example, convert_to_tensor([], _dtypes.int64))
    if example.shape.rank != 0:
        raise ValueError(f"parse_single_example takes a scalar, not the shape {example.shape}; use parse_example")
    return _parse_features(example, features, is_single=True)
