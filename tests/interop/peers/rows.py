"""One form for every engine's rows: plain JSON values, exact, and equal only if the rows are.

Dates and times are ISO text (in UTC, without trailing zeros), decimals are text, bytes are hexadecimal, and
the floats that `==` gets wrong are text. Structs are objects, and maps are sorted lists of pairs.
"""

import json
import math
import uuid
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa

Row = dict[str, Any]

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def rows_of(table: pa.Table) -> list[Row]:
    names = table.column_names
    columns = [[plain(scalar) for scalar in column] for column in table.columns]
    return in_order(dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True))


def in_order(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True))


def from_json(text: str) -> list[Row]:
    """Rows that are in this form already, but for the order of maps, which come as {"map": [pairs]}."""
    return in_order(json.loads(text, object_hook=lambda o: _sorted(o["map"]) if o.keys() == {"map"} else o))


def plain(scalar: pa.Scalar) -> Any:
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_struct(kind):
        return {name: plain(child) for name, child in scalar.items()}
    if pa.types.is_map(kind):
        return _sorted([plain(pair[0]), plain(pair[1])] for pair in scalar.values)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return [plain(element) for element in scalar.values]
    if pa.types.is_timestamp(kind):
        return _timestamp(scalar.value, kind.unit)
    if pa.types.is_time(kind):
        return _timestamp(scalar.value, kind.unit).split("T")[1]
    if pa.types.is_date(kind):
        return scalar.as_py().isoformat()
    if pa.types.is_decimal(kind):
        return format(scalar.as_py(), "f")
    if pa.types.is_floating(kind):
        return _float(scalar.as_py())
    value = scalar.as_py()
    if isinstance(kind, pa.JsonType):
        return json.loads(value)
    if isinstance(value, uuid.UUID):
        return str(value)
    return value.hex() if isinstance(value, bytes) else value


def _sorted(pairs: Iterable[list[Any]]) -> list[list[Any]]:
    return sorted(pairs, key=lambda pair: json.dumps(pair[0]))


def _timestamp(ticks: int, unit: str) -> str:
    seconds, rest = divmod(ticks, TICKS_PER_SECOND[unit])
    fraction = f".{rest * 10**9 // TICKS_PER_SECOND[unit]:09}".rstrip("0") if rest else ""
    return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat() + fraction


def _float(value: float) -> float | str:
    if not math.isfinite(value) or (value == 0 and math.copysign(1, value) < 0):
        return json.dumps(value)
    return value
