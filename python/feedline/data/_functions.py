"""Tracing the Python function of a stage."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from .. import _core
from .._tensor import Tensor
from .._tracing import Trace, current_trace, recording_into
from . import _structure


@dataclasses.dataclass(frozen=True)
class StageFunction:
    """Pass it to `create` as an argument of the stage."""

    handle: _core.Handle
    result_spec: Any
    captured: list[Tensor]  # Values of the enclosing function, for its last inputs.
    draws: bool
    python_calls: list[object]


def trace_function(function: Callable[..., Any], *argument_specs: Any, native: bool | None = None) -> StageFunction:
    """Traces a function that takes one argument for each spec. A list that it returns is taken for a tuple."""
    if not callable(function):
        raise TypeError(f"a function is needed here, not {function!r:.100}")
    trace = Trace(current_trace())
    with recording_into(trace):
        inputs = [trace.input(spec) for spec in _structure.component_specs(argument_specs)]
        result = function(*_structure.join(argument_specs, inputs))
        spec, components = _structure.split(tuple(result) if isinstance(result, list) else result)
    return StageFunction(trace.finish(components), spec, trace.captured, trace.draws, trace.python_calls)


def trace_on_elements(function: Callable[..., Any], element_spec: Any, native: bool | None = None) -> StageFunction:
    """Traces a function of an element, which is unpacked if it is a plain tuple."""
    return trace_function(function, *(element_spec if type(element_spec) is tuple else [element_spec]), native=native)
