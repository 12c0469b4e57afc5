"""Iceberg's types, under PyIceberg's names."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from bergy import exceptions

__all__ = [
    "BinaryType",
    "BooleanType",
    "DateType",
    "DecimalType",
    "DoubleType",
    "FixedType",
    "FloatType",
    "GeographyType",
    "GeometryType",
    "IcebergType",
    "IntegerType",
    "ListType",
    "LongType",
    "MapType",
    "NestedField",
    "PrimitiveType",
    "StringType",
    "StructType",
    "TimeType",
    "TimestampNanoType",
    "TimestampType",
    "TimestamptzNanoType",
    "TimestamptzType",
    "UUIDType",
    "UnknownType",
    "VariantType",
]


class IcebergType:
    """The base of all types. They are immutable, and equal if they say the same."""

    @property
    def is_primitive(self) -> bool:
        return isinstance(self, PrimitiveType)

    @property
    def is_struct(self) -> bool:
        return isinstance(self, StructType)

    def _children(self) -> tuple[NestedField, ...]:
        return ()


class PrimitiveType(IcebergType):
    """A type without fields. `str` gives the specification's spelling."""

    _spelling: ClassVar[str]

    def __init_subclass__(cls, spelling: str = "") -> None:
        cls._spelling = spelling

    def __str__(self) -> str:
        return self._spelling

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(self._spelling)


class BooleanType(PrimitiveType, spelling="boolean"):
    """True or false."""


class IntegerType(PrimitiveType, spelling="int"):
    """A signed integer of 32 bits."""


class LongType(PrimitiveType, spelling="long"):
    """A signed integer of 64 bits."""


class FloatType(PrimitiveType, spelling="float"):
    """A floating-point number of 32 bits."""


class DoubleType(PrimitiveType, spelling="double"):
    """A floating-point number of 64 bits."""


class DateType(PrimitiveType, spelling="date"):
    """A day of the calendar."""


class TimeType(PrimitiveType, spelling="time"):
    """A time of day, in microseconds."""


class TimestampType(PrimitiveType, spelling="timestamp"):
    """A date and time without a zone, in microseconds."""


class TimestamptzType(PrimitiveType, spelling="timestamptz"):
    """An instant, in microseconds."""


class TimestampNanoType(PrimitiveType, spelling="timestamp_ns"):
    """A date and time without a zone, in nanoseconds. Needs format version 3."""


class TimestamptzNanoType(PrimitiveType, spelling="timestamptz_ns"):
    """An instant, in nanoseconds. Needs format version 3."""


class StringType(PrimitiveType, spelling="string"):
    """Text in UTF-8."""


class UUIDType(PrimitiveType, spelling="uuid"):
    """A universally unique identifier."""


class BinaryType(PrimitiveType, spelling="binary"):
    """Any number of bytes."""


class UnknownType(PrimitiveType, spelling="unknown"):
    """Always NULL, until the column is given a type. Needs format version 3."""


class VariantType(PrimitiveType, spelling="variant"):
    """Semi-structured values. Needs format version 3."""


@dataclass(frozen=True)
class FixedType(PrimitiveType):
    """Exactly `length` bytes."""

    length: int

    def __str__(self) -> str:
        return f"fixed[{self.length}]"


@dataclass(frozen=True)
class DecimalType(PrimitiveType):
    """An exact number of up to 38 digits, `scale` of them after the point."""

    precision: int
    scale: int

    def __str__(self) -> str:
        return f"decimal({self.precision}, {self.scale})"


@dataclass(frozen=True)
class GeometryType(PrimitiveType):
    """Shapes on a plane, as WKB. Needs format version 3."""

    crs: str = "OGC:CRS84"

    def __str__(self) -> str:
        return "geometry" if self == GeometryType() else f"geometry({self.crs})"


@dataclass(frozen=True)
class GeographyType(PrimitiveType):
    """Shapes on the globe, as WKB. Needs format version 3."""

    crs: str = "OGC:CRS84"
    algorithm: str = "spherical"

    def __str__(self) -> str:
        return "geography" if self == GeographyType() else f"geography({self.crs}, {self.algorithm})"


_SIMPLE = {kind._spelling: kind for kind in PrimitiveType.__subclasses__() if kind._spelling}


def _parse_primitive(text: str) -> PrimitiveType:
    """From the specification's spelling, or from PyIceberg's, which quotes the arguments of the spatial types."""
    name, _, rest = re.sub(r"\[(\d+)\]$", r"(\1)", text.strip()).partition("(")
    name, rest = name.strip().lower(), rest.removesuffix(")")
    parts = [rest] if name == "geometry" else rest.rsplit(",", 1)
    arguments = [re.sub(r"^(['\"])(.*)\1$", r"\2", part.strip()) for part in parts if part]
    numbers = [int(each) for each in arguments if each.isdigit()]
    match name:
        case "geometry":
            return GeometryType(*arguments)
        case "geography":
            return GeographyType(*arguments)
        case "decimal" if len(numbers) == 2:
            return DecimalType(*numbers)
        case "fixed" if len(numbers) == len(arguments) == 1:
            return FixedType(*numbers)
    if name not in _SIMPLE or arguments:
        raise exceptions.InvalidInputError(f"{text!r} is not a type; nested types come from bergy.types")
    return _SIMPLE[name]()


def _type_of(kind: IcebergType | str) -> IcebergType:
    return _parse_primitive(kind) if isinstance(kind, str) else kind


def _pass_over(owner: object, arguments: Mapping[str, object]) -> None:
    """PyIceberg ignores the arguments that it does not know, so scripts have some. `type` only repeats the class."""
    for name in arguments.keys() - {"type"}:
        message = f"{type(owner).__name__} has no argument {name!r}, and ignores it"
        warnings.warn(message, exceptions.Warning, stacklevel=3)


@dataclass(frozen=True, init=False)
class NestedField:
    """A column, or a member of a nested type. A primitive type may be text. Defaults need format version 3."""

    field_id: int
    name: str
    field_type: IcebergType
    required: bool
    doc: str | None
    initial_default: Any
    write_default: Any

    def __init__(
        self,
        field_id: int | None = None,
        name: str | None = None,
        field_type: IcebergType | str | None = None,
        required: bool = False,
        doc: str | None = None,
        initial_default: Any = None,
        write_default: Any = None,
        **more: Any,
    ) -> None:
        """`id` and `type`, as JSON has them, do for `field_id` and `field_type`."""
        field_id, field_type = more.pop("id", field_id), more.pop("type", field_type)
        if field_id is None or name is None or field_type is None:
            raise TypeError("NestedField needs a field_id, a name and a field_type")
        _pass_over(self, more)
        vars(self).update(
            field_id=field_id,
            name=name,
            field_type=_type_of(field_type),
            required=required,
            doc=doc,
            initial_default=initial_default,
            write_default=write_default,
        )

    @property
    def optional(self) -> bool:
        return not self.required

    def __str__(self) -> str:
        text = (
            f"{self.field_id}: {self.name}: {'required' if self.required else 'optional'} {self.field_type}"
        )
        return f"{text} ({self.doc})" if self.doc else text


@dataclass(frozen=True, init=False)
class StructType(IcebergType):
    """Named fields, in order."""

    fields: tuple[NestedField, ...]

    def __init__(self, *members: NestedField, fields: tuple[NestedField, ...] = (), **more: object) -> None:
        _pass_over(self, more)
        object.__setattr__(self, "fields", members + tuple(fields))

    def field(self, field_id: int) -> NestedField | None:
        return next((field for field in self.fields if field.field_id == field_id), None)

    def field_by_name(self, name: str) -> NestedField | None:
        return next((field for field in self.fields if field.name == name), None)

    def _children(self) -> tuple[NestedField, ...]:
        return self.fields

    def __str__(self) -> str:
        return f"struct<{', '.join(map(str, self.fields))}>"


@dataclass(frozen=True, init=False)
class ListType(IcebergType):
    """Any number of elements of one type, which is given as `element` or as `element_type`."""

    element_id: int
    element_type: IcebergType
    element_required: bool

    def __init__(
        self,
        element_id: int,
        element: IcebergType | str | None = None,
        element_required: bool = True,
        *,
        element_type: IcebergType | str | None = None,
        **more: object,
    ) -> None:
        given = [_type_of(kind) for kind in (element, element_type) if kind is not None]
        if len(given) != 1:
            raise TypeError("ListType needs either element or element_type")
        _pass_over(self, more)
        vars(self).update(element_id=element_id, element_type=given[0], element_required=element_required)

    @property
    def element_field(self) -> NestedField:
        return NestedField(self.element_id, "element", self.element_type, self.element_required)

    def _children(self) -> tuple[NestedField, ...]:
        return (self.element_field,)

    def __str__(self) -> str:
        return f"list<{self.element_type}>"


@dataclass(frozen=True, init=False)
class MapType(IcebergType):
    """Keys, which are never NULL, with a value each."""

    key_id: int
    key_type: IcebergType
    value_id: int
    value_type: IcebergType
    value_required: bool

    def __init__(
        self,
        key_id: int,
        key_type: IcebergType | str,
        value_id: int,
        value_type: IcebergType | str,
        value_required: bool = True,
        **more: object,
    ) -> None:
        _pass_over(self, more)
        vars(self).update(
            key_id=key_id,
            key_type=_type_of(key_type),
            value_id=value_id,
            value_type=_type_of(value_type),
            value_required=value_required,
        )

    @property
    def key_field(self) -> NestedField:
        return NestedField(self.key_id, "key", self.key_type, True)

    @property
    def value_field(self) -> NestedField:
        return NestedField(self.value_id, "value", self.value_type, self.value_required)

    def _children(self) -> tuple[NestedField, ...]:
        return self.key_field, self.value_field

    def __str__(self) -> str:
        return f"map<{self.key_type}, {self.value_type}>"
