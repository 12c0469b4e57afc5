"""A table's states, one for each commit that changed its rows."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bergy.io import FileIO
    from bergy.manifest import ManifestFile

__all__ = ["MetadataLogEntry", "Operation", "Snapshot", "SnapshotLogEntry", "Summary"]


class Operation(enum.Enum):
    """What a snapshot did. `REPLACE` keeps the rows, and changes only their files."""

    APPEND = "append"
    REPLACE = "replace"
    OVERWRITE = "overwrite"
    DELETE = "delete"

    def __repr__(self) -> str:
        return f"Operation.{self.name}"


@dataclass(frozen=True)
class Summary(Mapping[str, "str | Operation | None"]):
    """What the writer said of a snapshot, such as `summary["added-records"]`. A missing key gives None."""

    operation: Operation
    additional_properties: dict[str, str]

    def __getitem__(self, key: str) -> str | Operation | None:
        return self.operation if key == "operation" else self.additional_properties.get(key)

    def get(self, key: str, default: object = None) -> object:  # type: ignore[override]
        return self.operation if key == "operation" else self.additional_properties.get(key, default)

    def __contains__(self, key: object) -> bool:
        return key == "operation" or key in self.additional_properties

    def __iter__(self) -> Iterator[str]:
        return iter(["operation", *self.additional_properties])

    def __len__(self) -> int:
        return 1 + len(self.additional_properties)


@dataclass(frozen=True)
class Snapshot:
    """The state of a table's rows after one commit."""

    snapshot_id: int
    parent_snapshot_id: int | None
    sequence_number: int
    timestamp_ms: int
    manifest_list: str | None
    summary: Summary | None
    schema_id: int | None
    first_row_id: int | None
    added_rows: int | None

    def manifests(self, io: FileIO) -> list[ManifestFile]:
        """`io` is the table's."""
        from bergy.manifest import _manifests_of

        return _manifests_of(self.snapshot_id, io)

    def __str__(self) -> str:
        ids = {"id": self.snapshot_id, "parent_id": self.parent_snapshot_id, "schema_id": self.schema_id}
        text = ", ".join(f"{name}={value}" for name, value in ids.items() if value is not None)
        return f"{self.summary.operation}: {text}" if self.summary else text


@dataclass(frozen=True)
class SnapshotLogEntry:
    """When a snapshot became the current one."""

    snapshot_id: int
    timestamp_ms: int


@dataclass(frozen=True)
class MetadataLogEntry:
    """An earlier metadata file, and when it was written."""

    metadata_file: str
    timestamp_ms: int
