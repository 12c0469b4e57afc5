"""PyIceberg's wrappers of a filter's values. A plain value does as well."""

import datetime
import decimal
import uuid
from dataclasses import dataclass
from typing import Any

from bergy.exceptions import InvalidInputError
from bergy.utils.datetime import date_to_days, datetime_to_micros, days_to_date, micros_to_timestamp

__all__ = [
    "BinaryLiteral",
    "BooleanLiteral",
    "DateLiteral",
    "DecimalLiteral",
    "DoubleLiteral",
    "FixedLiteral",
    "FloatLiteral",
    "Literal",
    "LongLiteral",
    "StringLiteral",
    "TimeLiteral",
    "TimestampLiteral",
    "UUIDLiteral",
    "literal",
]


@dataclass(frozen=True)
class Literal:
    """The base of all literals."""

    value: Any

    def _unwrapped(self) -> Any:
        return self.value


class BooleanLiteral(Literal):
    """A bool."""


class LongLiteral(Literal):
    """An int."""


class FloatLiteral(Literal):
    """A float, for a column of 32 bits."""


class DoubleLiteral(Literal):
    """A float."""


class DecimalLiteral(Literal):
    """A Decimal."""


class StringLiteral(Literal):
    """A str."""


class BinaryLiteral(Literal):
    """Any number of bytes."""


class FixedLiteral(Literal):
    """As many bytes as the column has."""


class UUIDLiteral(Literal):
    """The 16 bytes of a UUID."""

    def _unwrapped(self) -> uuid.UUID:
        return uuid.UUID(bytes=self.value)


class DateLiteral(Literal):
    """Days since 1970."""

    def _unwrapped(self) -> datetime.date:
        return days_to_date(self.value)


class TimeLiteral(Literal):
    """Microseconds since midnight."""

    def _unwrapped(self) -> datetime.time:
        return micros_to_timestamp(self.value).time()


class TimestampLiteral(Literal):
    """Microseconds since 1970."""

    def _unwrapped(self) -> datetime.datetime:
        return micros_to_timestamp(self.value)


def literal(value: Any) -> Literal:
    """The literal that suits the value's type."""
    match value:
        case bool():
            return BooleanLiteral(value)
        case int():
            return LongLiteral(value)
        case float():
            return DoubleLiteral(value)
        case decimal.Decimal():
            return DecimalLiteral(value)
        case str():
            return StringLiteral(value)
        case bytes():
            return BinaryLiteral(value)
        case uuid.UUID():
            return UUIDLiteral(value.bytes)
        case datetime.datetime():
            return TimestampLiteral(datetime_to_micros(value))
        case datetime.date():
            return DateLiteral(date_to_days(value))
        case datetime.time():
            return TimeLiteral(datetime_to_micros(datetime.datetime.combine(days_to_date(0), value)))
    raise InvalidInputError(f"a {type(value).__name__} cannot be a literal")
