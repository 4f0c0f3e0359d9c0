"""The methods of Dataset that carry a state from element to element."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _structure
from ._base import DatasetBase, create
from ._functions import StageFunction, trace_function, trace_on_elements

if TYPE_CHECKING:
    from ._dataset import Dataset


def trace_until_settled(
    function: Callable[[Any, Any], Any],
    state_spec: Any,
    element_spec: Any,
    native: bool | None,
    new_state: Callable[[Any], Any] = lambda result: result,
) -> tuple[StageFunction, Any]:
    """Traces a function of a state and an element again and again, forgetting whichever of the state's sizes it changes.

    Gives the last trace, and the spec that holds for every state.
    """
    while True:
        traced = trace_function(function, state_spec, element_spec, native=native)
        given = new_state(traced.result_spec)
        try:
            relaxed = _structure.common_spec(state_spec, given)
        except (TypeError, ValueError):
            raise TypeError(
                f"the new state must have the structure and dtypes of the initial one, {state_spec}, but it is {given}"
            ) from None
        if _structure.component_specs(relaxed) == _structure.component_specs(state_spec):
            return traced, state_spec
        state_spec = relaxed


def _first_of_pair(result: Any) -> Any:
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError(f"`scan_func` must return a pair of the new state and an output, not {result!r:.200}")
    return result[0]


class Folding(DatasetBase):
    def scan(
        self,
        initial_state: Any,
        scan_func: Callable[[Any, Any], Any],
        name: str | None = None,
        *,
        native: bool | None = None,
    ) -> Dataset:
        """The outputs of `scan_func(state, element)`, which returns `(new_state, output)`.

        The state may be nested and may change its shapes. Each pass starts from `initial_state`.
        """
        state_spec, initial = _structure.split(initial_state)
        traced, _ = trace_until_settled(scan_func, state_spec, self._element_spec, native, _first_of_pair)
        spec = traced.result_spec[1]
        structure = _structure.native_spec(spec)
        return create(
            "scan", spec, state_spec, input=self, initial_state=initial or None, function=traced, structure=structure
        )

    def take_while(
        self, predicate: Callable[..., Any], name: str | None = None, *, native: bool | None = None
    ) -> Dataset:
        """The elements before the first for which `predicate` gives a false scalar."""
        return self._then("take_while", predicate=trace_on_elements(predicate, self._element_spec, native))
