"""Python's values as the typed parameters of SQL statements."""

import datetime
import decimal
import numbers
import uuid
from collections.abc import Iterable, Mapping, Sequence
from numbers import Number
from typing import Any

from bergy._optional import is_instance
from bergy._values import builtin, plain
from bergy.exceptions import InvalidInputError

Parameters = Mapping[str, Any] | Sequence[Any] | None

_MOST_DIGITS = 38


def values_for(names: list[str], parameters: Parameters) -> list[Any]:
    """A mapping is for `:name` and `$name`, and a sequence for `?` and `$1`, whose names are their positions."""
    if isinstance(parameters, str | bytes):
        raise InvalidInputError("parameters are a sequence or a mapping; for a single one, write (value,)")
    if isinstance(parameters, Mapping):
        if missing := [name for name in names if name not in parameters]:
            raise InvalidInputError(f"no value was given for the parameter {missing[0]}")
        return [parameters[name] for name in names]
    given = () if parameters is None else parameters
    for name in names:
        if not name.isdigit():
            raise InvalidInputError(f"the parameter {name} needs a mapping of values, not a sequence")
        if not 1 <= int(name) <= len(given):
            raise InvalidInputError(f"no value was given for parameter {name}; there are {len(given)}")
    if len(given) != len(names):
        raise InvalidInputError(f"{len(given)} values were given for {len(names)} parameters")
    by_position = list(given)
    return [by_position[int(name) - 1] for name in names]


def rows_for(names: list[str], all_parameters: Iterable[Parameters]) -> list[Any]:
    """`values_for` of each. Tuples and lists that are in order already stay as they are, which is much quicker."""
    rows = list(all_parameters)
    is_in_order = names == [str(position + 1) for position in range(len(names))]
    if is_in_order and set(map(type, rows)) <= {tuple, list} and set(map(len, rows)) <= {len(names)}:  # type: ignore[arg-type]
        return rows
    return [values_for(names, row) for row in rows]


def describe(value: Any) -> Any:
    """For the native module, of a value whose class it does not know.

    It gives a value of a class that it does know; or an Iceberg type and the value's text; or `list`, `struct` or
    `interval` and what that holds. A subclass is read through its base class.
    """
    if is_instance(value, "numpy", "ndarray") and value.ndim and value.dtype.kind == "M":
        value = list(value)
    if is_instance(value, "numpy", "datetime64") and builtin(value) is not None:
        text = str(plain(value))
        if len(text.partition(".")[2].rstrip("0")) > 9:
            raise InvalidInputError(f"the parameter {text} is finer than a nanosecond")
        is_fine = "ns" in str(value.dtype) or len(text.partition(".")[2]) > 6
        return "timestamp_ns" if is_fine else "timestamp", text
    value = builtin(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, decimal.Decimal) and value.is_finite():
        return _decimal(decimal.Decimal.__format__(value, "f"))
    if isinstance(value, numbers.Integral):
        return int(value) if -(2**63) <= int(value) < 2**63 else _decimal(str(int(value)))
    if isinstance(value, float | decimal.Decimal):
        return float(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(memoryview(value))
    if isinstance(value, Mapping):
        return "struct", [(str(key), item) for key, item in value.items()]
    if isinstance(value, list | tuple | set | frozenset):
        _require_no_rounding(value)
        return "list", list(value)
    if _has_zone_that_sql_lacks(value):
        return str(plain(value))  # Text takes the type of what it meets, or is refused.
    if isinstance(value, datetime.timedelta):
        return "interval", _microseconds(value)
    return _typed_text(value)


def _microseconds(value: datetime.timedelta) -> int:
    if getattr(value, "nanoseconds", 0):
        raise InvalidInputError(f"the parameter {value} is finer than a microsecond")
    microseconds = int(value // datetime.timedelta(microseconds=1))
    if abs(microseconds) >= 2**63:
        raise InvalidInputError(f"the parameter {value} is too long for an interval")
    return microseconds


def _has_zone_that_sql_lacks(value: Any) -> bool:
    """A TIMESTAMPTZ would cut the nanoseconds, and no column holds a time of day with an offset."""
    if isinstance(value, datetime.datetime):
        return value.utcoffset() is not None and getattr(value, "nanosecond", 0) != 0
    return isinstance(value, datetime.time) and value.tzinfo is not None


def _require_no_rounding(items: Iterable[Any]) -> None:
    """SQL gives the items of a list one type, at any depth, so one float makes floats of them all."""
    values = [builtin(item) for item in items]
    if any(isinstance(value, str) for value in values) and any(isinstance(value, Number) for value in values):
        raise InvalidInputError("a list cannot mix text and numbers, since its text would be read as numbers")
    if any(isinstance(value, float) for value in values):
        for value in values:
            if (
                isinstance(value, int)
                and abs(value) > 2**53
                and (abs(value) >= 2**127 or float(value) != value)
            ):
                raise InvalidInputError(f"{value} would be rounded in a list that has floats too")
    if inner := [
        item for value in values if isinstance(value, list | tuple | set | frozenset) for item in value
    ]:
        _require_no_rounding(inner)
    structs = [value for value in values if isinstance(value, Mapping)]
    for key in {key for struct in structs for key in struct}:
        _require_no_rounding(struct.get(key) for struct in structs)


def _typed_text(value: Any) -> tuple[str, str]:
    if isinstance(value, datetime.datetime) and value.utcoffset() is not None:
        name = "timestamptz_ns" if getattr(value, "nanosecond", 0) else "timestamptz"
        return name, value.astimezone(datetime.timezone.utc).isoformat()
    if isinstance(value, datetime.datetime):
        return "timestamp_ns" if getattr(value, "nanosecond", 0) else "timestamp", value.isoformat()
    if isinstance(value, datetime.date):
        return "date", value.isoformat()
    if isinstance(value, datetime.time):
        return "time", value.isoformat()
    if isinstance(value, uuid.UUID):
        return "uuid", str(value)
    raise InvalidInputError(f"a {type(value).__name__} cannot be a parameter")


def _decimal(text: str) -> tuple[str, str]:
    whole, _, fraction = text.lstrip("-").partition(".")
    whole = whole.lstrip("0")
    if len(whole + fraction) > _MOST_DIGITS:
        fraction = fraction.rstrip("0")
    if len(whole + fraction) > _MOST_DIGITS:
        raise InvalidInputError(
            f"the parameter {text} has over {_MOST_DIGITS} digits, which SQL would round; give a float, or text"
        )
    return f"decimal({max(len(whole + fraction), 1)}, {len(fraction)})", text
