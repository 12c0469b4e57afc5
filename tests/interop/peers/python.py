"""PyIceberg."""

import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg import expressions, types
from pyiceberg.catalog import load_catalog

from peers.rows import Row, rows_of

COMPARISONS: dict[str, Callable[..., expressions.BooleanExpression]] = {
    "=": expressions.EqualTo,
    "<": expressions.LessThan,
    ">=": expressions.GreaterThanOrEqual,
}


class PyIceberg:
    def __init__(self, catalog: Path | Mapping[str, str]) -> None:
        """Takes a warehouse with its SQLite catalog, or the properties of any catalog."""
        if isinstance(catalog, Path):
            catalog.mkdir(parents=True, exist_ok=True)
            catalog = {"uri": f"sqlite:///{catalog}/catalog.db", "warehouse": catalog.as_uri()}
        self.catalog = load_catalog("default", **catalog)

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
