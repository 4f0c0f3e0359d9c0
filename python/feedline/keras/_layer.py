"""The base of layers and models."""

from __future__ import annotations

import contextvars
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _tracing, nest
from .._dtypes import DTypeLike, as_dtype
from .._shapes import TensorSpec
from .._tensor import Tensor
from . import regularizers
from ._arguments import refuse_unsupported, require_float32, unique_name
from ._tensors import as_tensors, get_mask
from ._variable import Variable

# The `training` of the enclosing call, which layers inherit.
_training: contextvars.ContextVar[bool | None] = contextvars.ContextVar("training", default=None)


@functools.cache
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def _marking_built(build: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(build)
    def marked(self: Layer, *args: Any, **kwargs: Any) -> None:
        with _tracing.recording_into(None):
            build(self, *args, **kwargs)
        self.built = True

    return marked


def _parts_within(value: object) -> Iterator[Layer | Variable]:
    if isinstance(value, Layer | Variable):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts_within(item)


class Layer:
    """A computation with weights. A subclass makes them in `build`, with `add_weight`, and uses them in `call`.

    Layers and variables that are kept in attributes, or in lists and dicts there, count as part of the layer.
    """

    supports_masking = False  #: Whether the output has the same padding as the input.
    dtype = compute_dtype = variable_dtype = "float32"
    _casts_input = True

    def __init_subclass__(cls) -> None:
        if "build" in vars(cls):
            cls.build = _marking_built(cls.build)  # type: ignore[method-assign]

    def __init__(
        self,
        *,
        trainable: bool = True,
        dtype: DTypeLike | None = None,
        name: str | None = None,
        input_shape: Sequence[int | None] | None = None,
        input_dim: int | None = None,
        activity_regularizer: Any = None,
    ) -> None:
        refuse_unsupported(self, activity_regularizer=activity_regularizer)
        require_float32(self, dtype)
        self.name = name or unique_name(self)
        self.built = False
        self._trainable = trainable
        self._added_weights: list[Variable] = []
        self._line = _tracing.user_line()
        input_shape = input_shape if input_dim is None else (input_dim,)
        self._declared_input = None if input_shape is None else TensorSpec((None, *input_shape))

    # What a subclass defines

    def build(self, input_shape: Any) -> None:
        """Makes the weights. Runs once, before the first call."""
        self.built = True

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Computes the output. It is given `training` and `mask` if it has parameters of those names."""
        raise NotImplementedError(f"{type(self).__name__} must define call(inputs)")

    def compute_mask(self, inputs: Any, previous_mask: Any) -> Any:
        """Which steps of the output are not padding, or None."""
        return previous_mask if self.supports_masking else None

    # Calling

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(self, "_added_weights"):
            raise RuntimeError(f"{type(self).__name__}.__init__ must call super().__init__()")
        if any(isinstance(leaf, TensorSpec) for leaf in (inputs if isinstance(inputs, list | tuple) else [inputs])):
            raise NotImplementedError("feedline has no functional models: put the Input first in a Sequential")
        inputs = as_tensors(inputs)
        if not self.built:
            self._build_for(inputs)

        by_keyword = _parameters(type(self).call)[2 + len(args) :]
        training, mask = kwargs.pop("training", None), kwargs.pop("mask", None)
        training = _training.get() if training is None else training
        if mask is not None:
            mask = as_tensors(mask)
        elif any(get_mask(leaf) is not None for leaf in nest.flatten(inputs)):
            mask = nest.map_structure(get_mask, inputs)
        kwargs |= {k: v for k, v in (("training", training), ("mask", mask)) if k in by_keyword and v is not None}

        outer = _training.set(training)
        try:
            outputs = self.call(inputs, *args, **kwargs)
        finally:
            _training.reset(outer)
        if (mask := self.compute_mask(inputs, mask)) is not None:
            for output, its_mask in zip(nest.flatten(outputs), nest.flatten(mask), strict=False):
                if isinstance(output, Tensor) and get_mask(output) is None:
                    output._keras_mask = its_mask
        return outputs

    def _build_for(self, inputs: Any) -> None:
        self.build(nest.map_structure(lambda x: x if x is None else x.shape._dims, inputs))

    def _trace_once(self, spec: TensorSpec) -> None:
        """Builds the layer and those within it, by calling it on a value that is never computed."""
        trace = _tracing.Trace()
        with _tracing.recording_into(trace):
            self(trace.input(spec))

    # Weights

    def add_weight(
        self,
        shape: Any = None,
        initializer: Any = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        *,
        regularizer: Any = None,
        constraint: Any = None,
        name: str | None = None,
    ) -> Variable:
        """Makes a weight of this layer. By default floats start as `glorot_uniform`, and others as zeros."""
        refuse_unsupported(self, constraint=constraint)
        dtype = as_dtype(dtype or self.dtype)
        if initializer is None:
            initializer = "glorot_uniform" if dtype.is_floating else "zeros"
        weight = Variable(initializer, () if shape is None else shape, dtype, trainable, name)
        weight.path, weight.regularizer = f"{self.name}/{weight.name}", regularizers.get(regularizer)
        weight.trainable = trainable and self.trainable
        self._added_weights.append(weight)
        return weight

    def _parts(self) -> list[Layer | Variable]:
        return list(dict.fromkeys(_parts_within(vars(self))))

    def _all_layers(self, only_trainable: bool = False) -> list[Layer]:
        """This layer and all within it, depth first, each once."""
        found: dict[Layer, None] = {}
        waiting = [self]
        while waiting:
            if (layer := waiting.pop()) not in found and (layer.trainable or not only_trainable):
                found[layer] = None
                waiting += reversed([part for part in layer._parts() if isinstance(part, Layer)])
        return list(found)

    @staticmethod
    def _weights_of(layers: list[Layer]) -> list[Variable]:
        found: list[Variable] = []
        for layer in layers:
            own = [part for part in layer._parts() if isinstance(part, Variable)]
            found += sorted(own, key=lambda weight: not weight._made_trainable)
        return list(dict.fromkeys(found))

    @property
    def weights(self) -> list[Variable]:
        """The layer's own, trainable ones first, and then those of the layers within it."""
        return self._weights_of(self._all_layers())

    @property
    def trainable_weights(self) -> list[Variable]:
        return [weight for weight in self._weights_of(self._all_layers(only_trainable=True)) if weight.trainable]

    @property
    def non_trainable_weights(self) -> list[Variable]:
        trainable = set(self.trainable_weights)
        return [weight for weight in self.weights if weight not in trainable]

    variables, trainable_variables, non_trainable_variables = weights, trainable_weights, non_trainable_weights

    @property
    def trainable(self) -> bool:
        """Whether training changes the weights. Setting it sets it for the layers within as well."""
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        for layer in self._all_layers():
            layer._trainable = bool(value)
        for weight in self.weights:
            weight.trainable = bool(value) and weight._made_trainable

    @property
    def losses(self) -> list[Any]:
        """The penalty of each trainable weight that has a regularizer."""
        return [weight.regularizer(weight.value) for weight in self.trainable_weights if weight.regularizer]

    def get_weights(self) -> list[npt.NDArray[Any]]:
        """A copy of each of `weights`."""
        return [np.array(weight) for weight in self.weights]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Assigns all of `weights`, or none if a shape is wrong."""
        ours = self.weights
        if len(ours) != len(weights):
            raise ValueError(f"'{self.name}' has {len(ours)} weights, but {len(weights)} were given")
        for weight, value in zip(ours, weights, strict=True):
            weight._check_shape(np.shape(value))
        for weight, value in zip(ours, weights, strict=True):
            weight.assign(value)

    def count_params(self) -> int:
        """How many numbers the weights hold."""
        if not self.built:
            raise ValueError(f"'{self.name}' has no weights yet: call it once, or call build(input_shape)")
        return sum(weight.shape.num_elements() or 0 for weight in self.weights)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={self.name}, built={self.built}>"
