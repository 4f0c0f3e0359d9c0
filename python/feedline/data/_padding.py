"""The `padded_shapes` and `padding_values` arguments, as the library takes them."""

from __future__ import annotations

from typing import Any

from .. import _dtypes, nest
from .._composite import CompositeSpec
from .._conversion import convert_to_tensor
from .._shapes import TensorShape, TensorSpec
from .._tensor import Tensor
from . import _structure


def padded_shape(shape: Any, spec: TensorSpec) -> TensorShape:
    if shape is None or isinstance(shape, TensorShape):
        return spec.shape if shape is None else shape
    sizes = shape if isinstance(shape, list | tuple) else convert_to_tensor(shape).numpy().reshape(-1)
    return TensorShape([None if size is None or int(size) == -1 else size for size in sizes])


def _padding_value(value: Any, spec: TensorSpec) -> Tensor:
    if value is None:
        value = "" if spec.dtype is _dtypes.string else spec.dtype.as_numpy_dtype()
    return convert_to_tensor(value, spec.dtype)


def dense_spec(element_spec: Any) -> Any:
    """The spec of elements that are to be padded. A ragged tensor's rows will do if they are dense."""

    def dense(leaf: Any) -> Any:
        if not isinstance(leaf, CompositeSpec):
            return leaf
        if len(parts := leaf._component_specs()) > 1:
            raise TypeError(f"{leaf} cannot be padded; use batch or no_padding=True, or make it dense in a map first")
        return parts[0]

    return nest.map_structure(dense, element_spec)


def padding_args(element_spec: Any, padded_shapes: Any, padding_values: Any) -> dict[str, Any]:
    specs = _structure.component_specs(element_spec)
    args: dict[str, Any] = {}
    if padded_shapes is not None:
        shapes = _structure.leaves_up_to(element_spec, padded_shapes, "to match the elements, `padded_shapes`")
        padded = [TensorSpec(padded_shape(shape, spec), spec.dtype) for shape, spec in zip(shapes, specs, strict=True)]
        args["padded_shapes"] = _structure.native_spec(tuple(padded))
    if padding_values is not None:
        values = [padding_values] * len(specs)
        if nest.is_nested(padding_values):
            values = _structure.leaves_up_to(element_spec, padding_values, "to match the elements, `padding_values`")
        args["padding_values"] = list(map(_padding_value, values, specs))
    return args
