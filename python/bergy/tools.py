"""The program's table tools: check and repair, upkeep, erasure, diff, copies and imports.

Whatever can lose rows or history gives a plan first, and changes nothing until it is applied. The tools take a
table's name, so a `Table` that was loaded before needs a `refresh()` to see what they did.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bergy import _native
from bergy._values import text_properties
from bergy.catalog import Catalog, Location, Name, Properties, _levels, _table_levels
from bergy.expressions import Filter, to_native
from bergy.table import Table
from bergy.types import PrimitiveType

__all__ = [
    "CheckReport",
    "CopiedObject",
    "CopyResult",
    "DiffSide",
    "ErasurePlan",
    "ErasureProof",
    "Finding",
    "ImportResult",
    "Repair",
    "SnapshotDiff",
    "SyncStatus",
    "TableHealth",
    "TableStatus",
    "UpkeepStep",
    "check_static_table",
    "check_table",
    "copy_namespace",
    "copy_table",
    "create_key",
    "diff_snapshots",
    "import_table",
    "maintain_table",
    "measure_health",
    "plan_erasure",
    "plan_registration",
    "plan_repair",
    "relocate_catalog",
    "relocate_table",
    "replace_hive_table",
    "table_status",
    "table_statuses",
]


@dataclass(frozen=True)
class Finding:
    """An error or, if the rows of every branch and tag are right, a warning. `code` is such as `missing-file`."""

    is_error: bool
    code: str
    file: str
    message: str
    snapshots: list[int]


@dataclass(frozen=True)
class CheckReport:
    """Errors come first. `needs_repair` also holds for a damaged history, and for a catalog that is behind."""

    table: str
    findings: list[Finding]
    manifests: int
    files: int
    has_errors: bool
    needs_repair: bool
    newest_whole_snapshot_id: int | None
    _report: _native.CheckReport = field(repr=False, compare=False)


@dataclass(frozen=True)
class Repair:
    """`steps` say what it would do, and which rows that costs. With none, nothing needs repair or no fix is known."""

    steps: list[str]
    _plan: _native.Repair = field(repr=False, compare=False)

    def apply(self) -> None:
        """Deletes no file. Raises ConflictError if the table's history has changed since it was checked."""
        self._plan.apply()


def check_table(catalog: Catalog, identifier: Name, *, deep: bool = False) -> CheckReport:
    """Verifies every snapshot and its files, and changes nothing. `deep` also reads every row."""
    with catalog._finding(identifier):
        return _report_of(_native.check_table(catalog._native, _table_levels(identifier), deep))


def check_static_table(table: Table, *, deep: bool = False) -> CheckReport:
    """The same for a table without a catalog, such as a `StaticTable`, at the version that it has."""
    return _report_of(_native.check_static_table(table._native, deep))


def plan_repair(catalog: Catalog, identifier: Name, report: CheckReport) -> Repair:
    """The smallest fix for what the check found. It can bring the next fault to light, so check again after it."""
    plan = _native.plan_repair(catalog._native, _table_levels(identifier), report._report)
    return Repair(plan.steps(), plan)


def plan_registration(catalog: Catalog, warehouse: Location) -> Repair:
    """Registers the tables in the warehouse that the catalog does not know, as after its database was lost."""
    plan = _native.plan_registration(catalog._native, os.fspath(warehouse))
    return Repair(plan.steps(), plan)


def _report_of(report: _native.CheckReport) -> CheckReport:
    table, findings, manifests, files, has_errors, needs_repair, whole = report.fields()
    found = [Finding(*finding) for finding in findings]
    return CheckReport(table, found, manifests, files, has_errors, needs_repair, whole, report)


@dataclass(frozen=True)
class TableHealth:
    """The files are those of the current snapshot."""

    data_files: int
    data_bytes: int
    delete_files: int
    manifests: int
    snapshots: int


@dataclass(frozen=True)
class UpkeepStep:
    """`before` and `after` count the `subject`, such as `data file`."""

    procedure: str
    subject: str
    before: int
    after: int
    rewritten_bytes: int
    freed_bytes: int
    deleted_files: list[str]


def measure_health(table: Table) -> TableHealth:
    return TableHealth(*_native.measure_health(table._native))


def maintain_table(catalog: Catalog, identifier: Name, *, apply: bool = False) -> list[UpkeepStep]:
    """The compaction, expiry and clean-up that the table is worth. Only with `apply` are they carried out."""
    with catalog._finding(identifier):
        steps = _native.maintain_table(catalog._native, _table_levels(identifier), apply)
    return [UpkeepStep(*step) for step in steps]


@dataclass(frozen=True)
class SyncStatus:
    """`lag_ms` is how old the source's last change was at the sync's last commit."""

    name: str
    commit_ms: int | None
    lag_ms: int | None


@dataclass(frozen=True)
class TableStatus:
    """`health` is `healthy`, `needs-maintenance`, `stale`, `damaged` or `locked`. What is not known is None.

    The last commit is the last to `main` that was no maintenance, and `age_ms` counts from it.
    `held_back` has the reasons why the server does none of its maintenance, or not all.
    """

    identifier: tuple[str, ...]
    health: str
    problems: list[str]
    last_commit_ms: int | None
    last_snapshot_id: int | None
    last_operation: str | None
    records: int | None
    bytes: int | None
    data_files: int | None
    delete_files: int | None
    snapshots: int | None
    age_ms: int | None
    fresh_within_ms: int | None
    syncs: list[SyncStatus]
    is_maintenance_enabled: bool
    held_back: list[str]


def table_status(catalog: Catalog, identifier: Name) -> TableStatus:
    """A table that cannot be read is damaged; only one that does not exist raises."""
    with catalog._finding(identifier):
        return _status_of(_native.table_status(catalog._native, _table_levels(identifier)))


def table_statuses(catalog: Catalog) -> list[TableStatus]:
    """Of every table, in order of name."""
    return [_status_of(line) for line in _native.table_statuses(catalog._native)]


def _status_of(line: str) -> TableStatus:
    status = json.loads(line)
    commit, size = status["last-commit"] or {}, status["size"] or {}
    return TableStatus(
        identifier=(*status["namespace"], status["name"]),
        health=status["health"],
        problems=status["problems"],
        last_commit_ms=commit.get("time-ms"),
        last_snapshot_id=int(commit["snapshot-id"]) if commit else None,
        last_operation=commit.get("operation"),
        records=size.get("records"),
        bytes=size.get("bytes"),
        data_files=size.get("data-files"),
        delete_files=size.get("delete-files"),
        snapshots=size.get("snapshots"),
        age_ms=status["freshness"]["age-ms"],
        fresh_within_ms=status["freshness"]["limit-ms"],
        syncs=[SyncStatus(sync["name"], sync["commit-ms"], sync["lag-ms"]) for sync in status["syncs"]],
        is_maintenance_enabled=status["maintenance-enabled"],
        held_back=status["held-back"],
    )


@dataclass(frozen=True)
class ErasureProof:
    """All the data files that are left were read, and none of their rows matches.

    It `is_complete` unless there are files that it does not cover: `recent_orphans`, which a running writer may be
    about to commit; `foreign_files`, which lie in the table's folder but are not the table's to delete; and
    `dropped_tables`, the metadata files of dropped tables of the same name that can still be undropped.
    """

    deleted_files: int
    read_files: int
    read_rows: int
    recent_orphans: list[str]
    foreign_files: list[str]
    is_complete: bool
    dropped_tables: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ErasurePlan:
    """The counts include deleted rows and old copies.

    If it `drops_history`, each branch and tag keeps its other rows, and all other snapshots go. So do the
    `unconfirmed_versions`: the metadata files of commits that may never have reached the catalog.
    """

    matching_rows: int
    matching_files: int
    drops_history: bool
    unconfirmed_versions: list[str]
    _plan: _native.ErasurePlan = field(repr=False, compare=False)

    def apply(self, *, no_writers: bool = False) -> ErasureProof:
        """Cannot be undone. `no_writers` is your word that no one is writing, so that recent orphans may go too.

        Raises ConflictError if the history that it would drop has changed since. After any error, plan and apply
        again.
        """
        return ErasureProof(*self._plan.apply(no_writers))


def plan_erasure(catalog: Catalog, identifier: Name, where: Filter) -> ErasurePlan:
    """Finds the matching rows in every file of every snapshot, so that they can be removed for good."""
    with catalog._finding(identifier):
        # Text means what it does for `bergy erase`, which refuses a `_` in LIKE that might match too few rows.
        condition = where if isinstance(where, str) else to_native(where)
        plan = _native.plan_erasure(catalog._native, _table_levels(identifier), condition)
    return ErasurePlan(*plan.fields(), plan)


@dataclass(frozen=True)
class DiffSide:
    """Data and delete files, and rows. `rows` has the first of the `row_count`, up to the limit."""

    files: list[str]
    row_count: int
    rows: list[dict[str, Any]]


@dataclass(frozen=True)
class SnapshotDiff:
    """An update is a removed and an added row. One that has only moved to another file is no change."""

    schema_changes: list[str]
    removed: DiffSide
    added: DiffSide


def diff_snapshots(
    table: Table, before: int | str, after: int | str | None = None, *, limit: int | None = 20
) -> SnapshotDiff:
    """Compares two snapshots, each given by its id or as a branch or tag; by default the second is the current one.

    Rows are compared on the columns that both have. With a `limit` of None, all that differ are kept in memory.
    """
    most = sys.maxsize if limit is None else limit
    changes, removed, added = _native.diff_snapshots(table._native, _selector(before), _selector(after), most)
    return SnapshotDiff(changes, DiffSide(*removed), DiffSide(*added))


def _selector(snapshot: int | str | None) -> tuple[int | None, str | None]:
    return (None, snapshot) if isinstance(snapshot, str) else (snapshot, None)


@dataclass(frozen=True)
class CopyResult:
    """What was new in this run."""

    snapshots: int
    files: int
    bytes: int


def copy_table(
    source_catalog: Catalog,
    source: Name,
    target_catalog: Catalog,
    target: Name,
    *,
    location: Location = "",
    prune: bool = False,
) -> CopyResult:
    """Copies a table with its history. Calling it again resumes an interrupted copy, or copies only what is new.

    `prune` is for a copy that `copy_namespace` has made, and means the same as there.
    """
    with source_catalog._finding(source):
        counts = _native.copy_table(
            source_catalog._native,
            _table_levels(source),
            target_catalog._native,
            _table_levels(target),
            os.fspath(location),
            prune,
        )
    return CopyResult(*counts)


@dataclass(frozen=True)
class CopiedObject:
    """What became of a `namespace`, `table` or `view`: `copied`, `up to date`, `pruned`, or `left alone` for a reason."""

    kind: str
    name: str
    outcome: str
    reason: str
    added: CopyResult


def copy_namespace(
    source_catalog: Catalog, source: Name, target_catalog: Catalog, target: Name = (), *, prune: bool = False
) -> list[CopiedObject]:
    """Backs up a namespace, or for `()` the whole catalog, with its tables, views and properties.

    Without a `target` the names stay the same. Calling it again copies only what is new, and exchanging the catalogs
    restores what is missing. A backup loses no table, view or snapshot, unless `prune` lets it follow the source.
    If some objects fail, the others are still done, and the error names them.
    """
    objects = _native.copy_namespace(
        source_catalog._native, _levels(source), target_catalog._native, _levels(target), prune
    )
    return [
        CopiedObject(kind, name, outcome, reason, CopyResult(*added))
        for kind, name, outcome, reason, added in objects
    ]


def relocate_table(catalog: Catalog, identifier: Name) -> bool:
    """Makes a table whose folder was moved or copied name its own files. False if it did already."""
    with catalog._finding(identifier):
        return _native.relocate_table(catalog._native, _table_levels(identifier))


def relocate_catalog(catalog: Catalog) -> int:
    """The same for all of its tables and views. Gives how many tables needed it."""
    return _native.relocate_catalog(catalog._native)


@dataclass(frozen=True)
class ImportResult:
    files: int
    partitions: int


def import_table(
    catalog: Catalog,
    source: Location | tuple[str, ...],
    identifier: Name,
    *,
    properties: Properties = None,
    partition_types: Mapping[str, PrimitiveType | str] | None = None,
    snapshot: bool = False,
    location: Location = "",
) -> ImportResult:
    """Creates a table of a folder in Hive's layout or, given a tuple, of a metastore's table. It copies no data.

    The types of partition keys that are not given are inferred. With `snapshot` the folder is left alone: the table
    borrows its files, and keeps its own in `location`.
    """
    folder, hive_table = (
        (".".join(source), _table_levels(source)) if isinstance(source, tuple) else (os.fspath(source), [])
    )
    types = {key: str(kind) for key, kind in (partition_types or {}).items()}
    settings = text_properties(properties)
    return ImportResult(
        *_native.import_table(
            catalog._native,
            folder,
            hive_table,
            _table_levels(identifier),
            settings,
            types,
            snapshot,
            os.fspath(location),
        )
    )


def replace_hive_table(
    catalog: Catalog,
    identifier: Name,
    *,
    properties: Properties = None,
    backup_name: str = "",
    drop_backup: bool = False,
) -> ImportResult:
    """Puts an Iceberg table in the place of a metastore's table of Hive's, which goes on as `NAME_BACKUP_`."""
    levels, settings = _table_levels(identifier), text_properties(properties)
    return ImportResult(
        *_native.replace_hive_table(catalog._native, levels, settings, backup_name, drop_backup)
    )


def create_key(key_file: Location, key_id: str) -> None:
    """Adds a master key for encrypted tables to a local file, for the catalog property `encryption.key-file`."""
    _native.create_key(os.fspath(key_file), key_id)
