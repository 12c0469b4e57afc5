"""Python's dates and times to and from Iceberg's counts since 1970. A time without a zone is in UTC."""

from datetime import date, datetime, timedelta, timezone

__all__ = [
    "date_to_days",
    "datetime_to_micros",
    "datetime_to_millis",
    "days_to_date",
    "micros_to_timestamp",
    "micros_to_timestamptz",
    "millis_to_datetime",
]

_EPOCH = datetime(1970, 1, 1)


def date_to_days(date_val: date) -> int:
    return date_val.toordinal() - _EPOCH.toordinal()


def days_to_date(days: int) -> date:
    return date.fromordinal(_EPOCH.toordinal() + days)


def datetime_to_micros(dt: datetime) -> int:
    since = dt.replace(tzinfo=None) - _EPOCH - (dt.utcoffset() or timedelta(0))
    return since // timedelta(microseconds=1)


def datetime_to_millis(dt: datetime) -> int:
    return datetime_to_micros(dt) // 1000


def micros_to_timestamp(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def micros_to_timestamptz(micros: int) -> datetime:
    return micros_to_timestamp(micros).replace(tzinfo=timezone.utc)


def millis_to_datetime(millis: int) -> datetime:
    return micros_to_timestamp(millis * 1000)
