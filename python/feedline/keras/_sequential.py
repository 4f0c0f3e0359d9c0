"""Sequential."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from .. import nest
from .._shapes import TensorSpec
from .._tensor import Tensor, TracedTensor
from ._layer import Layer
from ._model import Model
from ._tensors import cast, with_rank
from .layers import InputLayer


def _shapes_of(tensors: Any) -> Any:
    return nest.map_structure(lambda x: (None, *x.shape[1:]) if isinstance(x, Tensor) and x.ndim else None, tensors)


class Sequential(Model):
    """Layers that are applied in turn. It is built at once if it starts with an `Input`, or else by its first call."""

    def __init__(
        self, layers: Iterable[Layer | TensorSpec] | None = None, trainable: bool = True, name: str | None = None
    ) -> None:
        super().__init__(trainable=trainable, name=name)
        self._layers: list[Layer] = []
        self._shapes: list[Any] = []  # Of the input and of each layer's output, in the call that built the model.
        for layer in layers or ():
            self.add(layer, rebuild=False)
        self._rebuild()

    @property
    def layers(self) -> list[Layer]:
        return self._layers[:]

    def add(self, layer: Layer | TensorSpec, rebuild: bool = True) -> None:
        """Appends a layer, or starts the model with an `Input`."""
        if isinstance(layer, TensorSpec | InputLayer):
            if self._layers or self._declared_input:
                raise ValueError("a Sequential takes one Input, before its layers")
            self._declared_input = layer if isinstance(layer, TensorSpec) else layer._declared_input
            return
        if not isinstance(layer, Layer):
            raise ValueError(f"a Sequential is made of instances of Layer, unlike {layer!r}")
        if any(other.name == layer.name and other is not layer for other in self._layers):
            raise ValueError(f"the model already has a layer named '{layer.name}'")
        if not self._layers:
            self._declared_input = self._declared_input or layer._declared_input
            self._casts_input = layer._casts_input
        self._layers.append(layer)
        self._changed(rebuild)

    def pop(self, rebuild: bool = True) -> Layer:
        """Removes the last layer, and returns it."""
        layer = self._layers.pop()
        self._changed(rebuild)
        return layer

    def _changed(self, rebuild: bool) -> None:
        self.built, self._shapes = False, []
        self._steps.forget()
        if rebuild:
            self._rebuild()

    def _rebuild(self) -> None:
        if self._declared_input and self._layers:
            self._trace_once(self._declared_input)

    def build(self, input_shape: Any = None) -> None:
        if (spec := self._declared_input if input_shape is None else TensorSpec(input_shape)) is None:
            raise ValueError("a Sequential without an Input needs `input_shape` to be built")
        self._trace_once(spec)

    def _build_for(self, inputs: Any) -> None:
        """Does nothing, since each layer is built when the call reaches it."""

    def _conform(self, inputs: Any, declared: TensorSpec) -> Tensor:
        if len(leaves := nest.flatten(inputs)) != 1:
            raise ValueError(f"'{self.name}' takes one tensor, of shape {declared.shape}, but was given {len(leaves)}")
        given: Tensor = leaves[0]
        wanted = TensorSpec([None, *declared.shape[1:]]).shape
        can_be_reshaped = given.ndim == len(wanted) + 1 or wanted[-1] == 1
        x = with_rank(given, len(wanted)) if can_be_reshaped else given
        if not wanted.is_compatible_with(x.shape):
            hint = "; is the batch axis missing?" if wanted[1:].is_compatible_with(given.shape) else ""
            raise ValueError(f"'{self.name}' takes inputs of shape {wanted}, not {given.shape}{hint}")
        if isinstance(x, TracedTensor) and x.shape.merge_with(wanted) != x.shape:
            x.set_shape(wanted)
        return cast(x, declared.dtype) if self._casts_input else x

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if not self._layers:
            raise ValueError(f"'{self.name}' has no layers")
        x = self._conform(inputs, self._declared_input) if self._declared_input else inputs
        values = [x, self._layers[0](x, training=training, mask=mask)]
        for layer in self._layers[1:]:
            values.append(layer(values[-1], training=training))
        if not self._shapes:
            self.built, self._shapes = True, [_shapes_of(value) for value in values]
        return values[-1]

    def _shape(self, index: int) -> Any:
        if not self._shapes:
            raise AttributeError(f"'{self.name}' has no shapes until it is built or called")
        return self._shapes[index]

    @property
    def input_shape(self) -> Any:
        return self._shape(0)

    @property
    def output_shape(self) -> Any:
        return self._shape(-1)

    def _output_shapes(self) -> Sequence[Any]:
        return self._shapes[1:] or super()._output_shapes()
