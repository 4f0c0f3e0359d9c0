"""The methods of Dataset that keep elements for later."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._base import DatasetBase

if TYPE_CHECKING:
    from ._dataset import Dataset


class Storing(DatasetBase):
    def cache(self, filename: Any = "", name: str | None = None) -> Dataset:
        """Keeps the first pass that is read to its end in memory, and serves later passes from there."""
        if filename not in ("", b"", None):
            raise NotImplementedError("a cache in a file is not supported; call cache() to keep the elements in memory")
        return self._then("cache")
