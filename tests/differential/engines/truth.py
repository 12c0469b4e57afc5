"""Plain DuckDB with its optimizer off. Its table `t` lies in memory, and never passes through bergy or a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from differential.digest import Digest, digest_query
from differential.generate.kinds import quoted

_UPDATE = "UPDATE t SET "


class Truth:
    def __init__(self, threads: int) -> None:
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "threads": threads,
            }
        )
        self.run("PRAGMA disable_optimizer", "SET enable_progress_bar = false", "SET TimeZone = 'UTC'")
        # DuckDB can crash when it appends to geometries that it has stored in parts.
        self.run("SET geometry_minimum_shredding_size = -1")

    def close(self) -> None:
        self._connection.close()

    def run(self, *statements: str) -> None:
        for statement in statements:
            if statement.startswith(_UPDATE):
                self._update(statement.removeprefix(_UPDATE))
            else:
                self._connection.execute(statement)

    def _update(self, rest: str) -> None:
        """An update in place would not change 0.0 to -0.0. One that sets a list writes its rows anew."""
        self._connection.execute("ALTER TABLE t ADD COLUMN rewritten INT[]")
        try:
            self._connection.execute(f"{_UPDATE}rewritten = [], {rest}")
        finally:
            self._connection.execute("ALTER TABLE t DROP COLUMN rewritten")

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(query).fetchall()

    def arrow(self, query: str) -> pa.Table:
        return self._connection.execute(query).to_arrow_table()

    def export(self, query: str, file: Path) -> None:
        # DuckDB's dictionaries take -0.0 and 0.0 for one value.
        self.run(f"COPY ({query}) TO {quoted(file)} (FORMAT parquet, DICTIONARY_SIZE_LIMIT 0)")

    def types(self, query: str) -> list[DuckDBPyType]:
        return self._connection.sql(query).types

    def digest_query(self, query: str, *, is_ordered: bool = False, merges_zeros: bool = False) -> str:
        return digest_query(query, self.types(query), is_ordered=is_ordered, merges_zeros=merges_zeros)

    def digest(self, digest_query: str) -> Digest:
        return Digest(*self.rows(digest_query)[0])

    @contextmanager
    def time_zone(self, name: str) -> Iterator[None]:
        self.run(f"SET TimeZone = '{name}'")
        try:
            yield
        finally:
            self.run("SET TimeZone = 'UTC'")

    @contextmanager
    def given(self, rows: pa.Table, types: Sequence[DuckDBPyType]) -> Iterator[None]:
        """Lends rows to queries as the view `given`, with DuckDB's types where Arrow has none of their own."""
        # DuckDB would cut nanoseconds with a zone to microseconds.
        columns = [
            column.cast(pa.timestamp("ns")) if column.type == pa.timestamp("ns", "UTC") else column
            for column in rows.columns
        ]
        names = [f"g{number}" for number in range(len(columns))]
        casts = [f"{name}::{kind} AS {name}" for name, kind in zip(names, types, strict=True)]
        self._connection.register("lent", pa.table(columns, names))
        self.run(f"CREATE VIEW given AS SELECT {', '.join(casts)} FROM lent")
        try:
            yield
        finally:
            self.run("DROP VIEW given")
            self._connection.unregister("lent")
