"""Catalogs, which give tables their names."""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from bergy import _native, exceptions
from bergy._inputs import schema_of
from bergy._values import name_list, text_properties
from bergy.catalog._temporary import temporary_settings
from bergy.dbapi import Connection
from bergy.loading import LoadOptions, LoadResult, _load
from bergy.partitioning import PartitionSpec
from bergy.rows import Result
from bergy.syncing import SyncOptions, SyncProgress, _sync
from bergy.table import Table, Transaction
from bergy.table.sorting import NullOrder, SortDirection, SortOrder
from bergy.view import View, ViewMetadata, ViewVersion

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from bergy._parameters import Parameters

__all__ = ["Catalog", "DroppedTable", "PropertiesUpdateSummary", "load_catalog"]

Identifier = tuple[str, ...]
Name = str | Identifier
Properties = Mapping[str, object] | None
Location = str | os.PathLike[str]

_DEFAULT_NAMESPACE = ["default"]
_CLASSES = {
    "glue": ("glue", "GlueCatalog"),
    "hive": ("hive", "HiveCatalog"),
    "in-memory": ("memory", "InMemoryCatalog"),
    "rest": ("rest", "RestCatalog"),
    "sql": ("sql", "SqlCatalog"),
}


@dataclass(frozen=True)
class PropertiesUpdateSummary:
    """The keys that were removed and set, and those that were not there to remove."""

    removed: list[str]
    updated: list[str]
    missing: list[str]


@dataclass(frozen=True)
class DroppedTable:
    """A table that `undrop_table` can bring back until `expires_at_ms`. The `id` tells apart several of one name."""

    identifier: Identifier
    id: str
    dropped_at_ms: int
    expires_at_ms: int
    metadata_location: str


def load_catalog(name: str | None = None, **properties: object) -> Catalog:
    """The catalog of that name in bergy's or PyIceberg's configuration, with `properties` over its own.

    Without a configuration, the properties describe it: `load_catalog(warehouse="lake")`, or
    `load_catalog("prod", uri="https://...", token="...")`. With none, it is the SQLite catalog in `./warehouse`.
    A `uri` or a `warehouse` without a name takes nothing from the configuration.
    """
    found, settings = _native.configured_catalog(name, text_properties(properties), True)
    return _open(found, settings)


def _open(name: str, properties: dict[str, str]) -> Catalog:
    """As the class that PyIceberg has for its kind."""
    kind = _native.catalog_type(properties)
    if kind not in _CLASSES:
        return Catalog(name, **properties)
    module, class_name = _CLASSES[kind]
    subclass: type[Catalog] = getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    catalog = subclass(name, **{"type": kind, **properties})
    catalog.properties = properties
    return catalog


class Catalog:
    """Names tables and views, and points to the current metadata of each. Any number of threads may use it.

    A name is text such as `"sales.orders"`, or a tuple of its levels. A table's name of one level is in the namespace
    `default`, which need not be created. Nothing is created on disk until something is written.
    """

    _type: ClassVar[str | None] = None

    def __init__(self, name: str = "default", **properties: object) -> None:
        self.name = name
        self.properties = text_properties({"type": self._type, **properties} if self._type else properties)
        is_temporary = _native.catalog_type(self.properties) == "in-memory"
        self._settings = temporary_settings(self, self.properties) if is_temporary else self.properties
        self._native = _native.Catalog.open(name, self._settings)
        self._connections = threading.local()

    @staticmethod
    def identifier_to_tuple(identifier: Name) -> Identifier:
        return tuple(_levels(identifier))

    @staticmethod
    def namespace_from(identifier: Name) -> Identifier:
        """All of a table's name but its last level."""
        return tuple(_levels(identifier)[:-1])

    @staticmethod
    def table_name_from(identifier: Name) -> str:
        return _levels(identifier)[-1]

    @staticmethod
    def namespace_to_string(identifier: Name) -> str:
        return ".".join(_levels(identifier))

    def create_namespace(self, namespace: Name, properties: Properties = None) -> None:
        if not "".join(namespace).strip():
            raise exceptions.NoSuchNamespaceError("a namespace needs a name")
        with _renamed(exceptions.AlreadyExistsError, exceptions.NamespaceAlreadyExistsError):
            self._native.create_namespace(_levels(namespace), text_properties(properties))

    def create_namespace_if_not_exists(self, namespace: Name, properties: Properties = None) -> None:
        with contextlib.suppress(exceptions.NamespaceAlreadyExistsError):
            self.create_namespace(namespace, properties)

    def namespace_exists(self, namespace: Name) -> bool:
        """`default` does so once it has been created or used."""
        levels = _levels(namespace)
        return self._native.namespace_exists(levels) and self._is_on_record(levels)

    def list_namespaces(self, namespace: Name = ()) -> list[Identifier]:
        """Those directly below the given one, sorted."""
        with _in_namespace():
            found = self._native.list_namespaces(_levels(namespace))
        return [tuple(levels) for levels in found if self._is_on_record(levels)]

    def drop_namespace(self, namespace: Name) -> None:
        """Raises NamespaceNotEmptyError unless it is empty."""
        with _in_namespace():
            self._native.drop_namespace(_levels(namespace))

    def load_namespace_properties(self, namespace: Name) -> dict[str, str]:
        with _in_namespace():
            return self._native.namespace_properties(_levels(namespace))

    def update_namespace_properties(
        self, namespace: Name, removals: Iterable[str] | None = None, updates: Properties = None
    ) -> PropertiesUpdateSummary:
        before, unwanted, texts = (
            self.load_namespace_properties(namespace),
            sorted(name_list(removals or ())),
            text_properties(updates),
        )
        self._native.update_namespace_properties(_levels(namespace), texts, unwanted)
        return PropertiesUpdateSummary(
            [key for key in unwanted if key in before],
            list(texts),
            [key for key in unwanted if key not in before],
        )

    def create_table(
        self,
        identifier: Name,
        schema: Any,
        location: Location | None = None,
        partition_spec: PartitionSpec | Iterable[str] = (),
        sort_order: SortOrder | None = None,
        properties: Properties = None,
    ) -> Table:
        """`schema` is ours, an Arrow schema, or a frame. A frame gives only its columns; `append` adds its rows.

        `partition_spec` may be a list such as `["region", "day(ts)"]`. The property `format-version` chooses the version, which is 2 by default.
        """
        levels = _table_levels(identifier)
        definition = _definition(schema, location, partition_spec, sort_order, properties)
        with self._naming(identifier):
            return self._table(levels, self._native.create_table(levels, *definition))

    def create_table_if_not_exists(
        self,
        identifier: Name,
        schema: Any,
        location: Location | None = None,
        partition_spec: PartitionSpec | Iterable[str] = (),
        sort_order: SortOrder | None = None,
        properties: Properties = None,
    ) -> Table:
        try:
            return self.create_table(identifier, schema, location, partition_spec, sort_order, properties)
        except exceptions.TableAlreadyExistsError:
            return self.load_table(identifier)

    def create_table_transaction(
        self,
        identifier: Name,
        schema: Any,
        location: Location | None = None,
        partition_spec: PartitionSpec | Iterable[str] = (),
        sort_order: SortOrder | None = None,
        properties: Properties = None,
        *,
        replace: bool = False,
    ) -> Transaction:
        """The table appears when the transaction commits, with all that was written to it.

        With `replace`, it takes the place of any table of that name, whose history, tags and other branches stay.
        """
        levels = _table_levels(identifier)
        definition = _definition(schema, location, partition_spec, sort_order, properties)
        with self._naming(identifier):
            native = self._native.begin_table(levels, *definition, replace)
        return Transaction(native, self._reopener(levels), functools.partial(self._table, levels))

    def load_table(self, identifier: Name) -> Table:
        levels = _table_levels(identifier)
        with self._finding(identifier):
            return self._table(levels, self._native.load_table(levels))

    def load_files(
        self, identifier: Name, files: Location | Iterable[Location], **options: Unpack[LoadOptions]
    ) -> LoadResult:
        """Loads CSV, JSON, xlsx, Parquet, ORC or Avro files in one commit, as `bergy load` does.

        A path may be a pattern, and lie in a bucket. The table and its namespace are created if they are missing.
        `bergy.loading.LoadOptions` lists the options:

            catalog.load_files("events", "s3://landing/**/*.jsonl.gz", new_files=True, merge_schema=True)
        """
        return _load(self._native, _table_levels(identifier), files, options)

    def sync(self, source: Location, to: str, **options: Unpack[SyncOptions]) -> SyncProgress:
        """Keeps tables current from a source, as `bergy sync` does, until `stop` is set or Ctrl-C is pressed.

        With `once` it returns when it has caught up. `bergy.syncing.SyncOptions` lists the options:

            catalog.sync("postgresql://app@db/shop", "shop", tables=["public.orders"], on_progress=print)
        """
        return _sync(self._native, source, to, options)

    def table_exists(self, identifier: Name) -> bool:
        return self._native.table_exists(_table_levels(identifier))

    def list_tables(self, namespace: Name = "default") -> list[Identifier]:
        with _in_namespace():
            return [tuple(levels) for levels in self._native.list_tables(_levels(namespace))]

    def register_table(self, identifier: Name, metadata_location: Location, overwrite: bool = False) -> Table:
        """Gives a name to a table that exists in storage. With `overwrite`, an unprotected table of that name loses it."""
        levels = _table_levels(identifier)
        with self._naming(identifier):
            native = self._native.register_table(levels, os.fspath(metadata_location), overwrite)
        return self._table(levels, native)

    def rename_table(self, from_identifier: Name, to_identifier: Name) -> Table:
        """Moves no file."""
        with self._naming(to_identifier), self._finding(from_identifier):
            self._native.rename_table(_table_levels(from_identifier), _table_levels(to_identifier))
        return self.load_table(to_identifier)

    def drop_table(self, identifier: Name) -> None:
        """Keeps the table's files, except in a directory catalog, where the folder is the table."""
        with self._finding(identifier):
            self._native.drop_table(_table_levels(identifier))

    def purge_table(self, identifier: Name) -> None:
        """Drops the table, and deletes the files that it owns."""
        with self._finding(identifier):
            self._native.purge_table(_table_levels(identifier))

    def list_dropped_tables(self, namespace: Name = ()) -> list[DroppedTable]:
        """Those in and below the namespace, the last to be dropped first. Only SQL catalogs and `bergy serve` keep any."""
        tables = self._native.list_dropped_tables(_levels(namespace))
        return [
            DroppedTable(tuple(levels), id, dropped, expires, file)
            for levels, id, dropped, expires, file in tables
        ]

    def undrop_table(self, identifier: Name, new_identifier: Name | None = None, *, id: str = "") -> Table:
        """Brings back the last dropped table of that name, or the one with this `id`, and its namespace if need be."""
        new_name = identifier if new_identifier is None else new_identifier
        with (
            _renamed(exceptions.AlreadyExistsError, exceptions.TableAlreadyExistsError),
            _renamed(exceptions.NotFoundError, exceptions.NoSuchTableError),
        ):
            self._native.undrop_table(_table_levels(identifier), id, _table_levels(new_name))
        return self.load_table(new_name)

    def commit_transactions(self, *transactions: Transaction) -> None:
        """Commits transactions on different tables: all, or none. Raises UnsupportedError if the catalog cannot."""
        staged = [transaction._native for transaction in transactions]
        for transaction in transactions:
            transaction._is_over = True
        self._native.commit_together(staged)

    def create_view(
        self,
        identifier: Name,
        schema: Any,
        view_version: ViewVersion,
        location: Location | None = None,
        properties: Properties = None,
    ) -> View:
        """Stores the queries as they are given, unchecked. SQL's `CREATE VIEW` works the schema out itself."""
        if location is not None:
            raise exceptions.UnsupportedError("a view takes no location; the catalog chooses it")
        with self._naming(identifier, exceptions.ViewAlreadyExistsError):
            self._native.create_view(
                _table_levels(identifier),
                schema_of(schema, 2)._to_json(),
                [(query.sql, query.dialect) for query in view_version.representations],
                name_list(view_version.default_namespace),
                view_version.default_catalog or "",
                text_properties(properties),
            )
        return self.load_view(identifier)

    def load_view(self, identifier: Name) -> View:
        levels = _table_levels(identifier)
        with _renamed(exceptions.NotFoundError, exceptions.NoSuchViewError):
            location, metadata = self._native.load_view(levels)
        return View(tuple(levels), ViewMetadata._from_json(json.loads(metadata)), location)

    def register_view(self, identifier: Name, metadata_location: Location) -> View:
        """Gives a name to a view that exists in storage."""
        with self._naming(identifier, exceptions.ViewAlreadyExistsError):
            self._native.register_view(_table_levels(identifier), os.fspath(metadata_location))
        return self.load_view(identifier)

    def list_views(self, namespace: Name = "default") -> list[Identifier]:
        with _in_namespace():
            return [tuple(levels) for levels in self._native.list_views(_levels(namespace))]

    def view_exists(self, identifier: Name) -> bool:
        return self._native.view_exists(_table_levels(identifier))

    def drop_view(self, identifier: Name) -> None:
        with _renamed(exceptions.NotFoundError, exceptions.NoSuchViewError):
            self._native.drop_view(_table_levels(identifier))

    def sql(
        self,
        query: str,
        parameters: Parameters = None,
        *,
        tables: Mapping[str, Any] | None = None,
        dialect: str = "bergy",
    ) -> Result:
        """Runs SQL on this catalog, as `Connection.sql`. Each thread has a session for each dialect, which commits as it goes."""
        connections: dict[str, Connection] = vars(self._connections)
        if dialect not in connections:
            connections[dialect] = Connection(self, autocommit=True, dialect=dialect)
        return connections[dialect].sql(query, parameters, tables=tables)

    def close(self) -> None:
        """Ends this thread's SQL sessions, if it has any. The catalog can still be used."""
        while connections := vars(self._connections):
            connections.popitem()[1].close()

    def __enter__(self) -> Catalog:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """The pickle holds the properties, secrets included."""
        return _unpickle, (self.name, tuple(self._settings.items()))

    def __repr__(self) -> str:
        return f"<bergy catalog {self.name}>"

    def _is_on_record(self, namespace: list[str]) -> bool:
        """The library takes `default` to exist before other engines can see it."""
        return namespace != _DEFAULT_NAMESPACE or self._native.records_default_namespace()

    def _table(self, levels: list[str], native: _native.Table) -> Table:
        return Table(native, tuple(levels), self, self._reopener(levels))

    def _reopener(self, levels: list[str]) -> functools.partial[_native.Version]:
        return functools.partial(self._version_from_json, levels)

    def _version_from_json(self, levels: list[str], metadata: str) -> _native.Version:
        return self._native.version_from_json(levels, metadata)

    @contextlib.contextmanager
    def _finding(self, table: Name) -> Iterator[None]:
        try:
            yield
        except exceptions.NotFoundError as error:
            if self.table_exists(table):  # It is a file of the table that is missing.
                raise
            raise exceptions.NoSuchTableError(*error.args) from None

    @contextlib.contextmanager
    def _naming(
        self, table: Name, taken: type[exceptions.Error] = exceptions.TableAlreadyExistsError
    ) -> Iterator[None]:
        try:
            with _renamed(exceptions.AlreadyExistsError, taken):
                yield
        except exceptions.NotFoundError as error:
            if type(error) is not exceptions.NotFoundError or self._native.namespace_exists(
                _table_levels(table)[:-1]
            ):
                raise
            raise exceptions.NoSuchNamespaceError(*error.args) from None


# A worker opens a catalog once, however many tasks name it.
@functools.lru_cache(maxsize=16)
def _unpickle_in(_process_id: int, name: str, properties: tuple[tuple[str, str], ...]) -> Catalog:
    return _open(name, dict(properties))


def _unpickle(name: str, properties: tuple[tuple[str, str], ...]) -> Catalog:
    return _unpickle_in(os.getpid(), name, properties)


def _levels(name: Name) -> list[str]:
    return _native.split_name(name) if isinstance(name, str) and name else list(name)


def _definition(
    schema: Any,
    location: Location | None,
    partition_spec: PartitionSpec | Iterable[str],
    sort_order: SortOrder | None,
    properties: Properties,
) -> tuple[str, list[tuple[str, str, str]], list[tuple[str, str, bool, bool]], dict[str, str], str]:
    """A new table, as the native module takes it."""
    settings = text_properties(properties)
    columns = schema_of(schema, 3 if settings.get("format-version") == "3" else 2)
    if isinstance(partition_spec, PartitionSpec):
        terms = [
            (columns._name_of(each.source_id), str(each.transform), each.name)
            for each in partition_spec.fields
        ]
    else:
        terms = [(term, "", "") for term in name_list(partition_spec)]
    order = [
        (
            columns._name_of(each.source_id),
            str(each.transform),
            each.direction is SortDirection.DESC,
            each.null_order is NullOrder.NULLS_FIRST,
        )
        for each in (sort_order.fields if sort_order else ())
    ]
    return columns._to_json(), terms, order, settings, os.fspath(location or "")


def _table_levels(name: Name) -> list[str]:
    levels = _levels(name)
    return [*_DEFAULT_NAMESPACE, *levels] if len(levels) == 1 else levels


@contextlib.contextmanager
def _renamed(kind: type[exceptions.Error], closer: type[exceptions.Error]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise closer(*error.args) from None


def _in_namespace() -> contextlib.AbstractContextManager[None]:
    return _renamed(exceptions.NotFoundError, exceptions.NoSuchNamespaceError)
