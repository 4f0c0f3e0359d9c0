"""Tracing a model's steps, and keeping them until something that they depend on changes."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import _core, _dtypes, _seeds, _tracing, nest
from .._conversion import convert_to_tensor
from .._shapes import TensorSpec
from .._tensor import Tensor
from .._tracing import apply
from . import losses, metrics
from ._arguments import warn, whole_number
from ._inputs import map_present, tensors_of, unpack
from ._tensors import cast
from .optimizers import Optimizer

if TYPE_CHECKING:
    from ._model import Model

Phase = Literal["train", "test", "predict"]


@dataclasses.dataclass
class Traced:
    """A native function, with what Python must know and keep alive to run it."""

    function: _core.Handle
    outputs: Any  # Their nest, with True for each.
    draws: bool
    python_calls: list[object]

    @classmethod
    def of(cls, body: Callable[[Any], Any], spec: Any = None) -> Traced:
        trace = _tracing.Trace()
        with _tracing.recording_into(trace):
            outputs = map_present(convert_to_tensor, body(map_present(trace.input, spec)))
        function = trace.finish(tensors_of(outputs))
        return cls(function, nest.map_structure(lambda _: True, outputs), trace.draws, trace.python_calls)


class Objective:
    """What `compile` was given: how a batch is scored, and the logs that come of it."""

    def __init__(
        self, optimizer: Optimizer, loss: Any, loss_weight: float, plain: list[Any], weighted: list[Any]
    ) -> None:
        self.optimizer, self.loss_weight = optimizer, loss_weight
        loss = loss if loss is None else losses.get(loss)
        self.loss = loss if loss is None or isinstance(loss, losses.Loss) else losses._FunctionLoss(loss)
        self.mean_loss = metrics.Mean("loss")
        self.plain, self.weighted = [metrics.get(m) for m in plain], [metrics.get(m) for m in weighted]
        self.seed = _seeds.next_function_pair()

        self.logs: dict[str, metrics.Metric] = {"loss": self.mean_loss}
        for prefix, group in ("", self.plain), ("weighted_", self.weighted):
            for metric in group:
                stem = name = prefix + metric.name if metric.name in self.logs else metric.name
                for number in range(1, len(self.logs) + 1):
                    name = f"{stem}_{number}" if name in self.logs else name
                self.logs[name] = metric
        self.reset = Traced.of(lambda _: self.reset_metrics())
        self.read = Traced.of(lambda _: [cast(metric.result()) for metric in self.logs.values()])

    def reset_metrics(self) -> None:
        for metric in self.logs.values():
            metric.reset_state()

    def score(self, model: Model, x: Any, y: Any, sample_weight: Any, training: bool) -> Tensor:
        """Calls the model, updates the logs, and returns the loss."""
        assert self.loss is not None
        y_pred = model(x, training=training)
        if nest.is_nested(y_pred):
            raise NotImplementedError("feedline trains models with one output, and this one has several")
        y, sample_weight = _only_tensor(y, "labels"), _only_tensor(sample_weight, "sample weights")
        loss = self.loss(y, y_pred, sample_weight)
        loss = sum(model.losses, loss if self.loss_weight == 1 else loss * self.loss_weight)
        rows = apply("shape", tensors_of(x)[0])[0]
        self.mean_loss.update_state(loss if loss.ndim == 0 else apply("reduce_mean", loss), rows)
        for metric in self.plain:
            metric.update_state(y, y_pred)
        for metric in self.weighted:
            metric.update_state(y, y_pred, sample_weight=sample_weight)
        return loss

    def descend(self, model: Model, loss: Tensor) -> None:
        trace = _tracing.current_trace()
        assert trace is not None
        weights = [weight for weight in model.trainable_weights if weight.dtype.is_floating]
        if not weights:
            return warn("the model has no trainable weights, so training changes nothing")
        gradients = trace.gradients(loss, [weight.value for weight in weights])
        if all(gradient is None for gradient in gradients):
            raise ValueError("the loss has no gradient for any trainable weight, so training would change nothing")
        self.optimizer.apply(gradients, weights)


def _only_tensor(structure: Any, what: str) -> Any:
    if len(leaves := nest.flatten(structure)) != 1:
        raise ValueError(f"the model has one output, so it needs one tensor of {what}, not {len(leaves)}")
    return leaves[0]


def _weights_by_class(y: Tensor, class_weight: Mapping[int, float]) -> Tensor:
    """Classes that are not listed weigh 1."""
    classes = [whole_number("a key of class_weight", key, least=0) for key in class_weight]
    table = np.ones(max(classes) + 2, np.float32)
    table[classes] = list(class_weight.values())
    if y.ndim is not None and y.ndim > 1:
        y = apply("squeeze", y, axes=[-1]) if y.shape[-1] == 1 else apply("argmax", y, axis=-1)
    labels = cast(y + 0.5 if y.dtype.is_floating else y, _dtypes.int64)
    unlisted = convert_to_tensor(len(table) - 1, _dtypes.int64)
    index = apply("select", (labels >= 0) & (labels < unlisted), labels, unlisted)
    return apply("gather", convert_to_tensor(table), index, axis=0)


def _check_parts(spec: Any, class_weight: Mapping[int, float] | None) -> None:
    _, y, sample_weight = unpack(spec)
    if y is None:
        raise ValueError(
            f"the loss needs labels, but each batch is only {spec}; "
            "pass `y`, or make the batches (inputs, labels) pairs, as in dataset.map(lambda x: (x, label_of(x)))"
        )
    if class_weight and sample_weight is not None:
        raise ValueError("`class_weight` and `sample_weight` cannot both be given; multiply them into the latter")


def _key(structure: Any) -> Hashable:
    if isinstance(structure, Mapping):
        return frozenset((name, _key(child)) for name, child in structure.items())
    return (type(structure), *map(_key, structure)) if nest.is_nested(structure) else structure


class Steps:
    """The steps of one model, by phase and by the spec of a batch."""

    def __init__(self, objective: Objective | None = None) -> None:
        self.objective = objective
        self._traced: dict[Hashable, Traced] = {}
        self._traced_for: object = None

    def forget(self) -> None:
        self._traced.clear()

    def get(self, model: Model, phase: Phase, spec: Any, class_weight: Mapping[int, float] | None = None) -> Traced:
        if phase != "predict":
            _check_parts(spec, class_weight)
        if self._traced_for != (makeup := _makeup(model)):
            self._traced, self._traced_for = {}, makeup
        spec = _widen(spec, model._declared_input)
        key = phase, _key(spec), _key(class_weight or None)
        if key not in self._traced:
            self._traced[key] = Traced.of(lambda batch: self._step(model, phase, batch, class_weight), spec)
            self._traced_for = _makeup(model)  # The first call builds the model.
        return self._traced[key]

    def _step(self, model: Model, phase: Phase, batch: Any, class_weight: Mapping[int, float] | None) -> Any:
        x, y, sample_weight = unpack(batch)
        if phase == "predict":
            return model(x, training=False)
        assert self.objective is not None
        if class_weight:
            sample_weight = _weights_by_class(_only_tensor(y, "labels"), class_weight)
        loss = self.objective.score(model, x, y, sample_weight, training=phase == "train")
        if phase == "train":
            self.objective.descend(model, loss)
        return None


def _makeup(model: Model) -> object:
    """Whatever may change between calls and alters the steps."""
    return [(layer, layer.trainable) for layer in model._all_layers()], model.trainable_weights


def _widen(spec: Any, declared: TensorSpec | None) -> Any:
    """Opens the batch size, and the sizes that the model's Input leaves open, so that one trace serves them all."""

    def widen(leaf: TensorSpec, pattern: tuple[int | None, ...] | None = None) -> TensorSpec:
        if leaf.shape.rank == 0:
            raise ValueError(f"the model takes batches, but each element is {spec}; call batch() on the dataset")
        if (dims := leaf.shape._dims) is None:
            return TensorSpec(None, leaf.dtype)
        pattern = pattern if pattern and len(pattern) == len(dims) else dims
        sizes = [None if wanted is None else size for size, wanted in zip(dims, pattern, strict=True)]
        return TensorSpec([None, *sizes[1:]], leaf.dtype)

    x, *others = spec if isinstance(spec, tuple) else (spec,)
    inputs = map_present(lambda leaf: widen(leaf, declared.shape._dims if declared else None), x)
    return (inputs, *map_present(widen, others))
