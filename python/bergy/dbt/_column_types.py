"""What becomes of a column's type when new rows have another. No stored value may change."""

import re

from bergy._reflection import quoted_text

_MOST_DIGITS = 38
_DIGITS_OF_INTEGERS = {"INTEGER": 10, "BIGINT": 19}
# Each holds more kinds of value than those before it.
_NUMBERS = ("INTEGER", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE")
_TIMES = ("DATE", "TIMESTAMP", "TIMESTAMP_NS")


def widens(old: str, new: str) -> bool:
    """Whether Iceberg can change the type without writing the rows again."""
    digits = re.fullmatch(r"DECIMAL\((\d+),(\d+)\) DECIMAL\((\d+),\2\)", f"{old} {new}")
    return (old, new) in (("INTEGER", "BIGINT"), ("FLOAT", "DOUBLE")) or bool(
        digits and int(digits[3]) >= int(digits[1])
    )


def narrows(old: str, new: str) -> bool:
    """As from a double to an integer, which may only be what a few rows happen to need."""
    old, new = (re.sub(r"\(\d+,\d+\)$", "", name) for name in (old, new))
    return any(old in order and new in order[: order.index(old) + 1] for order in (_NUMBERS, _TIMES))


def _digits(name: str) -> tuple[int, int] | None:
    """Before and after the point, of an integer or a decimal."""
    if found := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", name):
        return int(found[1]) - int(found[2]), int(found[2])
    return (_DIGITS_OF_INTEGERS[name], 0) if name in _DIGITS_OF_INTEGERS else None


def holding_both(old: str, new: str) -> str | None:
    """Of two integers or decimals, the type that holds every value of each, if there is one."""
    first, second = _digits(old), _digits(new)
    if first is None or second is None:
        return None
    whole, scale = max(first[0], second[0]), max(first[1], second[1])
    if old in _DIGITS_OF_INTEGERS and new in _DIGITS_OF_INTEGERS:
        return old if first >= second else new
    if old in _DIGITS_OF_INTEGERS and scale == 0 and second < first:
        return old
    return f"DECIMAL({whole + scale},{scale})" if whole + scale <= _MOST_DIGITS else None


def survives(column: str, old: str, new: str) -> str:
    """SQL that says whether the column's value is the same in the new type."""
    return f"try_cast(try_cast({column} AS {new}) AS {old}) IS NOT DISTINCT FROM {column}"


def converted(column: str, old: str, new: str) -> str:
    """SQL for the column's value, which fails if the new type would change it."""
    start = quoted_text(
        f"the column {column} cannot change from {old} to {new}, which would alter the stored value "
    )
    end = quoted_text(f". Cast the column to {old} in the model, or rebuild the table")
    refusal = f"error({start} || CAST({column} AS VARCHAR) || {end})"
    return f"CASE WHEN {survives(column, old, new)} THEN {column} ELSE {refusal} END"
