"""What dbt and the macros ask of the catalog."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Optional, Union

import agate
from dbt.adapters.base import AdapterConfig, BaseRelation, ConstraintSupport, available
from dbt.adapters.base import Column as BaseColumn
from dbt.adapters.base.relation import InformationSchema
from dbt.adapters.capability import Capability, CapabilityDict, CapabilitySupport, Support
from dbt.adapters.contracts.relation import RelationType
from dbt.adapters.sql import SQLAdapter
from dbt_common.clients.agate_helper import table_from_rows
from dbt_common.contracts.constraints import ConstraintType
from dbt_common.contracts.metadata import CatalogTable, ColumnMetadata, StatsItem, TableMetadata
from dbt_common.exceptions import DbtRuntimeError

from bergy import _reflection, dbapi
from bergy._values import name_list, text_properties
from bergy.dbt import _column_types
from bergy.dbt._connections import BergyConnectionManager
from bergy.dbt._relations import OWN_CATALOG, BergyColumn, BergyRelation
from bergy.dbt._seeds import SeedColumn, number_type, read_columns, require_whole_numbers_fit

_CATALOG_COLUMNS = (
    "table_database",
    "table_schema",
    "table_name",
    "table_type",
    "table_comment",
    "table_owner",
    "column_name",
    "column_index",
    "column_type",
    "column_comment",
)


@dataclass
class BergyConfig(AdapterConfig):
    partition_by: Optional[Union[str, list[str]]] = None  # noqa: UP007, UP045
    sort_by: Optional[Union[str, list[str]]] = None  # noqa: UP007, UP045
    table_properties: Optional[dict[str, Any]] = None  # noqa: UP045


def _levels(relation: BaseRelation) -> list[str]:
    return BergyRelation.create(relation.database, relation.schema).levels()


def _plain_terms(terms: Sequence[str]) -> list[str]:
    """So that `Days("ts")` equals `day(ts)`, whether the terms are listed apart or in one text."""
    text = re.sub(r"""\s+as\s+[^\s,]+|[\s"`]""", "", ",".join(terms).lower())
    text = (
        re.sub(r"\b(year|month|day|hour)s\(", r"\1(", text)
        .replace("date(", "day(")
        .replace("date_hour(", "hour(")
    )
    return sorted(re.findall(r"[^,(]+(?:\([^)]*\))?", text))


class BergyAdapter(SQLAdapter):
    ConnectionManager = BergyConnectionManager
    Relation = BergyRelation
    Column = BergyColumn
    AdapterSpecificConfigs = BergyConfig

    CONSTRAINT_SUPPORT = {  # noqa: RUF012 - dbt's own is no ClassVar.
        kind: ConstraintSupport.ENFORCED
        if kind == ConstraintType.not_null
        else ConstraintSupport.NOT_SUPPORTED
        for kind in ConstraintType
    }
    _capabilities = CapabilityDict(
        {
            Capability.MicrobatchConcurrency: CapabilitySupport(support=Support.Full),
            Capability.GetCatalogForSingleRelation: CapabilitySupport(support=Support.Full),
        }
    )

    @classmethod
    def date_function(cls) -> str:
        return "now()"

    def valid_incremental_strategies(self) -> list[str]:
        return ["append", "merge", "delete+insert", "insert_overwrite", "microbatch"]

    def _session(self) -> dbapi.Connection:
        handle: dbapi.Connection = self.connections.get_thread_connection().handle
        return handle

    def _describe(self, relation: BaseRelation) -> _reflection.Description | None:
        with self.connections.exception_handler(f"DESCRIBE {relation}"):
            return _reflection.describe(self._session(), [*_levels(relation), str(relation.identifier)])

    # Namespaces and relations.

    def list_schemas(self, database: str) -> list[str]:
        if database.strip('"') != OWN_CATALOG:
            _, listed = self.execute(f"SHOW NAMESPACES IN {database}", fetch=True)
            return [str(name).removeprefix(database.strip('"') + ".") for (name,) in listed.rows]
        with self.connections.exception_handler("SHOW NAMESPACES"):
            return _reflection.namespaces(self._session())

    @available.parse(lambda *_, **__: False)
    def check_schema_exists(self, database: str, schema: str) -> bool:
        return schema.lower() in map(str.lower, self.list_schemas(database))

    @available.parse_none
    def create_schema(self, relation: BaseRelation) -> None:
        if parent := str(relation.schema).rpartition(".")[0]:
            self.create_schema(relation.incorporate(path={"schema": parent}))  # type: ignore[no-untyped-call]
        super().create_schema(relation)

    def list_relations_without_caching(self, schema_relation: BaseRelation) -> list[BaseRelation]:
        with self.connections.exception_handler(f"SHOW TABLES IN {schema_relation}"):
            found = _reflection.relations(self._session(), _levels(schema_relation))
        return [
            self.Relation.create(
                schema_relation.database,
                schema_relation.schema,
                name,
                RelationType.View if is_view else RelationType.Table,
            )
            for name, is_view in found.items()
        ]

    @available.parse_list
    def get_columns_in_relation(self, relation: BaseRelation) -> list[BaseColumn]:
        """In the types of queries, so that a temporary table's compare with a stored one's. Empty if it is missing."""
        if relation.schema and self._describe(relation) is None:
            return []
        return list(self.get_column_schema_from_query(f"FROM {relation.render()} LIMIT 0"))

    # For the macros.

    @available
    def quote_text(self, text: str) -> str:
        return _reflection.quoted_text(text)

    @available
    def table_clauses(self, config: Any) -> str:
        return _reflection.table_clauses(
            config.get("partition_by"), config.get("sort_by"), config.get("table_properties")
        )

    @available.parse_none
    def update_table_properties(self, relation: BaseRelation, properties: Mapping[str, Any] | None) -> None:
        """Of a table that is kept. It commits only if one has changed."""
        table = self._describe(relation) if properties else None
        if table is None:
            return
        wanted = text_properties(properties)
        if changed := {key: value for key, value in wanted.items() if table.properties.get(key) != value}:
            self.execute(
                f"ALTER TABLE {relation.render()} SET{_reflection.table_clauses(None, None, changed)}"
            )

    @available.parse_none
    def require_partitioning(self, relation: BaseRelation, partition_by: str | list[str] | None) -> None:
        """An overwrite goes by the table's partitions, so under others than the model's it would delete other rows."""
        table = self._describe(relation)
        terms = table.partition_by if table else []
        if _plain_terms(terms) != _plain_terms(name_list(partition_by or [])):
            raise DbtRuntimeError(
                f"{relation} is partitioned by ({', '.join(terms)}), which is not the model's partition_by, so"
                " insert_overwrite would replace other rows than it should. Run the model with --full-refresh"
            )

    # Changes of type.

    @available.parse(lambda *_, **__: "")
    def conversion_clause(self, relation: BaseRelation, name: str, new_type: str) -> str:
        """What ALTER COLUMN needs after the new type."""
        for column in self.get_columns_in_relation(relation):
            if column.name.lower() == name.lower() and not _column_types.widens(column.dtype, new_type):
                return " USING " + _column_types.converted(column.quoted, column.dtype, new_type)
        return ""

    @available.parse_list
    def type_changes(
        self, source: BaseRelation, target: BaseRelation, only_needed: bool = False
    ) -> list[dict[str, str]]:
        """For the target to take the source's rows. With `only_needed`, a column stays if their values fit it."""
        new_types = {column.name.lower(): column.dtype for column in self.get_columns_in_relation(source)}
        changes = []
        for column in self.get_columns_in_relation(target):
            old, new = column.dtype, new_types.get(column.name.lower(), column.dtype)
            wanted = _column_types.holding_both(old, new) or new
            if wanted == old:
                continue
            name = column.quoted
            if only_needed or (
                wanted == new and not _column_types.widens(old, new) and _column_types.narrows(old, new)
            ):
                can_stay = self._holds_for_all(source, _column_types.survives(name, new, old))
            else:
                # A bare NULL is an INTEGER, which says nothing about the column.
                can_stay = new == "INTEGER" and self._holds_for_all(source, f"{name} IS NULL")
            if not can_stay:
                changes.append({"column_name": column.name, "new_type": wanted})
        return changes

    def _holds_for_all(self, relation: BaseRelation, condition: str) -> bool:
        _, others = self.execute(
            f"SELECT 1 FROM {relation.render()} WHERE NOT ({condition}) LIMIT 1", fetch=True
        )
        return not others.rows

    def expand_column_types(self, goal: BaseRelation, current: BaseRelation) -> None:
        """dbt calls it before it merges into a snapshot. A rounded value would seem changed at every run."""
        for change in self.type_changes(goal, current, only_needed=True):
            self.alter_column_type(current, change["column_name"], change["new_type"])

    # Seeds.

    @available.parse_list
    def read_seed(self, table: agate.Table, delimiter: str | None) -> list[SeedColumn]:
        types = [self.convert_type(table, position) for position in range(len(table.columns))]
        return read_columns(table, types, delimiter or ",")

    @available.parse_none
    def insert_seed(self, relation: BaseRelation, columns: list[SeedColumn]) -> None:
        for column, stored in zip(columns, self.get_columns_in_relation(relation), strict=True):
            require_whole_numbers_fit(column, stored.dtype)
        statement = f"INSERT INTO {relation.render()} VALUES ({', '.join('?' * len(columns))})"
        with self.connections.exception_handler(statement):
            self._session().executemany(statement, zip(*(column.values for column in columns), strict=True))

    @classmethod
    def convert_number_type(cls, agate_table: agate.Table, col_idx: int) -> str:
        return number_type(agate_table.columns[col_idx].values_without_nulls())

    @classmethod
    def convert_integer_type(cls, agate_table: agate.Table, col_idx: int) -> str:
        return "BIGINT"

    @classmethod
    def convert_datetime_type(cls, agate_table: agate.Table, col_idx: int) -> str:
        has_zones = any(value.tzinfo for value in agate_table.columns[col_idx].values_without_nulls())
        return "TIMESTAMPTZ" if has_zones else "TIMESTAMP"

    # dbt docs.

    def get_catalog_for_single_relation(self, relation: BaseRelation) -> CatalogTable | None:
        found = self._describe(relation)
        if found is None:
            return None
        metadata = TableMetadata(
            type="BASE TABLE" if found.query is None else "VIEW",
            database=relation.database,
            schema=str(relation.schema),
            name=str(relation.identifier),
            comment=found.properties.get("comment"),
            owner=found.properties.get("owner"),
        )
        columns = {
            field.name: ColumnMetadata(str(field.field_type), position, field.name, field.doc or None)
            for position, field in enumerate(found.schema.fields, 1)
        }
        no_stats = StatsItem(
            "has_stats", "Has Stats?", False, False, "Indicates whether there are statistics for this table"
        )
        return CatalogTable(metadata=metadata, columns=columns, stats={"has_stats": no_stats})

    def _get_one_catalog(
        self,
        information_schema: InformationSchema,
        schemas: set[str],
        used_schemas: frozenset[tuple[str, str]],
    ) -> agate.Table:
        rows = [
            row
            for schema in sorted(schemas)
            for row in self._catalog_rows(information_schema.database, schema)
        ]
        texts = [name for name in _CATALOG_COLUMNS if name != "column_index"]
        return self._catalog_filter_table(table_from_rows(rows, _CATALOG_COLUMNS, texts), used_schemas)

    def _catalog_rows(self, database: str | None, schema: str) -> Iterator[tuple[Any, ...]]:
        for relation in self.list_relations_without_caching(self.Relation.create(database, schema)):
            if found := self.get_catalog_for_single_relation(relation):
                table = (
                    database,
                    schema,
                    relation.identifier,
                    found.metadata.type,
                    found.metadata.comment,
                    found.metadata.owner,
                )
                for column in found.columns.values():
                    yield *table, column.name, column.index, column.type, column.comment
