"""Reading a table."""

from __future__ import annotations

import dataclasses
import enum
import functools
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bergy import _native
from bergy._dask import dask_frame
from bergy._display import PREVIEW_ROWS, Preview
from bergy.exceptions import InvalidInputError
from bergy.expressions import ALWAYS_TRUE, And, Filter, to_native
from bergy.rows import Rows
from bergy.schema import Schema
from bergy.table.snapshots import Snapshot

if TYPE_CHECKING:
    import dask.dataframe as dd
    import polars as pl

    from bergy.table._version import ShippedVersion, TableVersion

__all__ = ["DataFile", "DataFileContent", "DataScan", "FileFormat", "FileScanTask"]


class DataFileContent(enum.IntEnum):
    DATA = 0
    POSITION_DELETES = 1
    EQUALITY_DELETES = 2


class FileFormat(str, enum.Enum):
    AVRO = "AVRO"
    ORC = "ORC"
    PARQUET = "PARQUET"
    PUFFIN = "PUFFIN"


@dataclass(frozen=True)
class DataFile:
    """A data file, a delete file or a deletion vector. The statistics, by field id, are None in a scan's tasks."""

    content: DataFileContent
    file_path: str
    file_format: FileFormat
    spec_id: int
    partition: tuple[Any, ...]
    record_count: int
    file_size_in_bytes: int
    column_sizes: dict[int, int] | None = field(default=None, repr=False, compare=False)
    value_counts: dict[int, int] | None = field(default=None, repr=False, compare=False)
    null_value_counts: dict[int, int] | None = field(default=None, repr=False, compare=False)
    nan_value_counts: dict[int, int] | None = field(default=None, repr=False, compare=False)
    lower_bounds: dict[int, bytes] | None = field(default=None, repr=False, compare=False)
    upper_bounds: dict[int, bytes] | None = field(default=None, repr=False, compare=False)
    # For a file that is not committed yet: the UUID of its table, and the library's own record of it.
    _written: tuple[str | None, bytes] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class FileScanTask:
    """A data file, and the deletes that apply to it."""

    file: DataFile
    delete_files: frozenset[DataFile]


@dataclass(frozen=True, eq=False)
class DataScan(Rows):
    """A read of one snapshot, which later commits do not change. `Table.scan` makes one.

    It can be read any number of times, and pickled. Its methods that narrow it give a new scan.
    """

    _table: TableVersion = field(repr=False)
    row_filter: Filter = ALWAYS_TRUE
    selected_fields: tuple[str, ...] = ("*",)
    snapshot_id: int | None = None
    as_of_timestamp_ms: int | None = None
    ref: str | None = None
    from_snapshot_id_exclusive: int | None = None
    limit: int | None = None
    case_sensitive: bool | None = None

    def select(self, *field_names: str) -> DataScan:
        """Only these columns, in the table's order."""
        if "*" not in self.selected_fields:
            field_names = tuple(name for name in field_names if name in self.selected_fields)
        return dataclasses.replace(self, selected_fields=field_names)

    def filter(self, expr: Filter) -> DataScan:
        """Only the rows that also match this."""
        both = expr if self.row_filter == ALWAYS_TRUE else And(self.row_filter, expr)
        return dataclasses.replace(self, row_filter=both)

    def with_case_sensitive(self, case_sensitive: bool = True) -> DataScan:
        """Unless it is True, letter case counts only to break a tie."""
        return dataclasses.replace(self, case_sensitive=case_sensitive)

    def use_ref(self, name: str) -> DataScan:
        """Of this branch or tag."""
        return dataclasses.replace(self, ref=name)

    def projection(self) -> Schema:
        """The schema of the rows that it gives."""
        return Schema._from_json(json.loads(self._request().schema_json()))

    def snapshot(self) -> Snapshot | None:
        """None if the table has none yet."""
        return self._table.metadata.snapshot_by_id(self._request().snapshot_id())

    def count(self) -> int:
        """Of all matching rows: as in PyIceberg, the limit does not count. Reads only the files that it must."""
        return dataclasses.replace(self, limit=None)._request().count()

    def plan_files(self) -> list[FileScanTask]:
        """The files that may hold matching rows."""
        return [
            FileScanTask(_data_file(*file), frozenset(_data_file(*each) for each in deletes))
            for file, deletes in self._request().tasks()
        ]

    def to_polars_lazy(self) -> pl.LazyFrame:
        """A lazy frame, whose columns, filters and limit are pushed down when it is collected."""
        from bergy._polars import lazy_frame

        return lazy_frame(self)

    def to_dask(self, partition_bytes: int = 128 << 20) -> dd.DataFrame:
        """A frame whose partitions are runs of files, of about that size, that workers read.

        The scan's filter and columns are pushed down, and so are columns chosen on the frame.
        """
        return dask_frame(self, partition_bytes)

    def __arrow_c_schema__(self) -> object:
        return self._no_rows().__arrow_c_schema__()

    def _repr_html_(self) -> str:
        limit = PREVIEW_ROWS + 1 if self.limit is None else min(self.limit, PREVIEW_ROWS + 1)
        types = [str(column.field_type) for column in self.projection().fields]
        return Preview(dataclasses.replace(self, limit=limit)._stream()).to_html(types)

    def _stream(self) -> _native.Stream:
        return self._request().read()

    def _no_rows(self) -> _native.Stream:
        return _native.Stream.empty(self._request().schema_json())

    def _for_workers(self) -> Callable[[], DataScan]:
        """Gives the scan again in another process, for tasks that are planned already."""
        snapshot = self.snapshot()
        # Without the log, a time finds no snapshot.
        is_by_time = snapshot is not None and self.as_of_timestamp_ms is not None
        return functools.partial(
            _reopen_scan,
            self._table.for_workers(snapshot.snapshot_id if snapshot else None),
            row_filter=self.row_filter,
            selected_fields=self.selected_fields,
            snapshot_id=snapshot.snapshot_id if snapshot and is_by_time else self.snapshot_id,
            ref=self.ref,
        )

    def _request(self) -> _native.Scan:
        names = list(self.selected_fields)
        if not names:
            raise InvalidInputError("a scan needs at least one column")
        if self.case_sensitive:
            whole = dataclasses.replace(self, selected_fields=("*",), case_sensitive=None).projection()
            whole._require_spelling([*names, *_native.columns_named_by(to_native(self.row_filter))])
        if names == ["*"]:
            names = []
        elif len(names) > 1:
            everything = [column.name for column in self._with_fields(["*"]).projection().fields]
            places = {name.lower(): place for place, name in enumerate(everything)}
            names = [each for name in names for each in (everything if name == "*" else [name])]
            # In the table's order, as PyIceberg gives them; metadata columns last.
            names.sort(
                key=lambda name: places.get(name.lower(), places.get(name.lower().split(".")[0], len(places)))
            )
        return self._table.native.scan(
            names,
            to_native(self.row_filter),
            self.snapshot_id,
            self.as_of_timestamp_ms,
            self.ref,
            self.from_snapshot_id_exclusive,
            self.limit,
        )

    def _with_fields(self, names: Iterable[str]) -> DataScan:
        return dataclasses.replace(self, selected_fields=tuple(names))

    def _with_columns(self, columns: Iterable[str]) -> DataScan:
        """Of the columns that it gives, these alone; a struct that was cut down stays so."""
        schema = self.projection()
        names: list[str] = []
        for column in columns:
            members = Schema(schema.find_field(column))
            is_cut = "*" not in self.selected_fields and column not in self.selected_fields
            paths = {name.lower() for name in members.column_names} if is_cut else set()
            names += [name for name in self.selected_fields if name.lower() in paths] or [column]
        return self._with_fields(names)


def _data_file(content: int, path: str, file_format: str, *rest: Any) -> DataFile:
    return DataFile(DataFileContent(content), path, FileFormat(file_format.upper()), *rest)


def _reopen_scan(table: ShippedVersion, **options: Any) -> DataScan:
    return DataScan(table.open(), **options)
