"""Types and fields to and from the specification's JSON."""

import datetime
import decimal
import math
import uuid
from collections.abc import Callable
from typing import Any

from bergy import types
from bergy._values import plain
from bergy.exceptions import InvalidInputError
from bergy.types import IcebergType, ListType, MapType, NestedField, PrimitiveType, StructType

Json = dict[str, Any]

# The types whose values JSON holds as text. Python has no type for nanoseconds, which stay text.
_FROM_TEXT: dict[type, Callable[[str], Any]] = {
    types.FloatType: float,
    types.DoubleType: float,
    types.DecimalType: decimal.Decimal,
    types.DateType: datetime.date.fromisoformat,
    types.TimeType: datetime.time.fromisoformat,
    types.TimestampType: datetime.datetime.fromisoformat,
    types.TimestamptzType: datetime.datetime.fromisoformat,
    types.UUIDType: uuid.UUID,
    types.BinaryType: bytes.fromhex,
    types.FixedType: bytes.fromhex,
}


def type_from_json(json: Json | str) -> IcebergType:
    if isinstance(json, str):
        return types._parse_primitive(json)
    if json["type"] == "list":
        return ListType(json["element-id"], type_from_json(json["element"]), json["element-required"])
    if json["type"] == "map":
        key, value = type_from_json(json["key"]), type_from_json(json["value"])
        return MapType(json["key-id"], key, json["value-id"], value, json["value-required"])
    return StructType(*map(field_from_json, json["fields"]))


def field_from_json(json: Json) -> NestedField:
    kind = type_from_json(json["type"])

    def default(key: str) -> Any:
        value = json.get(key)
        try:
            return (
                _FROM_TEXT[type(kind)](value)
                if isinstance(value, str) and type(kind) in _FROM_TEXT
                else value
            )
        except ValueError:  # A year that Python lacks.
            return value

    defaults = default("initial-default"), default("write-default")
    return NestedField(json["id"], json["name"], kind, json["required"], json.get("doc"), *defaults)


def type_to_json(kind: IcebergType) -> Json | str:
    if isinstance(kind, StructType):
        return {"type": "struct", "fields": [field_to_json(field) for field in kind.fields]}
    if isinstance(kind, ListType | MapType):
        json: Json = {"type": "list" if isinstance(kind, ListType) else "map"}
        for field in kind._children():
            json[field.name] = type_to_json(field.field_type)
            json |= {f"{field.name}-id": field.field_id, f"{field.name}-required": field.required}
        return json
    if not isinstance(kind, PrimitiveType):
        raise InvalidInputError(f"{kind!r} is not a type from bergy.types")
    return str(kind)


def field_to_json(field: NestedField) -> Json:
    return {
        "id": field.field_id,
        "name": field.name,
        "type": type_to_json(field.field_type),
        "required": field.required,
        "doc": field.doc,
        "initial-default": _default_to_json(field.initial_default, field),
        "write-default": _default_to_json(field.write_default, field),
    }


def _default_to_json(value: Any, field: NestedField) -> Any:
    is_struct = isinstance(field.field_type, StructType)
    if is_struct and isinstance(value, dict) and not all(str(key).isdigit() for key in value):
        raise InvalidInputError(
            f"the default of the struct '{field.name}' is {{}}; give its fields their own"
        )
    if isinstance(value, list | dict):
        return value
    value = plain(value)
    kind = str(field.field_type)
    # As text, a count could pass for ISO 8601, and the hexadecimal digits of bytes for a number or a string.
    is_count = isinstance(value, int | float) and kind.startswith(("date", "time"))
    if is_count or (isinstance(value, bytes) and not kind.startswith(("binary", "fixed", "uuid", "geo"))):
        raise InvalidInputError(f"the default {value!r} of '{field.name}' is no value of its type, {kind}")
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value.hex() if isinstance(value, bytes) else value
