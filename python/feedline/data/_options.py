"""Options of a pipeline. None changes its elements."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any


@dataclasses.dataclass(slots=True)
class ThreadingOptions:
    """`private_threadpool_size` caps the threads of one pipeline. 0 means all."""

    private_threadpool_size: int | None = None
    max_intra_op_parallelism: int | None = None


@dataclasses.dataclass(slots=True)
class AutotuneOptions:
    """`ram_budget` is the number of bytes at which read-ahead stops."""

    enabled: bool | None = None
    cpu_budget: int | None = None
    ram_budget: int | None = None


@dataclasses.dataclass(slots=True)
class Options:
    """For `Dataset.with_options`. A field that is None keeps its earlier value. Those not described are only hints."""

    deterministic: bool | None = None
    threading: ThreadingOptions = dataclasses.field(default_factory=ThreadingOptions)
    autotune: AutotuneOptions = dataclasses.field(default_factory=AutotuneOptions)

    @property
    def experimental_deterministic(self) -> bool | None:
        return self.deterministic

    @experimental_deterministic.setter
    def experimental_deterministic(self, value: bool | None) -> None:
        self.deterministic = value

    def merge(self, options: Options) -> Options:
        """A copy of these, with whatever `options` sets."""
        merged = copy.deepcopy(self)
        _override(merged, options)
        return merged


def _override(target: Any, source: Any) -> None:
    for field in dataclasses.fields(source):
        value = getattr(source, field.name)
        if dataclasses.is_dataclass(value):
            _override(getattr(target, field.name), value)
        elif value is not None:
            setattr(target, field.name, value)
