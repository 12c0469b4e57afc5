"""The manifests of a snapshot, and the files that they list. `table.inspect` has the same as tables."""

from __future__ import annotations

import dataclasses
import enum
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bergy import _native
from bergy.table.scan import DataFile, DataFileContent, FileFormat
from bergy.table.scan import _data_file as _bare_file

if TYPE_CHECKING:
    from bergy.io import FileIO

__all__ = [
    "DataFile",
    "DataFileContent",
    "FileFormat",
    "ManifestContent",
    "ManifestEntry",
    "ManifestEntryStatus",
    "ManifestFile",
    "PartitionFieldSummary",
]

# In the native module's order.
_STATISTICS = (
    "column_sizes",
    "value_counts",
    "null_value_counts",
    "nan_value_counts",
    "lower_bounds",
    "upper_bounds",
)


class ManifestContent(enum.IntEnum):
    DATA = 0
    DELETES = 1


class ManifestEntryStatus(enum.IntEnum):
    EXISTING = 0
    ADDED = 1
    DELETED = 2


@dataclass(frozen=True)
class ManifestEntry:
    """A file, and what the snapshot that wrote the manifest did with it."""

    status: ManifestEntryStatus
    snapshot_id: int
    sequence_number: int
    file_sequence_number: int
    data_file: DataFile


@dataclass(frozen=True)
class PartitionFieldSummary:
    """The range of one partition field in a manifest. The bounds are in the specification's binary form."""

    contains_null: bool
    contains_nan: bool | None
    lower_bound: bytes | None
    upper_bound: bytes | None


@dataclass(frozen=True)
class ManifestFile:
    """`Snapshot.manifests` gives these."""

    _native: _native.Manifest = field(repr=False, compare=False)
    content: ManifestContent
    partitions: list[PartitionFieldSummary] = field(compare=False)
    manifest_path: str
    manifest_length: int
    partition_spec_id: int
    sequence_number: int
    min_sequence_number: int
    added_snapshot_id: int
    added_files_count: int | None
    existing_files_count: int | None
    deleted_files_count: int | None
    added_rows_count: int | None
    existing_rows_count: int | None
    deleted_rows_count: int | None

    def fetch_manifest_entry(self, io: FileIO, discard_deleted: bool = True) -> list[ManifestEntry]:
        """`io` is the table's."""
        return [
            ManifestEntry(
                ManifestEntryStatus(status), snapshot_id, of_data, of_file, _data_file(file, columns)
            )
            for status, snapshot_id, of_data, of_file, (file, columns, _) in _native.entries_of(
                io._version(), self._native
            )
            if not (discard_deleted and status == ManifestEntryStatus.DELETED)
        ]


def _manifests_of(snapshot_id: int, io: FileIO) -> list[ManifestFile]:
    def described(manifest: _native.Manifest) -> ManifestFile:
        content, partitions, *rest = manifest.fields()
        summaries = [PartitionFieldSummary(*each) for each in partitions]
        return ManifestFile(manifest, ManifestContent(content), summaries, *map(_known, rest))

    return list(map(described, _native.manifests_of(io._version(), snapshot_id)))


def _known(value: Any) -> Any:
    """The library has -1 for a count that was not recorded."""
    return None if value == -1 else value


def _data_file(
    file: tuple[Any, ...], columns: list[tuple[Any, ...]], written: tuple[str | None, bytes] | None = None
) -> DataFile:
    statistics: dict[str, Any] = {
        name: {column[0]: column[place] for column in columns if _known(column[place]) is not None}
        for place, name in enumerate(_STATISTICS, start=1)
    }
    return dataclasses.replace(_bare_file(*file), _written=written, **statistics)
