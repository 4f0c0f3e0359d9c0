"""Model: Keras's calls, turned into datasets, traced steps and one call of the C loop."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core, _seeds, nest
from .._conversion import convert_to_tensor
from .._shapes import TensorSpec
from .._tensor import Tensor
from ..data import Dataset
from . import _inputs, _summary, optimizers
from ._arguments import refuse_unsupported, whole_number
from ._layer import Layer
from ._observer import Observer
from ._steps import Objective, Phase, Steps, Traced
from .callbacks import Callback, History
from .metrics import Metric

# Keras lets a subclass define these. To train without calling them would be to train something else.
_SCORING_METHODS = "train_step", "test_step", "compute_loss", "compute_metrics"


def _optional_count(name: str, value: int | None) -> int:
    return 0 if value is None else whole_number(name, value)


def _validation_schedule(freq: int | Sequence[int]) -> tuple[int, Tensor | None]:
    """An interval, or else the epochs themselves."""
    if isinstance(freq, Sequence | set):
        return 0, convert_to_tensor([whole_number("validation_freq", epoch) for epoch in freq], "int64")
    return whole_number("validation_freq", freq), None


def _params(data: Dataset, steps: int, epochs: int, verbose: int | str) -> dict[str, Any]:
    length = int(data.cardinality())
    return {"verbose": verbose, "epochs": epochs, "steps": steps or (length if length >= 0 else None)}


def _listed(items: Any) -> list[Any]:
    return [] if items is None else nest.flatten(items)


def _for_the_one_output(name: str, value: Any) -> Any:
    if len(leaves := nest.flatten(value)) != 1:
        raise NotImplementedError(f"feedline trains models with one output, but `{name}` has {len(leaves)} entries")
    return leaves[0]


class Model(Layer):
    """A layer that can be trained. Use `Sequential`, or a subclass that defines `call`."""

    stop_training = stop_evaluating = stop_predicting = False  #: For callbacks to set.
    history: History | None = None
    loss: Any = None
    steps_per_execution = 1

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if args or "inputs" in kwargs or "outputs" in kwargs:
            raise NotImplementedError("feedline has no functional models: use a Sequential, or a subclass of Model")
        super().__init__(**kwargs)
        self._steps = Steps()
        self._metric_lists: tuple[list[Any], list[Any]] = [], []
        self._training_thread: int | None = None

    # Layers

    @property
    def layers(self) -> list[Layer]:
        return [part for part in self._parts() if isinstance(part, Layer)]

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        """One of `layers`, by its name or its index."""
        layers = self.layers
        if (name is None) == (index is None):
            raise ValueError("give either `name` or `index`")
        if index is not None and -len(layers) <= index < len(layers):
            return layers[index]
        if (found := next((layer for layer in layers if layer.name == name), None)) is None:
            raise ValueError(f"there is no layer {name or index!r} among {[layer.name for layer in layers]}")
        return found

    def build(self, input_shape: Any) -> None:
        """Makes the weights of all layers, for inputs of this shape, which starts with the batch size or None."""
        if type(self).build is Model.build:
            self._trace_once(TensorSpec(input_shape))

    def _build_for(self, inputs: Any) -> None:
        if type(self).build is not Model.build:
            super()._build_for(inputs)
        self.built = True  # The call that follows builds each layer.

    def _output_shapes(self) -> Sequence[Any]:
        return ["?"] * len(self.layers)

    def summary(self, line_length: int | None = None, *, print_fn: Any = None, show_trainable: bool = False) -> None:
        """Prints a table of the layers, with their output shapes and numbers of weights."""
        (print_fn or print)(_summary.describe(self, line_length or 0, show_trainable))

    # Compiling

    def compile(
        self,
        optimizer: str | optimizers.Optimizer = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool = False,
        steps_per_execution: int | str = 1,
        jit_compile: bool | str = "auto",
        auto_scale_loss: bool = True,
    ) -> None:
        """Sets how the model is trained and scored. A loss or metrics that are left out stay as they were.

        `steps_per_execution` only spaces out the batch hooks. `jit_compile` and `auto_scale_loss` have no effect.
        """
        refuse_unsupported(self, run_eagerly=run_eagerly)
        group = 1 if steps_per_execution == "auto" else whole_number("steps_per_execution", steps_per_execution)
        loss = self.loss if loss is None else loss
        lists = _listed(metrics), _listed(weighted_metrics)
        lists = self._metric_lists if metrics is None and weighted_metrics is None else lists
        weight = 1.0 if loss_weights is None else float(_for_the_one_output("loss_weights", loss_weights))
        self._steps = Steps(Objective(optimizers.get(optimizer), _for_the_one_output("loss", loss), weight, *lists))
        self.loss, self._metric_lists, self.steps_per_execution = loss, lists, group

    @property
    def compiled(self) -> bool:
        return self._steps.objective is not None

    @property
    def optimizer(self) -> optimizers.Optimizer | None:
        return self._steps.objective.optimizer if self._steps.objective else None

    @property
    def metrics(self) -> list[Metric]:
        """The mean loss, and then the metrics given to `compile`."""
        return list(self._steps.objective.logs.values()) if self._steps.objective else []

    @property
    def metrics_names(self) -> list[str]:
        """The names of what `evaluate` returns."""
        return list(self._steps.objective.logs) if self._steps.objective else []

    def reset_metrics(self) -> None:
        if self._steps.objective:
            self._steps.objective.reset_metrics()

    def _objective(self) -> Objective:
        refuse_unsupported(self, **{name: hasattr(self, name) for name in _SCORING_METHODS})
        objective = self._steps.objective
        if objective is None or objective.loss is None:
            raise ValueError("the model has no loss yet: call compile(optimizer, loss) before training or evaluating")
        return objective

    # Running steps

    def _step(self, phase: Phase, spec: Any, class_weight: Mapping[int, float] | None = None) -> Traced:
        if phase == "predict":
            refuse_unsupported(self, predict_step=hasattr(self, "predict_step"))
        else:
            self._objective()
        if self._training_thread not in (None, threading.get_ident()):
            raise RuntimeError("another thread is training this model; use it from a callback instead")
        return self._steps.get(self, phase, spec, class_weight)

    def _draw(self, phase: Phase, step: Traced) -> tuple[int, int, int]:
        """Training draws by the optimizer's count, so two calls of fit give what one longer call does."""
        if phase == "train":
            objective = self._objective()
            return objective.seed[0], objective.seed[1], int(objective.optimizer.iterations)
        first, second = _seeds.next_function_pair() if step.draws else (0, 0)
        return first, second, 0

    def _native(self, draw: tuple[int, int, int], train: Traced | None, test: Traced | None) -> _core.Handle:
        objective = self._objective()
        steps = train.function if train else None, test.function if test else None, None
        logs = objective.reset.function, objective.read.function, list(objective.logs)
        return _core.model_from_functions(*steps, *logs, draw)

    @contextlib.contextmanager
    def _training(self) -> Iterator[None]:
        before, self._training_thread = self._training_thread, threading.get_ident()
        try:
            yield
        finally:
            self._training_thread = before

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Sequence[Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | Sequence[int] = 1,
    ) -> History:
        """Trains on arrays, or on a dataset or generator of (inputs, labels) or (inputs, labels, sample_weight).

        `batch_size`, `shuffle` and `validation_split` are for arrays.
        """
        self._objective()
        epochs, initial_epoch = whole_number("epochs", epochs, 0), whole_number("initial_epoch", initial_epoch, 0)
        steps = _optional_count("steps_per_epoch", steps_per_epoch)
        test_steps = _optional_count("validation_steps", validation_steps)
        schedule = _validation_schedule(validation_freq)

        if validation_split and validation_data is None:
            if _inputs.is_stream(x):
                raise ValueError(
                    "`validation_split` needs arrays; split a dataset by take() and skip() for `validation_data`"
                )
            kept, validation_data = _inputs.split_off_validation(_inputs.pack(x, y, sample_weight), validation_split)
            x, y, sample_weight = _inputs.unpack(kept)
        data = _inputs.as_batches(self, x, y, sample_weight, batch_size, steps, bool(shuffle))
        train = self._step("train", data.element_spec, class_weight)
        held_out = test = None
        if validation_data is not None:
            parts = _inputs.unpack(tuple(validation_data) if isinstance(validation_data, list) else validation_data)
            held_out = _inputs.as_batches(self, *parts, validation_batch_size or batch_size, test_steps)
            test = self._step("test", held_out.element_spec)

        listeners = _listed(callbacks)
        history = next((each for each in listeners if isinstance(each, History)), None) or History()
        listeners += [] if history in listeners else [history]
        native = self._native(self._draw("train", train), train, test)
        first, last = (initial_epoch, epochs) if epochs else (1, 1)  # To the library, 0 epochs means the default.
        validation = None if held_out is None else held_out._handle, test_steps, *schedule
        observer = Observer(self, listeners, "stop_training", _params(data, steps, epochs, verbose))
        with self._training(), observer as audience:
            _core.fit(native, data._handle, audience, steps, self.steps_per_execution, first, last, *validation)
        self.history = history
        return history

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Sequence[Callback] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss over all the data, or a list of it and the metrics, or with `return_dict` a dict of them."""
        steps = _optional_count("steps", steps)
        data = _inputs.as_batches(self, x, y, sample_weight, batch_size, steps)
        test = self._step("test", data.element_spec)
        native = self._native(self._draw("test", test), None, test)
        observer = Observer(self, _listed(callbacks), "stop_evaluating", _params(data, steps, 1, verbose))
        with self._training(), observer as audience:
            return _report(_core.evaluate(native, data._handle, audience, steps, self.steps_per_execution), return_dict)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Sequence[Callback] | None = None,
    ) -> Any:
        """The outputs for all the data, as a NumPy array. Labels in a dataset are passed over."""
        steps = _optional_count("steps", steps)
        data = _inputs.as_batches(self, x, None, None, batch_size, steps)
        step = self._step("predict", data.element_spec)
        native = _core.model_from_functions(None, None, step.function, None, None, [], self._draw("predict", step))
        observer = Observer(self, _listed(callbacks), "stop_predicting", _params(data, steps, 1, verbose), step.outputs)
        with observer as audience:
            count = len(nest.flatten(step.outputs))
            outputs = _core.predict(native, data._handle, audience, steps, self.steps_per_execution, count)
        return nest.pack_sequence_as(step.outputs, [np.array(output) for output in outputs])

    # Single batches

    def _run_batch(self, phase: Phase, batch: Any, class_weight: Mapping[int, float] | None = None) -> Any:
        step = self._step(phase, _inputs.map_present(TensorSpec.from_tensor, batch), class_weight)
        tensors, draw = _inputs.tensors_of(batch), self._draw(phase, step)
        if phase == "predict":
            outputs = _core.function_run(step.function, tensors, draw)
            return nest.pack_sequence_as(step.outputs, [np.array(output) for output in outputs])
        objective = self._objective()
        with self._training():
            _core.function_run(objective.reset.function, [])
            _core.function_run(step.function, tensors, draw)
            return dict(zip(objective.logs, map(float, _core.function_run(objective.read.function, [])), strict=True))

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Mapping[int, float] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """Takes one step, and returns what `evaluate` would have for this batch before it."""
        return _report(self._run_batch("train", _inputs.pack(x, y, sample_weight), class_weight), return_dict)

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False) -> Any:
        """`evaluate`, for one batch."""
        return _report(self._run_batch("test", _inputs.pack(x, y, sample_weight)), return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        """`predict`, for one batch."""
        return self._run_batch("predict", _inputs.pack(x, None, None))


def _report(logs: dict[str, float], return_dict: bool) -> Any:
    if return_dict:
        return dict(sorted(logs.items()))
    return logs["loss"] if len(logs) == 1 else list(logs.values())
