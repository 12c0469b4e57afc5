"""Compaction and clean-up."""

from __future__ import annotations

import functools
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from bergy import _native
from bergy._values import Moment, milliseconds, name_list, text_properties
from bergy.expressions import ALWAYS_TRUE, Filter, to_native
from bergy.table._version import Reopen, ShippedVersion, TableVersion

__all__ = ["ExpireResult", "ExpireSnapshots", "MaintenanceTable", "RewriteResult"]


class Executor(Protocol):
    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


@dataclass(frozen=True)
class RewriteResult:
    """What a rewrite did. With partial progress, `failed_files` are those that another writer changed meanwhile."""

    rewritten_files: int
    rewritten_bytes: int
    added_files: int
    added_bytes: int
    failed_files: int
    removed_delete_files: int


@dataclass(frozen=True)
class ExpireResult:
    """The files that were deleted."""

    data_files: int
    position_delete_files: int
    equality_delete_files: int
    manifests: int
    manifest_lists: int
    statistics_files: int


class ExpireSnapshots:
    """Chooses snapshots to expire. Those of branches and tags stay. With no choice, the table's own limits apply."""

    def __init__(self, table: _native.Table) -> None:
        self._table = table
        self._older_than_ms: int | None = None
        self._retain_last: int | None = None
        self._ids: list[int] | None = None

    def older_than(self, dt: Moment) -> ExpireSnapshots:
        """A time without a zone is in UTC."""
        self._older_than_ms = milliseconds(dt)
        return self

    def retain_last(self, count: int) -> ExpireSnapshots:
        """Keeps this many of each branch's newest, whatever their age."""
        self._retain_last = count
        return self

    def by_id(self, snapshot_id: int) -> ExpireSnapshots:
        return self.by_ids([snapshot_id])

    def by_ids(self, snapshot_ids: Iterable[int]) -> ExpireSnapshots:
        self._ids = [*(self._ids or ()), *snapshot_ids]
        return self

    def commit(self) -> ExpireResult:
        """Expires them, and deletes the files that only they used."""
        # One who names snapshots does not mean the old ones too.
        older_than_ms = 0 if self._ids is not None and self._older_than_ms is None else self._older_than_ms
        return ExpireResult(
            *_native.expire_snapshots(self._table, older_than_ms, self._retain_last, self._ids or [])
        )

    def __enter__(self) -> ExpireSnapshots:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.commit()


class MaintenanceTable:
    """Spark's procedures. Each works on the table as it is now, beside other writers, and commits on its own."""

    def __init__(self, table: _native.Table, reopen: Reopen) -> None:
        self._table = table
        self._reopen = reopen

    def expire_snapshots(self) -> ExpireSnapshots:
        return ExpireSnapshots(self._table)

    def rewrite_data_files(
        self,
        strategy: str = "",
        sort_order: str = "",
        options: Mapping[str, object] | None = None,
        where: Filter = ALWAYS_TRUE,
        *,
        memory_limit: int | None = None,
        executor: Executor | None = None,
    ) -> RewriteResult:
        """Compacts small files, and applies deletes. `sort_order` is such as `region, id DESC` or `zorder(x, y)`.

        `where` picks files, all of whose rows are kept. With an `executor`, such as Dask's `Client`, each group of
        files is a task there, and this process commits.
        """
        work = functools.partial(_rewrite_share, strategy, sort_order, memory_limit)
        distribute = functools.partial(self._distribute, executor, work) if executor else None
        settings = text_properties(options)
        return RewriteResult(
            *_native.rewrite_data_files(
                self._table, strategy, sort_order, settings, to_native(where), memory_limit, distribute
            )
        )

    def rewrite_position_delete_files(
        self, options: Mapping[str, object] | None = None, where: Filter = ALWAYS_TRUE
    ) -> RewriteResult:
        """Compacts them; in format version 3, to deletion vectors."""
        return RewriteResult(
            *_native.rewrite_position_delete_files(self._table, text_properties(options), to_native(where))
        )

    def convert_equality_deletes(self, where: Filter = ALWAYS_TRUE) -> RewriteResult:
        """Turns them into deletion vectors or position deletes, and writes no data file. `where` picks partitions."""
        return RewriteResult(*_native.convert_equality_deletes(self._table, to_native(where)))

    def merge_small_files(self, where: Filter = ALWAYS_TRUE) -> RewriteResult:
        """Merges them with others of about their size, and rewrites files that have lost many rows."""
        return RewriteResult(*_native.merge_small_files(self._table, to_native(where)))

    def sort_overlapping_files(self, sort_order: str = "", where: Filter = ALWAYS_TRUE) -> RewriteResult:
        """Sorts only the files whose ranges overlap, by default in the policy's or the table's order."""
        return RewriteResult(*_native.sort_overlapping_files(self._table, sort_order, to_native(where)))

    def refresh_statistics(self) -> list[str]:
        """Computes anew the statistics that are of an earlier snapshot, and gives the new files' locations."""
        return _native.refresh_statistics(self._table)

    def rewrite_manifests(self, spec_id: int | None = None) -> RewriteResult:
        """Clusters the manifests of one spec, by default the current one, by partition."""
        return RewriteResult(*_native.rewrite_manifests(self._table, spec_id))

    def remove_orphan_files(self, older_than: Moment | None = None, dry_run: bool = False) -> list[str]:
        """Deletes the files that no snapshot uses, by default those older than three days, and lists them."""
        older_than_ms = None if older_than is None else milliseconds(older_than)
        return _native.remove_orphan_files(self._table, older_than_ms, dry_run)

    def compute_table_stats(self, snapshot_id: int | None = None, columns: Iterable[str] = ()) -> str | None:
        """Counts distinct values, and gives the new file's location; None for a table without a snapshot."""
        return _native.compute_table_stats(self._table, snapshot_id, name_list(columns))

    def compute_partition_stats(self, snapshot_id: int | None = None) -> str | None:
        """Gives the new file's location; None for a table without a snapshot."""
        return _native.compute_partition_stats(self._table, snapshot_id)

    def _distribute(
        self, executor: Executor, work: Callable[..., bytes], layout: _native.Version, shares: list[bytes]
    ) -> list[bytes]:
        table = TableVersion(layout, self._reopen).for_workers()
        # Dask answers a call that it has seen from its cache, and those files may have been deleted since.
        futures = [executor.submit(work, table, share, uuid.uuid4()) for share in shares]
        try:
            return [future.result() for future in futures]
        except BaseException:
            written = [future.result() for future in futures if _has_succeeded(future)]
            for future in futures:
                future.cancel()
            _native.discard_files(layout, written)
            raise


def _has_succeeded(future: Any) -> bool:
    return bool(future.done() and not future.cancelled() and future.exception() is None)


def _rewrite_share(
    strategy: str,
    sort_order: str,
    memory_limit: int | None,
    table: ShippedVersion,
    share: bytes,
    _unique: object,
) -> bytes:
    return _native.rewrite_share(table.open().native, share, strategy, sort_order, memory_limit)
