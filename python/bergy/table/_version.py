"""A table at one moment, in a form that another process can take."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from bergy import _native
from bergy.table.metadata import TableMetadata

# Gives the version that has this metadata, with a way to its files. It must pickle.
Reopen = Callable[[str], _native.Version]


class TableVersion:
    def __init__(self, native: _native.Version, reopen: Reopen) -> None:
        self.native = native
        self.reopen = reopen

    @functools.cached_property
    def metadata(self) -> TableMetadata:
        return TableMetadata(self.native)

    def for_workers(self, snapshot_id: int | None = None) -> ShippedVersion:
        """Without the history, which may be long, but for this snapshot."""
        return ShippedVersion(self.reopen, self.native.metadata_json(False, snapshot_id))

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.reopen, self.native.metadata_json(True, None))


class ShippedVersion:
    """Opens nothing when it is unpickled, since a scheduler may do that too."""

    def __init__(self, reopen: Reopen, metadata_json: str) -> None:
        self._arguments = reopen, metadata_json

    def open(self) -> TableVersion:
        return _reopened(*self._arguments)


def _reopened(reopen: Reopen, metadata_json: str) -> TableVersion:
    return TableVersion(reopen(metadata_json), reopen)
