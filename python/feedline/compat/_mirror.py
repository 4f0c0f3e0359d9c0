"""Modules that offer whatever another one has at the time of asking, beside names of their own."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

from .._namespaces import ABSENT, complete, public_names, submodules

Adapter = Callable[[str, Any], Any]

_NOT_MIRRORED = {"compat", "contrib"}


def mirror(module_name: str, source: str, adapt: Adapter | None = None, more: Iterable[str] = ()) -> None:
    """Makes a module follow `source`, with a mirror of each module in that. Nothing is loaded before it is used.

    `adapt` is given the path and the function that was found, and may replace it.
    `more` are names that `source` may have without listing them.
    """
    module = sys.modules[module_name]
    declared = vars(module).pop("__all__", [])

    def names() -> list[str]:
        return sorted({*declared, *submodules(module_name), *public_names(import_module(source))})

    def find(name: str) -> Any:
        if name == "__all__":
            return [*names(), *(each for each in more if hasattr(module, each))]
        if name.startswith("_") and name != "__version__":
            return ABSENT
        found = getattr(import_module(source), name, ABSENT)
        return adapt(f"{source}.{name}".partition(".")[2], found) if adapt and callable(found) else found

    complete(module, find)
    vars(module)["__dir__"] = names
    for name in submodules(source) - submodules(module_name) - _NOT_MIRRORED:
        child = module_from_spec(ModuleSpec(f"{module_name}.{name}", None))
        sys.modules[child.__name__] = vars(module)[name] = child
        mirror(child.__name__, f"{source}.{name}", adapt)
