"""PyIceberg, on the SQLite catalog of a warehouse."""

import uuid
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg import expressions, types
from pyiceberg.catalog.sql import SqlCatalog

from peers.rows import Row, rows_of

COMPARISONS: dict[str, Callable[..., expressions.BooleanExpression]] = {
    "=": expressions.EqualTo,
    "<": expressions.LessThan,
    ">=": expressions.GreaterThanOrEqual,
}


class PyIceberg:
    def __init__(self, warehouse: Path) -> None:
        warehouse.mkdir(parents=True, exist_ok=True)
        uri = f"sqlite:///{warehouse}/catalog.db"
        self.catalog = SqlCatalog("default", uri=uri, warehouse=warehouse.as_uri())

    def read(self, table: str) -> list[Row]:
        return rows_of(self.catalog.load_table(table).scan().to_arrow())

    def append(self, table: str, rows: pa.Table) -> None:
        self.catalog.load_table(table).append(rows)

    def ids_where(self, table: str, column: str, operator: str, value: Any) -> list[int]:
        loaded = self.catalog.load_table(table)
        if operator == "IS NULL":
            condition: expressions.BooleanExpression = expressions.IsNull(term=expressions.Reference(column))
        else:
            condition = COMPARISONS[operator](column, _literal(loaded.schema().find_type(column), value))
        return sorted(loaded.scan(condition, selected_fields=("id",)).to_arrow()["id"].to_pylist())


def _literal(kind: types.IcebergType, plain: Any) -> Any:
    match kind:
        case types.DecimalType():
            return Decimal(plain)
        case types.TimestamptzType():
            return f"{plain}+00:00"
        case types.UUIDType():
            return uuid.UUID(plain)
        case types.BinaryType() | types.FixedType():
            return bytes.fromhex(plain)
    return plain
