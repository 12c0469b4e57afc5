"""SQL through the DB-API (PEP 249)."""

from __future__ import annotations

import atexit
import datetime
import re
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from bergy import _native
from bergy._inputs import DUCKDB_TYPES, refuse_types, to_stream
from bergy._parameters import Parameters, rows_for, values_for
from bergy.exceptions import (
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    InvalidInputError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Warning,
)
from bergy.rows import ALL_ROWS, Result, with_ints

if TYPE_CHECKING:
    from bergy.catalog import Catalog

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "Connection",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "threadsafety",
]

apilevel = "2.0"
threadsafety = 2
paramstyle = "qmark"

Columns = list[tuple[str, str]]


class _TypeGroup:
    """Equals the type code of each of its types."""

    def __init__(self, names: str) -> None:
        self._names = names.split()

    def __eq__(self, other: object) -> bool:
        return other is self or (
            isinstance(other, str) and other.replace("(", " ").split(" ")[0] in self._names
        )

    def __hash__(self) -> int:
        return id(self)


STRING = _TypeGroup("VARCHAR")
BINARY = _TypeGroup("BLOB")
NUMBER = _TypeGroup(
    "TINYINT SMALLINT INTEGER BIGINT HUGEINT UTINYINT USMALLINT UINTEGER UBIGINT FLOAT DOUBLE DECIMAL"
)
DATETIME = _TypeGroup("DATE TIME TIMESTAMP TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS TIMESTAMPTZ_NS")
ROWID = _TypeGroup("")

Date, Time, Timestamp, Binary = datetime.date, datetime.time, datetime.datetime, bytes
DateFromTicks, TimestampFromTicks = datetime.date.fromtimestamp, datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()


def default_settings() -> tuple[str, dict[str, str]]:
    """Of the catalog that the program chooses: PyIceberg's configuration alone does not make one the default."""
    return _native.configured_catalog(None, {}, False)


def connect(
    catalog: Catalog | None = None,
    *,
    autocommit: bool = False,
    attach: Mapping[str, Catalog] | None = None,
    memory_limit: int = 0,
    threads: int = 0,
    dialect: str = "bergy",
) -> Connection:
    """Opens a SQL session on the catalog; by default, the one that `bergy sql` uses.

    Unless `autocommit` is set, the first write begins a transaction, which lands on `commit`. The catalogs in
    `attach`, and those that are configured, are reached as `name.namespace.table`. `memory_limit` is in bytes.
    With the `dialect` "spark", statements have Spark's meanings.
    """
    return Connection(catalog, autocommit, attach, memory_limit, threads, dialect)


_sessions: weakref.WeakKeyDictionary[_native.Session, threading.RLock] = weakref.WeakKeyDictionary()


@atexit.register
def _close_sessions() -> None:
    """Stops their threads, and removes the files of their open transactions."""
    for session, lock in list(_sessions.items()):
        if lock.acquire(blocking=False):
            session.close()


class Connection:
    """A SQL session; `connect` makes one. Threads take turns.

    As a context manager it commits at the end, or rolls back after an exception, and closes.
    """

    def __init__(
        self,
        catalog: Catalog | None,
        autocommit: bool = False,
        attach: Mapping[str, Catalog] | None = None,
        memory_limit: int = 0,
        threads: int = 0,
        dialect: str = "bergy",
    ) -> None:
        if memory_limit < 0 or threads < 0:
            raise InvalidInputError("memory_limit and threads cannot be negative")
        self.autocommit = autocommit
        others = {name.lower(): other._native for name, other in (attach or {}).items()}
        if catalog is None:
            name, properties = default_settings()
            first = _native.Catalog.open(name, properties)
        else:
            name, first = catalog.name, catalog._native
        if taken := others.keys() & {"default", name.lower()}:
            raise InvalidInputError(f"the name {min(taken)} is taken; attach it under another")
        self._session = _native.Session(first, others, memory_limit, threads, dialect)
        self._lock = _sessions[self._session] = threading.RLock()
        self._is_closed = False
        self._is_taken_for_sqlite = False

    @property
    def in_transaction(self) -> bool:
        with self._lock:
            return self._open_session().in_transaction()

    def sql(
        self, query: str, parameters: Parameters = None, *, tables: Mapping[str, Any] | None = None
    ) -> Result:
        """Runs one statement or several, and gives the result of the last. A query's rows stream as they are taken.

        `parameters` is a mapping for `:name` and `$name`, or a sequence for `?` and `$1`. `tables` names rows of
        the kinds that `Table.append` takes, for these statements alone.
        """
        return self._run(query, parameters, tables)[0]

    def cursor(self) -> Cursor:
        self._open_session()
        return Cursor(self)

    def execute(
        self, operation: str, parameters: Parameters = None, *, tables: Mapping[str, Any] | None = None
    ) -> Cursor:
        """On a new cursor."""
        return self.cursor().execute(operation, parameters, tables=tables)

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters]) -> Cursor:
        """On a new cursor."""
        return self.cursor().executemany(operation, seq_of_parameters)

    def commit(self) -> None:
        """Raises ConflictError if another writer invalidated the transaction, which is then rolled back."""
        self._end_transaction("COMMIT")

    def rollback(self) -> None:
        self._end_transaction("ROLLBACK")

    def cancel(self) -> None:
        """Stops the running statement, if any, which raises CancelledError. Any thread may call it."""
        self._session.cancel()

    def close(self) -> None:
        """Rolls back an open transaction, and stops a query whose rows are still streaming."""
        with self._lock:
            self._is_closed = True
            self._session.close()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and not self._is_closed:
                self.commit()
        finally:
            self.close()

    def _open_session(self) -> _native.Session:
        if self._is_closed:
            raise InterfaceError("the connection is closed")
        return self._session

    def _end_transaction(self, statement: str) -> None:
        with self._lock:
            # With no transaction open, this still ends the next one's dependence on the queries so far.
            self._open_session().execute(statement, None, {}, False)

    def _run(
        self, script: str, parameters: Parameters, tables: Mapping[str, Any] | None
    ) -> tuple[Result, Columns]:
        # pandas' `to_sql` takes a connection that it does not know for SQLite's, and begins with this table.
        self._is_taken_for_sqlite |= "sqlite_master" in script
        if self._is_taken_for_sqlite:
            script = _as_pandas_means_it(script)
        arguments = None
        if parameters is not None:
            script, names = self._session.number_placeholders(script)
            arguments = _native.Arguments.of(values_for(names, parameters))
        statements = self._session.split_script(script)
        if not statements:
            raise InvalidInputError("the statement is empty")
        inputs = {name: _input(name, rows, script) for name, rows in (tables or {}).items()}
        with self._lock:
            session = self._open_session()
            session.announce(statements, arguments)
            stream = None
            for statement in statements:
                if stream:
                    stream.keep()  # For its error, if it has one.
                stream, columns, message, rowcount = session.execute(
                    statement, arguments, inputs, self.autocommit
                )
        refuse_types(columns, DUCKDB_TYPES)
        result = Result(stream, message, -1 if rowcount is None else rowcount)
        result._wide_integers = [position for position, (_, kind) in enumerate(columns) if kind == "HUGEINT"]
        return result, columns

    def _run_many(self, operation: str, all_parameters: Iterable[Parameters]) -> int:
        text, names = self._session.number_placeholders(operation)
        statements = self._session.split_script(text)
        if len(statements) != 1:
            raise InvalidInputError(f"executemany takes one statement, not {len(statements)}")
        rows = rows_for(names, all_parameters)
        with self._lock:
            session = self._open_session()
            stream, _, _, rowcount = session.execute_many(statements[0], rows, len(names), self.autocommit)
            if stream:
                stream.keep()  # For its error, if it has one.
        return -1 if rowcount is None else rowcount


def _as_pandas_means_it(script: str) -> str:
    """Of what `to_sql` writes for SQLite. It means 64 bits by REAL and INTEGER, and indexes a frame's index."""
    if re.fullmatch(r'CREATE INDEX "ix_[^\n]*"ON "[^\n]*" \([^\n]*\)', script):
        return "SELECT NULL WHERE false"
    if not re.match(r'CREATE TABLE "[^\n]*" \(\n"', script):
        return script
    wide = {"REAL": "DOUBLE", "INTEGER": "BIGINT"}
    return re.sub(r'(?<=" )(REAL|INTEGER)(?=,?\n)', lambda found: wide[found[0]], script)


def _input(name: str, rows: Any, script: str) -> _native.Stream:
    stream = to_stream(rows)
    if not stream.names():
        raise InvalidInputError(f"the rows given as {name} have no columns")
    is_named_twice = len(re.findall(rf"(?<![\w.]){re.escape(name)}(?![\w.])", script, re.IGNORECASE)) > 1
    # An earlier result may be this session's own, which cannot stream while the next statement runs.
    if is_named_twice or isinstance(rows, Result):
        stream.keep()
    return stream


class Cursor:
    """Runs statements, and fetches their rows as tuples. One thread at a time."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self.description: list[tuple[str, str, None, None, None, None, None]] | None = None
        self.rowcount = -1
        self.message = ""
        """What the last write did, as in a Result."""
        self._reader: _native.Reader | None = None
        self._wide_integers: list[int] = []
        self._is_closed = False

    def execute(
        self, operation: str, parameters: Parameters = None, *, tables: Mapping[str, Any] | None = None
    ) -> Cursor:
        """As `Connection.sql`."""
        self._reset()
        result, columns = self.connection._run(operation, parameters, tables)
        self.rowcount, self.message = result.rowcount, result.message
        if result._rows:
            self._reader, self._wide_integers = result._rows.reader(), result._wide_integers
            self.description = [(name, kind, None, None, None, None, None) for name, kind in columns]
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters]) -> Cursor:
        """All or none. `INSERT INTO ... VALUES (...)` takes all the rows at once, and so makes few files."""
        self._reset()
        self.rowcount = self.connection._run_many(operation, seq_of_parameters)
        return self

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(iter(self.fetchmany(1)), None)

    def fetchmany(self, size: int | None = None) -> list[tuple[Any, ...]]:
        self._require_open()
        if self._reader is None:
            raise ProgrammingError("the last statement was not a query, and has no rows")
        return with_ints(
            self._reader.next_rows(self.arraysize if size is None else size), self._wide_integers
        )

    def fetchall(self) -> list[tuple[Any, ...]]:
        return self.fetchmany(ALL_ROWS)

    def close(self) -> None:
        self._reader, self._is_closed = None, True

    def setinputsizes(self, sizes: object) -> None:
        """Has no effect, as the DB-API allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Has no effect, as the DB-API allows."""

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.fetchone, None)

    def __enter__(self) -> Cursor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("the cursor is closed")
        self.connection._open_session()

    def _reset(self) -> None:
        self._require_open()
        self._reader, self.description, self.rowcount, self.message = None, None, -1, ""
