"""Iceberg's types as SQLAlchemy's, and SQLAlchemy's as bergy's SQL spells them."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import types as sql
from sqlalchemy.sql import sqltypes, type_api
from sqlalchemy.sql.compiler import GenericTypeCompiler

from bergy import types
from bergy._parameters import describe
from bergy.sqlalchemy._json import JsonKey, JsonPath

AnyType = sql.TypeEngine[Any]
TypeArgument = AnyType | type[AnyType]

# A bare DECIMAL has no fraction in Iceberg, and would round every value.
_UNSTATED_DIGITS = 38, 18
_BITS_OF_FLOAT = 24


def _instance(kind: TypeArgument) -> AnyType:
    return kind() if isinstance(kind, type) else kind


class STRUCT(sql.TypeEngine[dict[str, Any]]):
    """Its values are dicts: `STRUCT({"city": String, "zip": Integer})`."""

    __visit_name__ = "STRUCT"
    hashable = False

    def __init__(self, fields: Mapping[str, TypeArgument] | Iterable[tuple[str, TypeArgument]]) -> None:
        self.fields = tuple((name, _instance(kind)) for name, kind in dict(fields).items())

    @property
    def python_type(self) -> type[dict[str, Any]]:
        return dict


class MAP(sql.TypeEngine[dict[Any, Any]]):
    """Its values are dicts: `MAP(String, Integer)`."""

    __visit_name__ = "MAP"
    hashable = False

    def __init__(self, key_type: TypeArgument, value_type: TypeArgument) -> None:
        self.key_type, self.value_type = _instance(key_type), _instance(value_type)

    @property
    def python_type(self) -> type[dict[Any, Any]]:
        return dict


class NamedType(sql.UserDefinedType[Any]):
    """One that SQLAlchemy has no class for, by its name in SQL: `NamedType("VARIANT")`."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: Any) -> str:
        return self.name


class _List(sql.ARRAY[Any]):
    """SQLAlchemy's own ARRAY gives its items' types no say."""

    def _processor(self, item: Any, collection: type) -> Any:
        def process(value: Any) -> Any:
            return (
                None
                if value is None
                else self._apply_item_processor(value, item, self.dimensions, collection)
            )

        return process

    def bind_processor(self, dialect: Any) -> Any:
        return self._processor(self.item_type.dialect_impl(dialect).bind_processor(dialect), list)

    def result_processor(self, dialect: Any, coltype: object) -> Any:
        item = self.item_type.dialect_impl(dialect).result_processor(dialect, coltype)
        return self._processor(item, tuple if self.as_tuple else list) if item or self.as_tuple else None


class _Binary(sql.LargeBinary):
    def literal_processor(self, dialect: Any) -> Any:
        return lambda value: f"from_hex('{bytes(value).hex()}')"


class _Interval(type_api.NativeForEmulated, sqltypes._AbstractInterval):
    """SQLAlchemy's own Interval is a time after 1970, with which no query can compute."""

    __visit_name__ = "INTERVAL"
    native = True

    @classmethod
    def adapt_emulated_to_native(cls, impl: Any, **_: Any) -> "_Interval":
        return cls()

    @property
    def python_type(self) -> type[datetime.timedelta]:
        return datetime.timedelta

    def literal_processor(self, dialect: Any) -> Any:
        return lambda value: f"to_microseconds({describe(value)[1]})"


ADAPTED_TYPES: dict[type[AnyType], type[AnyType]] = {
    sql.ARRAY: _List,
    sql.Interval: _Interval,
    sql.LargeBinary: _Binary,
    sql.JSON.JSONIndexType: JsonKey,
    sql.JSON.JSONPathType: JsonPath,
}

_SIMPLE_TYPES: dict[type[types.IcebergType], AnyType] = {
    types.BooleanType: sql.BOOLEAN(),
    types.IntegerType: sql.INTEGER(),
    types.LongType: sql.BIGINT(),
    types.FloatType: sql.REAL(),
    types.DoubleType: sql.DOUBLE(),
    types.DateType: sql.DATE(),
    types.TimeType: sql.TIME(),
    types.TimestampType: sql.TIMESTAMP(),
    types.TimestamptzType: sql.TIMESTAMP(timezone=True),
    types.StringType: sql.VARCHAR(),
    types.UUIDType: sql.UUID(),
    types.BinaryType: sql.BLOB(),
}


def reflected(kind: types.IcebergType) -> AnyType:
    if isinstance(kind, types.DecimalType):
        return sql.DECIMAL(kind.precision, kind.scale)
    if isinstance(kind, types.StructType):
        return STRUCT((field.name, reflected(field.field_type)) for field in kind.fields)
    if isinstance(kind, types.MapType):
        return MAP(reflected(kind.key_type), reflected(kind.value_type))
    if isinstance(kind, types.ListType):
        item = reflected(kind.element_type)
        if isinstance(item, sql.ARRAY):
            return sql.ARRAY(item.item_type, dimensions=(item.dimensions or 1) + 1)
        return sql.ARRAY(item, dimensions=1)
    simple = _SIMPLE_TYPES.get(type(kind))
    return NamedType(str(kind)) if simple is None else simple.copy()


class TypeCompiler(GenericTypeCompiler):
    """Each name means the same in a column's definition and in a CAST."""

    def _text(self, type_: Any, **_: Any) -> str:
        return "VARCHAR"

    def _bytes(self, type_: Any, **_: Any) -> str:
        return "BLOB"

    visit_CHAR = visit_NCHAR = visit_VARCHAR = visit_NVARCHAR = visit_TEXT = visit_CLOB = visit_NCLOB = _text
    visit_JSON = _text
    visit_BINARY = visit_VARBINARY = _bytes

    def visit_FLOAT(self, type_: Any, **_: Any) -> str:
        return "FLOAT" if type_.precision is not None and type_.precision <= _BITS_OF_FLOAT else "DOUBLE"

    def visit_NUMERIC(self, type_: Any, **_: Any) -> str:
        precision, scale = _UNSTATED_DIGITS if type_.precision is None else (type_.precision, 0)
        return f"DECIMAL({precision}, {scale if type_.scale is None else type_.scale})"

    visit_DECIMAL = visit_NUMERIC

    def visit_TIMESTAMP(self, type_: Any, **_: Any) -> str:
        return "TIMESTAMPTZ" if type_.timezone else "TIMESTAMP"

    visit_DATETIME = visit_TIMESTAMP

    def visit_INTERVAL(self, type_: Any, **_: Any) -> str:
        return "INTERVAL"

    def visit_ARRAY(self, type_: sql.ARRAY[Any], **options: Any) -> str:
        return self.process(type_.item_type, **options) + "[]" * (type_.dimensions or 1)

    def visit_STRUCT(self, type_: STRUCT, **options: Any) -> str:
        quote = self.dialect.identifier_preparer.quote
        return f"STRUCT({', '.join(f'{quote(name)} {self.process(kind, **options)}' for name, kind in type_.fields)})"

    def visit_MAP(self, type_: MAP, **options: Any) -> str:
        return f"MAP({self.process(type_.key_type, **options)}, {self.process(type_.value_type, **options)})"
