"""Python's values in the plain forms that the library takes."""

import datetime
import decimal
import numbers
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from bergy.exceptions import InvalidInputError

Plain = bool | int | float | str | bytes | None

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


def builtin(value: Any) -> Any:
    """NumPy's, PyArrow's and pandas' scalars as Python's own."""
    package = type(value).__module__.partition(".")[0]
    if package == "numpy" and value.ndim == 0 and value.dtype.kind == "M":
        return None if str(value) == "NaT" else str(value)  # As an object, one in nanoseconds is an int.
    if package == "numpy" and value.dtype.kind == "m":
        return value.astype("timedelta64[us]").tolist()
    if package == "numpy":
        return value.tolist()
    if package == "pyarrow" and hasattr(value, "as_py"):
        return value.as_py()
    return None if package == "pandas" and type(value).__name__ in ("NAType", "NaTType") else value


def plain(value: Any) -> Plain:
    """A literal. Text takes the type of the column that it meets."""
    value = builtin(value)
    if value is None or isinstance(value, bool | float | str | bytes):
        return value
    if isinstance(value, numbers.Integral):
        return int(value) if -(2**63) <= int(value) < 2**63 else str(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return value.astimezone(datetime.timezone.utc).isoformat()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal | uuid.UUID):
        return str(value)
    raise InvalidInputError(f"a {type(value).__name__} cannot be a literal")


def milliseconds(moment: datetime.datetime | int | None) -> int | None:
    """Since 1970. A time without a zone is in UTC."""
    if not isinstance(moment, datetime.datetime):
        return moment
    aware = moment if moment.tzinfo else moment.replace(tzinfo=datetime.timezone.utc)
    return (aware - _EPOCH) // datetime.timedelta(milliseconds=1)


def text_properties(properties: Mapping[str, object] | None) -> dict[str, str]:
    """Numbers and booleans as Iceberg spells them."""
    texts = {}
    for key, value in (properties or {}).items():
        if value is None:
            raise InvalidInputError(f"the property {key} cannot be None")
        texts[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return texts


def name_list(names: Iterable[str]) -> list[str]:
    """Text is one name, not its letters."""
    return [names] if isinstance(names, str) else list(names)
