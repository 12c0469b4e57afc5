"""Iceberg's primitive types: how each engine spells them, and the values at which each tends to break."""

from dataclasses import dataclass
from enum import Enum, auto


class Family(Enum):
    BOOLEAN = auto()
    INTEGER = auto()
    FLOAT = auto()
    DECIMAL = auto()
    DATE = auto()
    TIME = auto()
    TIMESTAMP = auto()
    STRING = auto()
    UUID = auto()
    BYTES = auto()
    STRUCT = auto()
    LIST = auto()
    MAP = auto()
    OPAQUE = auto()  # Stored and read, but neither compared nor ordered.


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


@dataclass(frozen=True)
class Kind:
    name: str
    family: Family
    sql: str
    """Its type in a query."""
    specials: tuple[str, ...] = ()
    """Awkward values, as SQL."""
    declared: str = ""
    """Its type in bergy's CREATE TABLE, where that differs."""
    version: int = 1

    @property
    def is_ordered(self) -> bool:
        return self.family not in (Family.STRUCT, Family.LIST, Family.MAP, Family.OPAQUE)

    def literal(self, text: str) -> str:
        return f"{quoted(text)}::{self.sql}"


def _texts(*values: object) -> tuple[str, ...]:
    return tuple(map(quoted, values))


_FLOATS = _texts("nan", "-0.0", "0.0", "inf", "-inf", "1e-30")
_TIMES = _texts(
    "1969-12-31 23:59:59.999999", "1970-01-01 00:00:00", "1582-10-10 12:00:00", "9999-12-29 00:00:00"
)
_NANOS = _texts("1969-12-31 23:59:59.999999999", "1970-01-01 00:00:00.000000001", "2200-01-01 00:00:00")
# The truth has only TIMESTAMP_NS, whose functions take the last nanosecond of 1969 to be in 1970.
_ZONED_NANOS = (*_texts("1969-12-31 23:59:59.999998999"), *_NANOS[1:])
_STRINGS = (
    *_texts("", " ", "null", "it's", "😀é中", "é" * 17, "\U0010ffff" * 17),
    "repeat('z', 9000)",
    "repeat('a', 5000) || 'b'",
)
_BYTES = (*_texts("", r"\x00", r"\x5Cx00", r"\xFF" * 17), "encode(repeat('z', 9000))")
_UUIDS = _texts(*(f"{first}-0000-0000-0000-000000000000" for first in ("00000000", "7fffffff", "80000000")))

BOOLEAN = Kind("boolean", Family.BOOLEAN, "BOOLEAN")
INT = Kind("int", Family.INTEGER, "INTEGER", _texts(-(2**31), 2**31 - 1, 0, -1))
LONG = Kind("long", Family.INTEGER, "BIGINT", _texts(-(2**63), 2**63 - 1, 2**53 + 1, 0))
FLOAT = Kind("float", Family.FLOAT, "FLOAT", _FLOATS)
DOUBLE = Kind("double", Family.FLOAT, "DOUBLE", _FLOATS)
DECIMAL9 = Kind("decimal9", Family.DECIMAL, "DECIMAL(9, 2)", _texts("-1.28", "1.28", "-9999999.99", 0))
DECIMAL18 = Kind("decimal18", Family.DECIMAL, "DECIMAL(18, 2)", _texts("-0.01", "9" * 16 + ".99", 0))
DECIMAL38 = Kind("decimal38", Family.DECIMAL, "DECIMAL(38, 2)", _texts("-0.01", "9" * 30, "-" + "9" * 30))
DATE = Kind("date", Family.DATE, "DATE", _texts("1969-12-31", "1970-01-01", "1582-10-10", "9999-12-29"))
TIME = Kind("time", Family.TIME, "TIME", _texts("00:00:00", "23:59:59.999999"))
TIMESTAMP = Kind("timestamp", Family.TIMESTAMP, "TIMESTAMP", _TIMES)
TIMESTAMPTZ = Kind("timestamptz", Family.TIMESTAMP, "TIMESTAMPTZ", _TIMES)
TIMESTAMP_NS = Kind("timestamp_ns", Family.TIMESTAMP, "TIMESTAMP_NS", _NANOS, version=3)
TIMESTAMPTZ_NS = Kind("timestamptz_ns", Family.TIMESTAMP, "TIMESTAMP_NS", _ZONED_NANOS, "TIMESTAMPTZ_NS", 3)
STRING = Kind("string", Family.STRING, "VARCHAR", _STRINGS)
UUID = Kind("uuid", Family.UUID, "UUID", _UUIDS)
BINARY = Kind("binary", Family.BYTES, "BLOB", _BYTES, "BINARY")
FIXED = Kind("fixed", Family.BYTES, "BLOB", _texts(r"\x00" * 4, r"\xFF" * 4), "FIXED(4)")
VARIANT = Kind("variant", Family.OPAQUE, "VARIANT", version=3)
GEOMETRY = Kind("geometry", Family.OPAQUE, "GEOMETRY", version=3)
GEOGRAPHY = Kind("geography", Family.OPAQUE, "GEOMETRY", declared="GEOGRAPHY", version=3)
UNKNOWN = Kind("unknown", Family.OPAQUE, "INTEGER", declared="UNKNOWN", version=3)

PORTABLE = (
    BOOLEAN,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    DECIMAL9,
    DECIMAL18,
    DECIMAL38,
    DATE,
    TIMESTAMP,
    TIMESTAMPTZ,
    STRING,
)
"""Those that every writer has, and that DuckDB spells as bergy does."""
OPAQUE = (VARIANT, GEOMETRY, GEOGRAPHY, UNKNOWN)
PRIMITIVES = (*PORTABLE, TIME, TIMESTAMP_NS, TIMESTAMPTZ_NS, UUID, BINARY, FIXED, *OPAQUE)
PROMOTIONS = {INT: LONG, FLOAT: DOUBLE, DECIMAL9: DECIMAL18, DECIMAL18: DECIMAL38}
