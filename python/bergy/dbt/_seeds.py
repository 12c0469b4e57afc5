"""The types of a seed's columns, and its values as parameters."""

import decimal
from typing import Any

import agate

_MOST_DIGITS = 38


def number_type(values: list[decimal.Decimal]) -> str:
    """The usual type for such numbers, unless it would change one."""
    if not all(value.is_finite() for value in values):
        return "DOUBLE"
    if all(value == value.to_integral_value() and abs(value) < 2**63 for value in values):
        return "BIGINT"
    if all(decimal.Decimal(repr(float(value))) == value for value in values):
        return "DOUBLE"
    scale = max(-min(int(value.as_tuple().exponent), 0) for value in values)
    return f"DECIMAL({_MOST_DIGITS}, {min(scale, _MOST_DIGITS)})"


def parameters_of(table: agate.Table) -> list[list[Any]]:
    """A number goes as its text, which its column takes exactly or refuses."""
    return [
        [str(value) if isinstance(value, decimal.Decimal) else value for value in row] for row in table.rows
    ]
