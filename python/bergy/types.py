"""Iceberg's types, under PyIceberg's names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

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


@dataclass(frozen=True)
class NestedField:
    """A column, or a member of a nested type. Defaults need format version 3."""

    field_id: int
    name: str
    field_type: IcebergType
    required: bool = False
    doc: str | None = None
    initial_default: Any = None
    write_default: Any = None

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

    def __init__(self, *members: NestedField, fields: tuple[NestedField, ...] = ()) -> None:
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
        element: IcebergType | None = None,
        element_required: bool = True,
        *,
        element_type: IcebergType | None = None,
    ) -> None:
        if (element is None) == (element_type is None):
            raise TypeError("ListType needs either element or element_type")
        vars(self).update(
            element_id=element_id, element_type=element or element_type, element_required=element_required
        )

    @property
    def element_field(self) -> NestedField:
        return NestedField(self.element_id, "element", self.element_type, self.element_required)

    def _children(self) -> tuple[NestedField, ...]:
        return (self.element_field,)

    def __str__(self) -> str:
        return f"list<{self.element_type}>"


@dataclass(frozen=True)
class MapType(IcebergType):
    """Keys, which are never NULL, with a value each."""

    key_id: int
    key_type: IcebergType
    value_id: int
    value_type: IcebergType
    value_required: bool = True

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
