"""A table."""

from __future__ import annotations

import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from bergy import _native
from bergy._display import count_of, facts_html
from bergy._values import Moment, milliseconds, name_list, text_properties
from bergy.exceptions import ConflictError, Error, UnsupportedError
from bergy.expressions import ALWAYS_TRUE, Filter
from bergy.io import FileIO
from bergy.partitioning import PartitionSpec
from bergy.rows import Result
from bergy.schema import Schema
from bergy.table._version import Reopen, TableVersion
from bergy.table.inspect import InspectTable
from bergy.table.locations import LocationProvider
from bergy.table.maintenance import MaintenanceTable
from bergy.table.metadata import TableMetadata
from bergy.table.name_mapping import NameMapping
from bergy.table.properties import TableProperties
from bergy.table.refs import SnapshotRef
from bergy.table.scan import DataScan, FileScanTask
from bergy.table.snapshots import Snapshot, SnapshotLogEntry
from bergy.table.sorting import SortOrder
from bergy.table.transaction import Repeatable, RowChanges, Step, Transaction, WriteResult

if TYPE_CHECKING:
    import dask.dataframe as dd
    import polars as pl

    from bergy.catalog import Catalog

__all__ = [
    "DataScan",
    "FileScanTask",
    "StaticTable",
    "Table",
    "TableProperties",
    "Transaction",
    "UpsertResult",
    "WriteResult",
]

UpsertResult = WriteResult


class Table(RowChanges):
    """A table at one version. It moves on when it is changed through this object, and on `refresh`.

    A catalog gives one. Any number of threads may use it. Two are equal if their names and their metadata are.
    """

    def __init__(
        self, native: _native.Table, identifier: tuple[str, ...], catalog: Catalog | None, reopen: Reopen
    ) -> None:
        self._native = native
        self._identifier = identifier
        self._catalog = catalog
        self._seen = TableVersion(native.version(), reopen)
        self._storage_properties = catalog.properties if catalog else {}

    def name(self) -> tuple[str, ...]:
        """The levels of the namespace, and then the table's own name."""
        return self._identifier

    @property
    def catalog(self) -> Catalog:
        if self._catalog is None:
            raise UnsupportedError(f"{self.location()} was opened without a catalog")
        return self._catalog

    @property
    def metadata(self) -> TableMetadata:
        return self._version().metadata

    @property
    def metadata_location(self) -> str:
        return self._version().native.metadata_location

    @property
    def format_version(self) -> int:
        return self.metadata.format_version

    @property
    def properties(self) -> dict[str, str]:
        """A copy; a transaction changes them."""
        return self.metadata.properties

    @property
    def last_sequence_number(self) -> int:
        return self.metadata.last_sequence_number

    def location(self) -> str:
        return self.metadata.location

    @property
    def io(self) -> FileIO:
        """The table's storage."""
        return FileIO(self._native.version, self._storage_properties)

    def location_provider(self) -> LocationProvider:
        return LocationProvider(self.location(), self.properties)

    def last_partition_id(self) -> int:
        return self.metadata.last_partition_id

    def name_mapping(self) -> NameMapping | None:
        return self.metadata.name_mapping()

    def schema(self) -> Schema:
        return self.metadata.schema()

    def schemas(self) -> dict[int, Schema]:
        return {schema.schema_id: schema for schema in self.metadata.schemas}

    def spec(self) -> PartitionSpec:
        return self.metadata.spec()

    def specs(self) -> dict[int, PartitionSpec]:
        return self.metadata.specs()

    def sort_order(self) -> SortOrder:
        return self.metadata.sort_order()

    def sort_orders(self) -> dict[int, SortOrder]:
        return {order.order_id: order for order in self.metadata.sort_orders}

    def current_snapshot(self) -> Snapshot | None:
        """None if no rows were ever written."""
        return self.metadata.current_snapshot()

    def snapshots(self) -> list[Snapshot]:
        """Oldest first."""
        return list(self.metadata.snapshots)

    def snapshot_by_id(self, snapshot_id: int) -> Snapshot | None:
        return self.metadata.snapshot_by_id(snapshot_id)

    def snapshot_by_name(self, name: str) -> Snapshot | None:
        """That of a branch or a tag."""
        return self.metadata.snapshot_by_name(name)

    def snapshot_as_of_timestamp(self, timestamp_ms: int, inclusive: bool = True) -> Snapshot | None:
        """The one that was current then."""
        metadata = self.metadata
        earlier = [entry for entry in metadata.snapshot_log if entry.timestamp_ms < timestamp_ms + inclusive]
        return metadata.snapshot_by_id(earlier[-1].snapshot_id) if earlier else None

    def history(self) -> list[SnapshotLogEntry]:
        return list(self.metadata.snapshot_log)

    def refs(self) -> dict[str, SnapshotRef]:
        """The branches and tags."""
        return dict(self.metadata.refs)

    @property
    def inspect(self) -> InspectTable:
        """The metadata tables: `table.inspect.snapshots()`."""
        return InspectTable(self._version().native)

    @property
    def maintenance(self) -> MaintenanceTable:
        """Compaction and clean-up: `table.maintenance.rewrite_data_files()`."""
        return MaintenanceTable(self._native, self._seen.reopen)

    def refresh(self) -> Table:
        """Moves to the newest version. Raises NotFoundError if the name is gone, or is now another table's."""
        self._native.refresh()
        return self

    def scan(
        self,
        row_filter: Filter = ALWAYS_TRUE,
        selected_fields: Iterable[str] = ("*",),
        case_sensitive: bool | None = None,
        snapshot_id: int | None = None,
        *,
        limit: int | None = None,
        ref: str | None = None,
        as_of: Moment | None = None,
    ) -> DataScan:
        """Describes a read of the current snapshot, or of the one that `snapshot_id`, `ref` or `as_of` names.

        `selected_fields` may name members of structs, and `_file`, `_pos` or `_row_id`. `as_of` is a datetime or
        ISO 8601 text, in UTC unless it has a zone, or milliseconds since 1970.
        """
        fields = tuple(name_list(selected_fields))
        as_of_ms = None if as_of is None else milliseconds(as_of)
        return DataScan(
            self._version(), row_filter, fields, snapshot_id, as_of_ms, ref, None, limit, case_sensitive
        )

    def incremental_append_scan(
        self,
        *,
        from_snapshot_id_exclusive: int,
        to_snapshot_id_inclusive: int | None = None,
        row_filter: Filter = ALWAYS_TRUE,
        selected_fields: Iterable[str] = ("*",),
        case_sensitive: bool | None = None,
        limit: int | None = None,
    ) -> DataScan:
        """Only the rows that appends added between the two snapshots; by default, up to the current one."""
        scan = self.scan(row_filter, selected_fields, case_sensitive, to_snapshot_id_inclusive, limit=limit)
        return dataclasses.replace(scan, from_snapshot_id_exclusive=from_snapshot_id_exclusive)

    def changelog(
        self, from_snapshot_id_exclusive: int | None = None, to_snapshot_id_inclusive: int | None = None
    ) -> Result:
        """The rows that came and went, with `_change_type`, `_change_ordinal` and `_commit_snapshot_id`."""
        return Result(self._version().native.changelog(from_snapshot_id_exclusive, to_snapshot_id_inclusive))

    def to_polars(self) -> pl.LazyFrame:
        """A lazy frame, whose columns, filters and limit are pushed down when it is collected."""
        return self.scan().to_polars_lazy()

    def to_dask(
        self, row_filter: Filter = ALWAYS_TRUE, selected_fields: Iterable[str] = ("*",)
    ) -> dd.DataFrame:
        """As `DataScan.to_dask`."""
        return self.scan(row_filter, selected_fields).to_dask()

    def transaction(self) -> Transaction:
        """Begins at this version."""
        return Transaction(self._native.transaction(), self._seen.reopen, lambda _: self)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__(requested_schema)

    def __arrow_c_schema__(self) -> object:
        return self.scan().__arrow_c_schema__()

    @property
    def _inner(self) -> object:
        """DataFusion's `register_table` looks here. Its other way in is for readers written in Rust."""
        if "datafusion" not in sys.modules:
            raise AttributeError("_inner")
        from bergy._datafusion import datafusion_table

        return datafusion_table(self.scan())._inner

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and (self.name(), self.metadata) == (other.name(), other.metadata)

    def __hash__(self) -> int:
        return hash(self._identifier)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads the table as it is then."""
        return self.catalog.load_table, (self._identifier,)

    def __repr__(self) -> str:
        columns = ",\n".join(f"  {field}" for field in self.schema().fields)
        return (
            f"{self._identifier[-1]}(\n{columns}\n),\n"
            f"partition by: [{', '.join(field.name for field in self.spec().fields)}],\n"
            f"sort order: [{', '.join(map(str, self.sort_order().fields))}],\n"
            f"snapshot: {self.current_snapshot() or 'null'}"
        )

    def _repr_html_(self) -> str:
        snapshot = self.current_snapshot()
        said = snapshot.summary.additional_properties if snapshot and snapshot.summary else {}
        totals = {
            "total-records": "stored row",
            "total-data-files": "data file",
            "total-delete-files": "delete file",
        }
        facts = {
            "comment": self.properties.get("comment"),
            "location": self.location(),
            "format version": self.format_version,
            "partitioned by": ", ".join(field.name for field in self.spec().fields),
            "snapshot": snapshot and snapshot.snapshot_id,
            "size": ", ".join(
                count_of(int(said[key]), noun) for key, noun in totals.items() if said.get(key, "").isdigit()
            ),
        }
        try:
            rows = self.scan()._repr_html_()
        except Error as error:
            rows, facts["cannot show rows"] = "", str(error)
        return facts_html(".".join(self._identifier), facts) + rows

    def _version(self) -> TableVersion:
        seen, current = self._seen, self._native.version()
        if not current.is_same(seen.native):
            seen = self._seen = TableVersion(current, seen.reopen)
        return seen

    def _write(self, step: Step, can_repeat: Repeatable = lambda _: True) -> WriteResult:
        """A conflict moves the table to the other writer's version, where the step may be run again."""
        reruns = _native.Reruns()
        while True:
            transaction = self.transaction()
            transaction._native.stand_alone()
            try:
                with transaction:
                    return WriteResult(*step(transaction))
            except ConflictError:
                if not (transaction._native.may_run_again() and can_repeat(transaction) and reruns.wait()):
                    raise

    def _stage(self, step: Callable[[Transaction], Any]) -> Any:
        with self.transaction() as transaction:
            return step(transaction)

    def _trial(self) -> Transaction:
        return self.transaction()


class StaticTable(Table):
    """A table that is read without a catalog, and cannot be changed."""

    @classmethod
    def from_metadata(
        cls,
        metadata_location: str | os.PathLike[str],
        properties: Mapping[str, object] | None = None,
        *,
        allow_moved_paths: bool = False,
    ) -> StaticTable:
        """From a metadata file or the table's folder. `properties` are for storage, such as `s3.endpoint`.

        `allow_moved_paths` reads a table that was copied away from its recorded location.
        """
        settings = text_properties(properties)
        native = _native.Table.open(os.fspath(metadata_location), allow_moved_paths, settings)
        reopen = functools.partial(
            _reopen_static, native.version().metadata_location, allow_moved_paths, settings
        )
        table = cls(native, ("static-table", os.fspath(metadata_location)), None, reopen)
        table._storage_properties = settings
        return table


def _reopen_static(
    location: str, allow_moved_paths: bool, properties: dict[str, str], _metadata: str
) -> _native.Version:
    return _native.Table.open(location, allow_moved_paths, properties).version()
