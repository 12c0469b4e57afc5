"""Changes to one table that land together."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from bergy import _native
from bergy._dask import write_partitions
from bergy._gaps import with_gaps
from bergy._inputs import to_stream
from bergy._optional import is_instance
from bergy._values import Plain, builtin, name_list, plain, text_properties
from bergy.exceptions import InvalidInputError
from bergy.expressions import ALWAYS_TRUE, Filter, to_native
from bergy.io import FileIO
from bergy.schema import Schema
from bergy.table._version import Reopen, TableVersion
from bergy.table.appending import UpdateSnapshot
from bergy.table.metadata import TableMetadata
from bergy.table.refs import MAIN_BRANCH
from bergy.table.scan import DataScan
from bergy.table.update import ManageSnapshots, UpdateSchema, UpdateSortOrder, UpdateSpec, UpdateStatistics

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from bergy._native import Table as NativeTable
    from bergy._native import Transaction as NativeTransaction
    from bergy.table import Table

__all__ = ["RowChanges", "Transaction", "WriteResult"]

Properties = Mapping[str, object] | None
Step = Callable[["Transaction"], tuple[int, int, int, bool] | tuple[int, int, int, bool, int, int]]
Repeatable = Callable[["Transaction"], bool]


@dataclass(frozen=True)
class WriteResult:
    """What a write did. `already_applied` says that its idempotency key was found, so it did nothing.

    An upsert also counts the rows that equal the stored ones, and those older than what the table has had.
    """

    rows_inserted: int = 0
    rows_updated: int = 0
    rows_deleted: int = 0
    already_applied: bool = False
    rows_unchanged: int = 0
    rows_outdated: int = 0


class MoreOptions(TypedDict, total=False):
    idempotency_key: str
    memory_limit: int


@dataclass(frozen=True)
class _WriteOptions:
    branch: str | None
    snapshot_properties: dict[str, str]
    idempotency_key: str | None = None
    memory_limit: int | None = None


def _options(branch: str | None, snapshot_properties: Properties, more: MoreOptions) -> _WriteOptions:
    if branch == "":
        raise InvalidInputError("a write needs a branch, or None for a snapshot that is on no branch")
    key, limit = more.get("idempotency_key"), more.get("memory_limit")
    if key is not None and not (isinstance(key, str) and key):
        raise InvalidInputError(f"an idempotency_key is text that is not empty, and {key!r} is not")
    if limit is not None and not (isinstance(builtin(limit), int) and limit > 0):
        raise InvalidInputError(f"a memory_limit is a number of bytes above 0, and {limit!r} is not")
    return _WriteOptions(branch, text_properties(snapshot_properties), **more)


@dataclass(frozen=True)
class _UpsertOptions:
    keys: list[str]
    operation_column: str
    ordering_column: str
    equality_deletes: bool
    missing_columns: str | None
    skip_unchanged: bool
    remember_ms: int | None


def _upsert_options(
    keys: Iterable[str] | None,
    operation_column: str,
    ordering_column: str,
    equality_deletes: bool,
    missing_columns: str | None,
    skip_unchanged: bool,
    remember: timedelta | Literal[0] | None,
) -> _UpsertOptions:
    if missing_columns not in (None, "keep", "null"):
        raise InvalidInputError(f"missing_columns is 'keep' or 'null', and not {missing_columns!r}")
    if isinstance(remember, int) and remember == 0:  # As the library's errors advise it.
        remember = timedelta(0)
    if remember is not None and not (isinstance(remember, timedelta) and remember >= timedelta(0)):
        raise InvalidInputError(f"remember is a timedelta that is not negative, and {remember!r} is not")
    return _UpsertOptions(
        name_list(keys or ()),
        operation_column or "",
        ordering_column or "",
        bool(equality_deletes),
        missing_columns,
        bool(skip_unchanged),
        None if remember is None else remember // timedelta(milliseconds=1),
    )


def _constant(value: Any, column: str, schema: Schema) -> Plain:
    """The library would take an int for a count of days or ticks, and 16 letters for the bytes of a UUID."""
    constant = plain(value)
    names = [name for name in schema.column_names if name.lower() == column.lower()]
    kind = str(schema.find_type(column if column in names else names[0])) if names else ""
    is_count = isinstance(constant, int) and kind.startswith(("date", "time"))
    if is_count or (kind == "uuid" and isinstance(constant, str) and len(constant.encode()) == 16):
        raise InvalidInputError(f"the value {value!r} does not fit column '{column}' of type {kind}")
    return constant


def _can_repeat(stream: _native.Stream) -> Repeatable:
    """Rows that may have been made from a scan of the table are as outdated as that scan."""
    return lambda lost: not stream.is_used_up() and not lost._native.follows_reads()


class RowChanges:
    """The writes that a Table commits at once, and a Transaction stages. One that raises has changed nothing.

    Rows are a table or a stream of PyArrow, Polars, pandas or DuckDB, a scan or a query's result, a list of dicts
    or a dict of lists. Columns are matched by name, and a value must fit its column exactly.

    Each write also takes `idempotency_key`, with which a job that is run twice commits once, and `memory_limit`,
    the bytes of rows that it may hold before it spills to disk. With `branch=None`, the snapshot is on no branch
    until it is cherry-picked. Letter case counts only to break a tie, unless `case_sensitive` is True.
    """

    def append(
        self,
        df: Any,
        snapshot_properties: Properties = None,
        branch: str | None = MAIN_BRANCH,
        **more: Unpack[MoreOptions],
    ) -> WriteResult:
        """Adds the rows. Those of a Dask frame are written by its workers, here and in the overwrites."""
        return self._add("append", df, ALWAYS_TRUE, _options(branch, snapshot_properties, more))

    def overwrite(
        self,
        df: Any,
        overwrite_filter: Filter = ALWAYS_TRUE,
        snapshot_properties: Properties = None,
        case_sensitive: bool | None = None,
        branch: str | None = MAIN_BRANCH,
        **more: Unpack[MoreOptions],
    ) -> WriteResult:
        """Replaces the rows that match the filter; by default, all.

        The new rows must match it too, or a second run would double them. As in PyIceberg, they may instead all lie
        outside it, if it matches some stored row.
        """
        self._check_spelling(case_sensitive, overwrite_filter)
        return self._add("overwrite", df, overwrite_filter, _options(branch, snapshot_properties, more))

    def dynamic_partition_overwrite(
        self,
        df: Any,
        snapshot_properties: Properties = None,
        branch: str | None = MAIN_BRANCH,
        **more: Unpack[MoreOptions],
    ) -> WriteResult:
        """Replaces the partitions that the new rows fall in."""
        if self._version().metadata.spec().is_unpartitioned():
            raise InvalidInputError("the table has no partitions; overwrite() replaces all its rows")
        return self._add("dynamic", df, ALWAYS_TRUE, _options(branch, snapshot_properties, more))

    def delete(
        self,
        delete_filter: Filter = ALWAYS_TRUE,
        snapshot_properties: Properties = None,
        case_sensitive: bool | None = None,
        branch: str | None = MAIN_BRANCH,
        **more: Unpack[MoreOptions],
    ) -> WriteResult:
        """Removes the matching rows, in the table's `write.delete.mode`."""
        self._check_spelling(case_sensitive, delete_filter)
        options = _options(branch, snapshot_properties, more)
        return self._write(lambda staged: staged._native.delete(to_native(delete_filter), options))

    def update(
        self,
        values: Mapping[str, Any],
        update_filter: Filter = ALWAYS_TRUE,
        snapshot_properties: Properties = None,
        branch: str | None = MAIN_BRANCH,
        **more: Unpack[MoreOptions],
    ) -> WriteResult:
        """Sets columns of the matching rows to constants, in the table's `write.update.mode`."""
        options = _options(branch, snapshot_properties, more)
        schema = self._schema()
        constants = {column: _constant(value, column, schema) for column, value in values.items()}
        return self._write(lambda staged: staged._native.update(to_native(update_filter), constants, options))

    def upsert(
        self,
        df: Any,
        join_cols: Iterable[str] | None = None,
        when_matched_update_all: bool = True,
        when_not_matched_insert_all: bool = True,
        case_sensitive: bool | None = None,
        branch: str | None = MAIN_BRANCH,
        snapshot_properties: Properties = None,
        *,
        operation_column: str = "",
        ordering_column: str = "",
        equality_deletes: bool = False,
        skip_unchanged: bool = True,
        missing_columns: Literal["keep", "null"] | None = None,
        remember: timedelta | Literal[0] | None = None,
        **more: Unpack[MoreOptions],
    ) -> WriteResult:
        """Stores each row in place of the one with its key, or as a new row, in the table's `write.merge.mode`.

        The key is `join_cols`, or else the table's identifier fields. Of rows with one key, the last wins, or the
        one with the greatest `ordering_column`. A row whose `operation_column` is `d` or `delete` removes its key.
        With both, the table remembers that for `remember`, by default 7 days, and ignores older rows of the key.

        `missing_columns` says whether a column that a row lacks keeps its value or becomes NULL; without it, the
        upsert is refused if that matters. With `skip_unchanged`, a row that equals the stored one is left alone.
        """
        options = _options(branch, snapshot_properties, more)
        upsert = _upsert_options(
            join_cols,
            operation_column,
            ordering_column,
            equality_deletes,
            missing_columns,
            skip_unchanged,
            remember,
        )
        self._check_spelling(case_sensitive, names=upsert.keys)
        clauses = when_matched_update_all, when_not_matched_insert_all
        stream = to_stream(with_gaps(df, self._schema), self._schema)
        return self._write(
            lambda staged: staged._native.upsert(stream, upsert, *clauses, options), _can_repeat(stream)
        )

    def add_files(
        self,
        file_paths: Iterable[str | os.PathLike[str]],
        snapshot_properties: Properties = None,
        check_duplicate_files: bool = True,
        branch: str | None = MAIN_BRANCH,
    ) -> None:
        """Makes Parquet, ORC or Avro files part of the table, where they are.

        In a partitioned table, each file's rows must all be in one partition.
        """
        paths = [file_paths] if isinstance(file_paths, str) else [os.fspath(path) for path in file_paths]
        options = _options(branch, snapshot_properties, {})
        self._stage(lambda staged: staged._native.add_files(paths, check_duplicate_files, options))

    def update_schema(
        self, allow_incompatible_changes: bool = False, case_sensitive: bool = True
    ) -> UpdateSchema:
        """Changes the columns, without rewriting a file. A change that a stored row would break is always refused."""
        return UpdateSchema(self, allow_incompatible_changes)

    def update_spec(self, case_sensitive: bool = True) -> UpdateSpec:
        """Changes how new files are partitioned."""
        return UpdateSpec(self)

    def update_sort_order(self, case_sensitive: bool = True) -> UpdateSortOrder:
        """Replaces the order in which writes sort their rows."""
        return UpdateSortOrder(self)

    def manage_snapshots(self) -> ManageSnapshots:
        """Changes branches and tags, and which snapshot is current."""
        return ManageSnapshots(self)

    def update_statistics(self) -> UpdateStatistics:
        """Lists files of statistics that others wrote. `maintenance.compute_table_stats` writes one."""
        return UpdateStatistics(self)

    def _check_spelling(
        self, case_sensitive: bool | None, row_filter: Filter = ALWAYS_TRUE, names: Iterable[str] = ()
    ) -> None:
        if case_sensitive:
            self._schema()._require_spelling([*names, *_native.columns_named_by(to_native(row_filter))])

    def _stage(self, step: Callable[[Transaction], Any]) -> Any:
        raise NotImplementedError

    def _trial(self) -> Transaction:
        """One in which a builder tries its steps, without staging them."""
        raise NotImplementedError

    def _version(self) -> TableVersion:
        raise NotImplementedError

    def _schema(self) -> Schema:
        return self._version().metadata.schema()

    def _write(self, step: Step, can_repeat: Repeatable = lambda _: True) -> WriteResult:
        """`can_repeat` says whether the step's input still holds after a run that lost."""
        raise NotImplementedError

    def _add(self, mode: str, rows: Any, replaced: Filter, options: _WriteOptions) -> WriteResult:
        condition = to_native(replaced)
        if not is_instance(rows, "dask.dataframe", "DataFrame"):
            stream = to_stream(rows, self._schema)
            return self._write(
                lambda staged: staged._native.add_stream(mode, condition, stream, options),
                _can_repeat(stream),
            )

        def on_workers(staged: Transaction) -> tuple[int, int, int, bool]:
            staged.scan(replaced).projection()  # For its error, before any file is written.
            is_done = staged._native.already_applied(options)
            lists = [] if is_done else write_partitions(rows, staged._version(), options)
            return staged._native.add_written(mode, condition, lists, options)

        return self._write(on_workers, lambda _: False)


class Transaction(RowChanges):
    """Changes that no reader sees until they land, with one swap of the table's pointer.

    Each step sees the steps before it. As a context manager it commits at the end, or after an exception removes
    its files.
    """

    def __init__(
        self, native: NativeTransaction, reopen: Reopen, on_commit: Callable[[NativeTable], Table]
    ) -> None:
        self._begun = native
        self._committed: NativeTable | None = None
        self._reopen = reopen
        self._on_commit = on_commit
        self._is_over = False

    @property
    def _native(self) -> NativeTransaction:
        """After a commit, the next step begins another transaction, as in PyIceberg."""
        if self._committed is not None:
            self._begun, self._committed, self._is_over = self._committed.transaction(), None, False
        return self._begun

    @property
    def table_metadata(self) -> TableMetadata:
        """With the changes staged so far."""
        return self._version().metadata

    def scan(self, row_filter: Filter = ALWAYS_TRUE, selected_fields: Iterable[str] = ("*",)) -> DataScan:
        """Reads the table with the changes staged so far."""
        return DataScan(self._version(), row_filter, tuple(name_list(selected_fields)))

    @property
    def io(self) -> FileIO:
        """The table's storage."""
        return FileIO(self._native.version, {})

    @property
    def _table(self) -> Transaction:
        """PyIceberg's scripts reach the storage as `transaction._table.io`."""
        return self

    def update_snapshot(
        self, snapshot_properties: Properties = None, branch: str | None = MAIN_BRANCH
    ) -> UpdateSnapshot:
        """Appends files that `bergy.io.pyarrow.dataframe_to_data_files` wrote."""
        return UpdateSnapshot(self, _options(branch, snapshot_properties, {}))

    def set_properties(self, properties: Properties = None, **more: object) -> Transaction:
        self._native.set_properties(text_properties({**(properties or {}), **more}))
        return self

    def remove_properties(self, *removals: str) -> Transaction:
        self._native.remove_properties(list(removals))
        return self

    def upgrade_table_version(self, format_version: int) -> Transaction:
        return self.set_properties({"format-version": format_version})

    def commit_transaction(self) -> Table:
        """Publishes the changes, retrying when another writer got there first, and gives the table as committed.

        Raises ConflictError if that writer invalidated them. After a failure the transaction is over. After a
        success it takes further changes, for another commit.
        """
        staged = self._native
        self._is_over = True
        self._committed = staged.commit()
        return self._on_commit(self._committed)

    def rollback(self) -> None:
        """Drops the staged changes and their files."""
        self._native.rollback()
        self._is_over = True

    def __enter__(self) -> Transaction:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if error is not None:
            self.rollback()
        elif not self._is_over:
            self.commit_transaction()

    def _version(self) -> TableVersion:
        return TableVersion(self._native.version(), self._reopen)

    def _stage(self, step: Callable[[Transaction], Any]) -> Any:
        return step(self)

    def _trial(self) -> Transaction:
        return self

    def _write(self, step: Step, can_repeat: Repeatable = lambda _: True) -> WriteResult:
        return WriteResult(*step(self))
