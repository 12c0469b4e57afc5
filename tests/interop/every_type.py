"""A column of every type of format versions 1 and 2, with awkward values, and the transforms of each."""

import operator
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from math import inf, nan
from uuid import UUID

import pyarrow as pa

from peers.rows import plain


@dataclass(frozen=True)
class Column:
    name: str
    iceberg: str | dict
    sql: str
    values: pa.Array


def column(name, iceberg, sql, arrow, values):
    return Column(name, iceberg, sql, pa.array([*values, None], arrow))


def decimals(name, precision, scale, texts):
    kind = f"decimal({precision}, {scale})"
    return column(name, kind, kind, pa.decimal128(precision, scale), map(Decimal, texts.split()))


def struct_of(first_id, **fields):
    numbered = enumerate(fields.items(), first_id)
    return {
        "type": "struct",
        "fields": [{"id": i, "name": n, "type": t, "required": False} for i, (n, t) in numbered],
    }


def list_of(id, element):
    return {"type": "list", "element-id": id, "element": element, "element-required": False}


def map_of(id, key, value):
    return {
        "type": "map",
        "key-id": id,
        "key": key,
        "value-id": id + 1,
        "value": value,
        "value-required": False,
    }


INSTANTS = [
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(1970, 1, 1),
    datetime(2023, 12, 31, 20, 0, 0, 1),
    datetime(1969, 1, 1),
    datetime(1, 1, 2, 3, 4, 5),
    datetime(9999, 12, 30, 23, 59, 59, 999999),
]
TIMES = [time(0), time(23, 59, 59, 999999), time(12, 30), time(0, 0, 0, 1), time(1, 2, 3), time(12, 30)]
UUIDS = [UUID(int=n).bytes for n in (0, 1 << 124, 1 << 127, (1 << 128) - 1, 0xF79C3E09 << 64, 7)]
POINT = pa.struct({"x": pa.int32(), "label": pa.string()})

ID = Column("id", "int", "INT", pa.array(range(7), pa.int32()))
PRIMITIVES = [
    column("flag", "boolean", "BOOLEAN", pa.bool_(), [True, False, True, True, False, False]),
    column("i", "int", "INT", pa.int32(), [-1, 0, 34, -2147483640, 2147483647, 10]),
    column("l", "long", "BIGINT", pa.int64(), [-1, 0, 34, -(2**63) + 8, 2**63 - 1, 2**32]),
    column("f", "float", "FLOAT", pa.float32(), [-1.5, 0.1, 3.25, nan, inf, -0.0]),
    column("d", "double", "DOUBLE", pa.float64(), [-1e300, 0.1, 3.25, -inf, nan, -0.0]),
    decimals("small", 9, 2, "-0.05 0.00 14.20 1.28 9999999.99 -0.01"),
    decimals("medium", 18, 4, "-0.0001 0.0000 14.2000 -1.2801 99999999999999.9999 3.0000"),
    decimals("large", 38, 10, f"-0.0000000001 0.0000000000 14.2000000000 -{'8' * 28}.5 {'9' * 28}.9 3"),
    column("day", "date", "DATE", pa.date32(), [instant.date() for instant in INSTANTS]),
    column("clock", "time", "TIME", pa.time64("us"), TIMES),
    column("ts", "timestamp", "TIMESTAMP", pa.timestamp("us"), INSTANTS),
    column("tz", "timestamptz", "TIMESTAMPTZ", pa.timestamp("us", "UTC"), INSTANTS),
    column("s", "string", "STRING", pa.string(), ["", "../a/b=c 50%", "😀é中", "é" * 17, "null", "z" * 40]),
    column("u", "uuid", "UUID", pa.uuid(), UUIDS),
    column(
        "fx",
        "fixed[3]",
        "FIXED(3)",
        pa.binary(3),
        [b"\0\0\0", b"abc", b"\x80\0\1", b"\xff\xff\xff", b"a/b", b"abd"],
    ),
    column(
        "bin", "binary", "BINARY", pa.binary(), [b"", b"\0\1\2\3", b"\x80", b"\xff" * 17, b"a" * 20, b"\0"]
    ),
]
NESTED = [
    column(
        "point",
        struct_of(100, x="int", label="string"),
        "STRUCT<x: INT, label: STRING>",
        POINT,
        [(1, "a"), (None, "b"), (3, None), (4, ""), (5, "e"), (None, None)],
    ),
    column(
        "days",
        list_of(110, "date"),
        "ARRAY<DATE>",
        pa.list_(pa.date32()),
        [[], [None], [date(1969, 12, 31), date(2024, 2, 29)], [date(1970, 1, 1)], [], [None, None]],
    ),
    column(
        "points",
        map_of(120, "string", list_of(122, struct_of(123, x="int", label="string"))),
        "MAP<STRING, ARRAY<STRUCT<x: INT, label: STRING>>>",
        pa.map_(pa.string(), pa.list_(POINT)),
        [{}, {"a": None}, {"a": [], "b": [(1, "x"), None]}, {"": [(None, "y")]}, {"c": [(2, "z")]}, {}],
    ),
    column(
        "prices",
        map_of(130, "int", "decimal(9, 2)"),
        "MAP<INT, DECIMAL(9, 2)>",
        pa.map_(pa.int32(), pa.decimal128(9, 2)),
        [{}, {1: None}, {2: Decimal("-1.28"), -1: Decimal("3.50")}, {}, {0: Decimal("0.00")}, {}],
    ),
]
COLUMNS = [ID, *PRIMITIVES, *NESTED]

# The columns that each transform is tried on.
TRANSFORMS = {
    "none": [],
    "identity": [column.name for column in PRIMITIVES],
    "bucket[16]": [column.name for column in PRIMITIVES if column.name not in ("flag", "f", "d")],
    "truncate[10]": ["i", "l", "small", "medium", "large"],
    "truncate[2]": ["s", "bin"],
    "year": ["day", "ts", "tz"],
    "month": ["day", "ts", "tz"],
    "day": ["day", "ts", "tz"],
    "hour": ["ts", "tz"],
    "void": ["i", "s"],
}


def for_orc(column):
    """ORC's writers store a time in the last second of 1969 as one in the first second of 1970."""
    if not pa.types.is_timestamp(column.values.type):
        return column
    instants = [INSTANTS[0].replace(second=58), *INSTANTS[1:], None]
    return replace(column, values=pa.array(instants, column.values.type))


@dataclass(frozen=True)
class Layout:
    """A table of these columns, partitioned by one transform of every column that takes it."""

    transform: str = "none"
    without: tuple[str, ...] = ()
    format: str = "parquet"

    @property
    def columns(self):
        columns = [column for column in COLUMNS if column.name not in self.without]
        return [for_orc(column) for column in columns] if self.format == "orc" else columns

    @property
    def types(self):
        return {column.name: column.iceberg for column in self.columns}

    @property
    def terms(self):
        return [(self.transform, name) for name in TRANSFORMS[self.transform] if name not in self.without]

    @property
    def rows(self):
        return pa.table({column.name: column.values for column in self.columns})

    def create_sql(self, table):
        columns = ", ".join(f"{column.name} {column.sql}" for column in self.columns)
        function, _, width = self.transform.rstrip("]").partition("[")
        terms = [f"{function}({width + ', ' if width else ''}{name})" for _, name in self.terms]
        terms = [name for _, name in self.terms] if function == "identity" else terms
        return f"CREATE TABLE {table} ({columns})" + (
            f" PARTITIONED BY ({', '.join(terms)})" if terms else ""
        )

    def filters(self):
        """On the partition columns, or on all if there are none."""
        names = [name for _, name in self.terms] or [column.name for column in PRIMITIVES]
        return [test for column in self.columns if column.name in names for test in filters_on(column)]

    def filters_for_java(self):
        return [test for test in self.filters() if not self._java_is_wrong(test)]

    def _java_is_wrong(self, test):
        """As it is on its own tables."""
        if (
            test.column.name == "u"
        ):  # It compares UUIDs as signed, so only their buckets are safe to filter by.
            return test.operator not in (("IS NULL", "=") if self.transform == "bucket[16]" else ("IS NULL",))
        # It gives ORC dates before 1582 in the wrong calendar.
        return self.format == "orc" and str(test.value).startswith("0001-")


@dataclass(frozen=True)
class Filter:
    column: Column
    operator: str
    row: int | None = None  # Whose value is the operand.

    @property
    def value(self):
        return None if self.row is None else plain(self.column.values[self.row])

    def ids(self):
        """Of the rows that match."""
        values = self.column.values.to_pylist()
        if self.row is None:
            return [id for id, value in enumerate(values) if value is None]
        compare = {"=": operator.eq, "<": operator.lt, ">=": operator.ge}[self.operator]
        return [
            id for id, value in enumerate(values) if value is not None and compare(value, values[self.row])
        ]

    def sql(self, engine):
        if self.row is None:
            return f"{self.column.name} IS NULL"
        kind = self.column.sql
        if engine == "spark":
            kind = {"TIMESTAMP": "TIMESTAMP_NTZ", "TIMESTAMPTZ": "TIMESTAMP", "UUID": "STRING"}.get(
                kind, kind
            )
        binary = self.column.name in ("fx", "bin")
        operand = f"unhex('{self.value}')" if binary else f"CAST('{self.value}' AS {kind})"
        return f"{self.column.name} {self.operator} {operand}"


def filters_on(column):
    # Engines disagree about NaN and -0.0 in a comparison, so those values are in the rows but never match.
    floating = pa.types.is_floating(column.values.type)
    if floating:
        return [
            Filter(column, "IS NULL"),
            Filter(column, "=", 1),
            Filter(column, "=", 2),
            Filter(column, "<", 2),
        ]
    equalities = [Filter(column, "=", row) for row in range(6)]
    return [Filter(column, "IS NULL"), *equalities, Filter(column, "<", 1), Filter(column, ">=", 2)]
