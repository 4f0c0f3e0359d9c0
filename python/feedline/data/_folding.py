"""The methods of Dataset that carry a state from element to element."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import _seeds, nest
from .._tracing import apply_many, current_trace, run_now
from . import _structure
from ._base import DatasetBase, DatasetSpec, create
from ._functions import Samples, StageFunction, samples_after, trace_function, trace_predicate

if TYPE_CHECKING:
    from ._dataset import Dataset


def _relaxed(spec: Any, given: Any) -> Any:
    """What two specs have in common, also within the datasets that they hold."""

    def within(leaf: Any, other: Any) -> Any:
        if not (isinstance(leaf, DatasetSpec) and isinstance(other, DatasetSpec)):
            return leaf
        both = DatasetSpec(_relaxed(leaf.element_spec, other.element_spec))
        both._kept = leaf._kept, other._kept
        return both

    return nest.map_structure(within, _structure.common_spec(spec, given), given)


def trace_until_settled(
    function: Callable[[Any, Any], Any],
    state_spec: Any,
    element_spec: Any,
    native: bool | None,
    new_state: Callable[[Any], Any] = lambda result: result,
    samples: Callable[[], Samples | None] = lambda: None,
) -> tuple[StageFunction, Any]:
    """Traces a function of a state and an element repeatedly, forgetting those of the state's sizes that it changes.

    Gives the last trace, and the spec that holds for every state.
    """
    while True:
        traced = trace_function(function, state_spec, element_spec, native=native, samples=samples())
        given = new_state(traced.result_spec)
        try:
            relaxed = _relaxed(state_spec, given)
        except (TypeError, ValueError):
            raise TypeError(
                f"the new state must have the structure and dtypes of the initial one, {state_spec}, but it is {given}"
            ) from None
        if _structure.leaves(relaxed) == _structure.leaves(state_spec):
            return traced, relaxed
        state_spec, native = relaxed, native if traced.is_native else False  # One warning is enough.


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
        samples = functools.partial(samples_after, _structure.join(state_spec, initial), self)
        traced, _ = trace_until_settled(scan_func, state_spec, self._element_spec, native, _first_of_pair, samples)
        spec = traced.result_spec[1]
        structure = _structure.native_spec(spec)
        return create(
            "scan", spec, state_spec, input=self, initial_state=initial or None, function=traced, structure=structure
        )

    def reduce(
        self,
        initial_state: Any,
        reduce_func: Callable[[Any, Any], Any],
        name: str | None = None,
        *,
        native: bool | None = None,
    ) -> Any:
        """The state after `state = reduce_func(state, element)` for every element, as in `scan`."""
        state_spec, initial = _structure.split(initial_state)
        samples = functools.partial(samples_after, _structure.join(state_spec, initial), self)
        traced, state_spec = trace_until_settled(reduce_func, state_spec, self._element_spec, native, samples=samples)
        inputs, args = [*self._decompose()[1], *initial, *traced.captured], {"function": traced.handle}
        if trace := current_trace():
            trace.draws |= traced.draws
            trace.python_calls.append(traced.python_calls)
            return _structure.join(state_spec, apply_many("reduce_dataset", *inputs, **args))
        first, second = _seeds.next_function_pair() if traced.draws else (0, 0)
        return _structure.join(state_spec, run_now("reduce_dataset", inputs, args, (first, second, 0)))

    def get_single_element(self, name: str | None = None) -> Any:
        """The only element. It is an error if there are more, or none."""
        spec = _structure.native_spec(self._element_spec)
        return _structure.join(self._element_spec, apply_many("get_single_element", *self._decompose()[1], spec=spec))

    def unique(self, name: str | None = None) -> Dataset:
        """Each distinct element once, where it first appears. An element is one tensor of integers or strings."""
        return self._then("unique")

    def take_while(
        self, predicate: Callable[..., Any], name: str | None = None, *, native: bool | None = None
    ) -> Dataset:
        """The elements before the first for which `predicate` gives a false scalar."""
        return self._then("take_while", predicate=trace_predicate(predicate, self._element_spec, native))
