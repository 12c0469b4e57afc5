"""What scans and queries have in common: the ways to take their rows."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bergy import _native
from bergy._display import Preview
from bergy._optional import require
from bergy.exceptions import InvalidInputError

if TYPE_CHECKING:
    import duckdb
    import pandas as pd
    import polars as pl
    import pyarrow as pa

__all__ = ["Result", "Rows"]

ALL_ROWS = sys.maxsize


def _distinct(names: list[str]) -> list[str]:
    keys: dict[str, None] = {}
    for name in names:
        others = (f"{name}_{number}" for number in itertools.count(1))
        keys[
            next(key for key in others if key not in keys and key not in names) if name in keys else name
        ] = None
    return list(keys)


def with_ints(rows: list[tuple[Any, ...]], positions: list[int]) -> list[tuple[Any, ...]]:
    """Arrow has no integer of 128 bits, which a `sum` of integers is, and so carries one as a decimal."""
    if not positions or not rows:
        return rows
    columns: list[Any] = list(zip(*rows, strict=True))
    for position in positions:
        columns[position] = [None if value is None else int(value) for value in columns[position]]
    return list(zip(*columns, strict=True))


class Rows:
    """Rows that are read when they are asked for. Any library that takes Arrow streams takes them as they are."""

    def to_arrow(self) -> pa.Table:
        """All the rows, in memory."""
        return require("pyarrow").RecordBatchReader.from_stream(self._kept()).read_all()

    def to_arrow_batch_reader(self) -> pa.RecordBatchReader:
        """Streams the rows, so they need not fit in memory."""
        return require("pyarrow").RecordBatchReader.from_stream(self._stream())

    def to_pandas(self, **options: Any) -> pd.DataFrame:
        """The options are those of `pyarrow.Table.to_pandas`.

        No value is rounded: longs with a NULL are `Int64`, and floats with a NaN keep it apart from NULL.
        """
        from bergy._pandas import to_frame

        return to_frame(self._with_longs(self.to_arrow()), **options)

    def df(self, **options: Any) -> pd.DataFrame:
        """`to_pandas`, by DuckDB's name for it."""
        return self.to_pandas(**options)

    def to_polars(self) -> pl.DataFrame:
        """All the rows, in memory. It does not need PyArrow."""
        frame: pl.DataFrame = require("polars").DataFrame(self._kept())
        return frame

    def to_duckdb(
        self, table_name: str, connection: duckdb.DuckDBPyConnection | None = None
    ) -> duckdb.DuckDBPyConnection:
        """Reads the rows into memory, and gives them a name in the connection, or in a new one."""
        connection = connection or require("duckdb").connect()
        return connection.register(table_name, self.to_arrow())

    def to_pylist(self) -> list[dict[str, Any]]:
        """A dict of Python's own values for each row. A second column `id` is `id_1`."""
        stream = self._stream()
        names = _distinct(stream.names())
        return [dict(zip(names, row, strict=True)) for row in self._tuples(stream)]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream().__arrow_c_stream__(requested_schema)

    def __arrow_c_schema__(self) -> object:
        return self._stream().__arrow_c_schema__()

    def _stream(self) -> _native.Stream:
        raise NotImplementedError

    def _tuples(self, stream: _native.Stream) -> list[tuple[Any, ...]]:
        return stream.keeping_reader().next_rows(ALL_ROWS)

    def _with_longs(self, table: pa.Table) -> pa.Table:
        return table

    def _kept(self) -> _native.Stream:
        # Read here, an error keeps its class; through another library it would not.
        stream = self._stream()
        stream.keep()
        return stream


class Result(Rows):
    """The rows of a query, or what another statement did.

    The methods that give all the rows hold them, and can be called again. A stream that is taken first, through
    `to_arrow_batch_reader`, iteration or another library, holds nothing and can be read once.
    """

    def __init__(self, stream: _native.Stream | None, message: str = "", rowcount: int = -1) -> None:
        self._rows = stream
        self._wide_integers: list[int] = []
        self.message = message
        """What a write did, such as `inserted 3 rows into default.orders`."""
        self.rowcount = rowcount
        """How many rows a write inserted, updated or deleted; otherwise -1."""

    @property
    def columns(self) -> list[str]:
        return self._rows.names() if self._rows else []

    def fetchall(self) -> list[tuple[Any, ...]]:
        """A tuple of Python's own values for each row."""
        return self._tuples(self._stream())

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        reader = self._stream().reader()
        while rows := reader.next_rows(1024):
            yield from with_ints(rows, self._wide_integers)

    def __repr__(self) -> str:
        try:
            return Preview(self._rows).to_text() if self._rows else self.message or "done"
        except InvalidInputError as error:
            return f"<{', '.join(self.columns)}: {error}>"

    def _repr_html_(self) -> str | None:
        return Preview(self._rows).to_html() if self._rows else None

    def _tuples(self, stream: _native.Stream) -> list[tuple[Any, ...]]:
        return with_ints(super()._tuples(stream), self._wide_integers)

    def _with_longs(self, table: pa.Table) -> pa.Table:
        arrow = require("pyarrow")
        for position in self._wide_integers:
            with contextlib.suppress(arrow.ArrowInvalid):  # A value needs more than 64 bits.
                table = table.set_column(position, table.field(position).name, table[position].cast("int64"))
        return table

    def _stream(self) -> _native.Stream:
        if self._rows is None:
            raise InvalidInputError("the statement was not a query, and has no rows")
        return self._rows
