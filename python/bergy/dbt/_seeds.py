"""The types of a seed's columns, and its values as parameters."""

import decimal
import re
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import agate
from dbt_common.clients import agate_helper
from dbt_common.exceptions import DbtRuntimeError

_MOST_DIGITS = 38
# dbt also takes `1,5`, `5%`, `$5` and `007` for numbers, and drops what is not a digit of theirs.
_PLAIN_NUMBER = re.compile(
    r"[+-]?(((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII
)
_FINER_THAN_MICROSECONDS = re.compile(r"[.,]\d{6}0*[1-9]")
_LONG_WHOLE_NUMBER = re.compile(r"\s*[+-]?\d{8,38}\s*")


class SeedColumn(NamedTuple):
    name: str
    inferred_type: str | None
    values: Sequence[Any]


def number_type(values: list[decimal.Decimal]) -> str:
    """The usual type for such numbers, unless it would change one."""
    if not all(value.is_finite() for value in values):
        return "DOUBLE"
    if all(value == value.to_integral_value() and value.copy_abs() < 2**63 for value in values):
        return "BIGINT"
    if all(decimal.Decimal(repr(float(value))) == value for value in values):
        return "DOUBLE"
    scale = max(-min(int(value.as_tuple().exponent), 0) for value in values)
    return f"DECIMAL({_MOST_DIGITS}, {min(scale, _MOST_DIGITS)})"


def read_columns(table: agate.Table, types: list[str | None], delimiter: str) -> list[SeedColumn]:
    """dbt has cut some values short already, so those come from the file again.

    They go as text, which a column takes exactly or refuses.
    """
    written = agate_helper.from_csv(table.original_abspath, table.column_names, delimiter).columns
    columns = []
    for column, inferred, cells in zip(table.columns, types, written, strict=True):
        values, texts = column.values(), cells.values()[: len(table.rows)]
        if isinstance(column.data_type, agate.Number):
            numbers = [text.strip() for value, text in zip(values, texts, strict=True) if value is not None]
            are_plain = all(map(_PLAIN_NUMBER.fullmatch, numbers))
            inferred = number_type(list(map(decimal.Decimal, numbers))) if are_plain else "VARCHAR"
            values = [None if value is None else text for value, text in zip(values, texts, strict=True)]
        elif isinstance(column.data_type, agate.DateTime):
            values = [
                text if text and _FINER_THAN_MICROSECONDS.search(text) else value
                for value, text in zip(values, texts, strict=True)
            ]
        columns.append(SeedColumn(column.name, inferred, values))
    return columns


def require_whole_numbers_fit(column: SeedColumn, stored_type: str) -> None:
    """As in `bergy load`, a float takes the nearest of any fraction, but must not lose a digit of an id or a count."""
    code = {"FLOAT": "f", "DOUBLE": "d"}.get(stored_type)
    if code is None:
        return
    for text in column.values:
        if not (isinstance(text, str) and _LONG_WHOLE_NUMBER.fullmatch(text)):
            continue
        (nearest,) = struct.unpack(code, struct.pack(code, float(text)))
        if int(text) not in (nearest, decimal.Decimal(repr(nearest))):
            raise DbtRuntimeError(
                f"{text.strip()} would lose digits in the column {column.name}, which is a {stored_type}"
            )
