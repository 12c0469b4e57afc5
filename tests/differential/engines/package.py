"""bergy's Python package, in a process of its own, so that a crash is a finding and not the end of the run."""

import functools
import importlib
import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from differential.engines.failure import PATIENCE_SECONDS, EngineError
from differential.shortcuts import switch_off
from differential.steps import Scan

if TYPE_CHECKING:
    import bergy


class Worker:
    """The process. It is started when needed, and again after any failure, which may have left settings behind."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def close(self) -> None:
        if self._pool:
            for child in multiprocessing.active_children():
                child.kill()
            self._pool.shutdown()
            self._pool = None

    def run[T](self, work: Callable[..., T], *arguments: object) -> T:
        self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self._pool.submit(work, *arguments).result(PATIENCE_SECONDS)
        except (BrokenProcessPool, TimeoutError) as error:
            self.close()
            raise EngineError(f"the Python process crashed or hung: {error!r}") from None
        except EngineError:
            self.close()
            raise


class Package:
    """One session on one warehouse. `off` names the shortcuts to switch off."""

    def __init__(self, worker: Worker, warehouse: Path, threads: int, properties: tuple[str, ...]) -> None:
        self._worker = worker
        self._place = (warehouse, threads, properties)

    def sql(self, *statements: str) -> list[dict[str, Any]]:
        """The rows of all the statements, which must undo any SET among them."""
        return self._run(_sql, "", statements)

    def scan(self, off: str, scan: Scan) -> pa.Table:
        return self._run(_scan, off, scan)

    def count(self, off: str, scan: Scan) -> int:
        return self._run(_count, off, scan)

    def query(self, off: str, sql: str, time_zone: str) -> pa.Table:
        return self._run(_query, off, sql, time_zone)

    def call(self, off: str, method: str, rows: pa.Table | None, arguments: Mapping[str, object]) -> None:
        self._run(_call, off, method, rows, arguments)

    def load(self, off: str, table: str, file: Path) -> None:
        self._run(_load, off, table, file)

    def _run[T](self, work: Callable[..., T], off: str, *arguments: object) -> T:
        return self._worker.run(functools.partial(_in_session, self._place, off, work), *arguments)


class _Session:
    def __init__(self, warehouse: Path, threads: int, properties: tuple[str, ...]) -> None:
        import bergy  # Only the worker loads it.

        given: dict[str, Any] = dict(each.split("=", 1) for each in properties)
        self.catalog = bergy.load_catalog(warehouse=str(warehouse), **given)
        self.sql = bergy.connect(self.catalog, autocommit=True, threads=threads).sql

    def table(self) -> "bergy.Table":
        return self.catalog.load_table("t")


_open_session = functools.lru_cache(maxsize=1)(_Session)


def _in_session[T](
    place: tuple[Path, int, tuple[str, ...]], off: str, work: Callable[..., T], *arguments: object
) -> T:
    try:
        session = _open_session(*place)
        if off:
            session.sql(switch_off(off))
        result = work(session, *arguments)
        if off:
            session.sql(switch_off(""))
    except (importlib.import_module("bergy").Error, pa.ArrowException) as error:
        raise EngineError(f"{type(error).__name__}: {error}") from None
    return result


def _sql(session: _Session, statements: Sequence[str]) -> list[dict[str, Any]]:
    return [row for result in map(session.sql, statements) if result.columns for row in result.to_pylist()]


def _scan(session: _Session, scan: Scan) -> pa.Table:
    rows = session.table().scan(scan.row_filter, scan.columns, limit=scan.limit).to_arrow()
    rows.validate(full=True)
    return rows.select(scan.columns)  # They come in the table's order.


def _count(session: _Session, scan: Scan) -> int:
    return session.table().scan(scan.row_filter).count()


def _query(session: _Session, sql: str, time_zone: str) -> pa.Table:
    session.sql(f"SET TimeZone = '{time_zone}'")
    rows = session.sql(sql).to_arrow()
    session.sql("SET TimeZone = 'UTC'")
    return rows


def _call(session: _Session, method: str, rows: pa.Table | None, arguments: Mapping[str, object]) -> None:
    getattr(session.table(), method)(*([] if rows is None else [rows]), **arguments)


def _load(session: _Session, table: str, file: Path) -> None:
    session.catalog.load_files(table, str(file))
