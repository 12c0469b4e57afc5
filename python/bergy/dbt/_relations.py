"""How dbt names tables and views, and describes their columns."""

import re
from dataclasses import dataclass

from dbt.adapters.base import BaseRelation, Column

# What SQL calls the catalog that a session starts in.
OWN_CATALOG = "iceberg"

# The types of queries that a table stores as others.
_STORED_TYPES = {
    "TINYINT": "INTEGER",
    "SMALLINT": "INTEGER",
    "UTINYINT": "INTEGER",
    "USMALLINT": "INTEGER",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20,0)",
    "HUGEINT": "DECIMAL(38,0)",
    "TIMESTAMP_S": "TIMESTAMP",
    "TIMESTAMP_MS": "TIMESTAMP",
    "JSON": "VARCHAR",
}


def stored_type(name: str) -> str:
    """So that a query's column compares equal to the column that was made from it."""
    if name.startswith("ENUM("):
        return "VARCHAR"
    # A word that a space follows is the name of a struct's field.
    return re.sub(
        r'"(?:[^"]|"")*"|\b\w+(?=[,)\[]|$)', lambda found: _STORED_TYPES.get(found[0], found[0]), name
    )


@dataclass(frozen=True, eq=False, repr=False)
class BergyRelation(BaseRelation):
    """A database is a catalog, and a schema is a namespace with dots between its levels."""

    require_alias: bool = False

    def levels(self) -> list[str]:
        """Of its namespace. The profile's own catalog is left out, so that a view reads the same under any name."""
        catalog = [self.database] if self.database not in (None, OWN_CATALOG) else []
        return [*catalog, *(self.schema.split(".") if self.schema else [])]

    def render(self) -> str:
        parts = []
        if self.include_policy.database and self.database not in (None, OWN_CATALOG):
            parts.append((self.database, self.quote_policy.database))
        if self.include_policy.schema and self.schema:
            parts += [(level, self.quote_policy.schema) for level in self.schema.split(".")]
        if self.include_policy.identifier and self.identifier:
            parts.append((self.identifier, self.quote_policy.identifier))
        texts = [self.quoted(name) if is_quoted else str(name) for name, is_quoted in parts]  # type: ignore[no-untyped-call]
        return ".".join(texts) if texts or not self.database else self.database


@dataclass
class BergyColumn(Column):
    """`dtype` is the whole type. Text has no length."""

    @property
    def data_type(self) -> str:
        return self.dtype

    def is_string(self) -> bool:
        return self.dtype.lower() in ("varchar", "string", "text")

    def is_numeric(self) -> bool:
        return re.fullmatch(r"(decimal|numeric)(\([\d, ]*\))?", self.dtype.lower()) is not None

    def can_expand_to(self, other_column: Column) -> bool:
        return False

    @classmethod
    def string_type(cls, size: int) -> str:
        return "VARCHAR"
