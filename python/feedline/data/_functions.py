"""Tracing the Python function of a stage."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from .. import _core, _seeds
from .._tracing import Trace, recording_into
from . import _structure


@dataclasses.dataclass(frozen=True)
class StageFunction:
    handle: _core.Handle
    result_spec: Any
    drawn_seed: list[int] | None
    python_calls: list[object]


def trace_on_elements(function: Callable[..., Any], element_spec: Any) -> StageFunction:
    if not callable(function):
        raise TypeError(f"a function is needed here, not {function!r:.100}")
    trace = Trace()
    with recording_into(trace):
        element = _structure.join(
            element_spec, [trace.input(spec) for spec in _structure.component_specs(element_spec)]
        )
        result = function(*element) if type(element) is tuple else function(element)
        spec, components = _structure.split(tuple(result) if isinstance(result, list) else result)
    seed = _seeds.next_function_pair() if trace.draws else None
    return StageFunction(trace.finish(components), spec, seed, trace.python_calls)
