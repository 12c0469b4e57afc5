"""The options and the progress of `Catalog.sync`, which does what `bergy sync` does."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from bergy import _native, exceptions
from bergy._values import name_list, text_properties
from bergy.loading import FileOptions, Path, _check, _plain, _upsert

__all__ = ["SyncOptions", "SyncProgress"]

_SECONDS_BETWEEN_LOOKS = 0.05
_CONVERSIONS: dict[str, Any] = {
    **dict.fromkeys(("properties", "kafka"), text_properties),
    **dict.fromkeys(("tables", "record_columns"), name_list),
    "kafka_file": os.fspath,
}


@dataclass(frozen=True)
class SyncProgress:
    """The counts are of one call."""

    commits: int
    """Batches that changed a table."""
    rows: int
    rows_rejected: int
    files: int
    """Of a folder."""
    restarts: int
    """How often the sync has started again after a failure that may pass."""
    upkeep_steps: int
    """Of compaction and expiry."""
    commit_ms: int
    upkeep_ms: int
    lag_ms: int | None
    """How long ago the source had the last change of the last batch; 0 if that batch found nothing new."""
    last_batch_ms: int | None
    """When the last batch ended, with or without changes, in milliseconds since 1970."""
    is_connected: bool
    """False while it waits to start again."""


class SyncOptions(FileOptions, total=False):
    """The flags of `bergy sync`. A folder or a topic also takes those of `bergy.loading.FileOptions`."""

    name: str
    commit_every: timedelta
    commit_size: int
    """In bytes."""
    once: bool
    rejects: str
    """The name of a table."""
    no_upkeep: bool
    # PostgreSQL.
    tables: Iterable[str]
    verify: bool
    drop_slot: bool
    # Kafka.
    kafka: Mapping[str, object]
    """librdkafka's settings, and those of a schema registry."""
    kafka_file: Path
    schema_registry: str
    route_by: str
    record_columns: Iterable[str]
    start_from: str
    reset_to: str
    # These three are used on the calling thread. What they raise stops the sync.
    stop: threading.Event | Callable[[], bool]
    on_progress: Callable[[SyncProgress], object]
    on_note: Callable[[str], object]


def _sync(catalog: _native.Catalog, source: Path, to: str, options: SyncOptions) -> SyncProgress:
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    _check("sync", given, SyncOptions.__annotations__)
    if not isinstance(to, str):
        raise exceptions.InvalidInputError(f"to is text such as 'sales.orders', and not {to!r}")
    stop = given.pop("stop", threading.Event())
    is_stopped = stop.is_set if hasattr(stop, "is_set") else stop
    on_progress, on_note = (given.pop(name, lambda _: None) for name in ("on_progress", "on_note"))
    loading = {
        name: given.pop(name) for name in FileOptions.__annotations__.keys() & given.keys() - {"properties"}
    }
    arguments = os.fsencode(source), to, _own_options(given), _plain(loading), _upsert(loading)

    def tell(kind: str, content: Any) -> None:
        if kind == "progress":
            on_progress(SyncProgress(**content))
        elif kind == "note":
            on_note(content)
        else:
            warnings.warn(content, exceptions.Warning, stacklevel=5)

    watch = _native.SyncWatch()
    return SyncProgress(
        **_run_beside(lambda: _native.sync(catalog, *arguments, watch), watch, is_stopped, tell)
    )


def _own_options(given: dict[str, Any]) -> dict[str, Any]:
    own = {
        name: _CONVERSIONS[name](value) if name in _CONVERSIONS else value for name, value in given.items()
    }
    if "commit_every" in own:
        if not isinstance(own["commit_every"], timedelta):
            raise exceptions.InvalidInputError(
                f"commit_every is a timedelta, and not {own['commit_every']!r}"
            )
        own["commit_every"] //= timedelta(milliseconds=1)
    return own


def _run_beside(
    work: Callable[[], dict[str, Any]],
    watch: _native.SyncWatch,
    is_stopped: Callable[[], bool],
    tell: Callable[[str, Any], None],
) -> dict[str, Any]:
    """This thread stays in Python, so its signal handlers run, and the sync never waits for the GIL."""
    outcome: Future[dict[str, Any]] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="bergy sync")
    thread.start()
    try:
        while True:
            if is_stopped():
                watch.stop()
            is_over = bool(wait([outcome], _SECONDS_BETWEEN_LOOKS).done)
            for kind, content in watch.take():
                tell(kind, content)
            if is_over:
                return outcome.result()
    finally:
        watch.stop()
        thread.join()
