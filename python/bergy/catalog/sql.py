"""PyIceberg's name for one kind of catalog."""

import functools
from typing import Any

from bergy import _native
from bergy._optional import require
from bergy.catalog import Catalog, Identifier
from bergy.exceptions import NoSuchPropertyException, UnsupportedError

__all__ = ["SqlCatalog"]


class SqlCatalog(Catalog):
    """In SQLite or PostgreSQL: `SqlCatalog("default", uri="sqlite:///catalog.db", warehouse="lake")`."""

    _type = "sql"

    def __init__(self, name: str = "default", **properties: object) -> None:
        if self._type == "sql" and not properties.keys() & {"uri", "warehouse", "type"}:
            raise NoSuchPropertyException("a SqlCatalog needs a uri, such as sqlite:///catalog.db")
        super().__init__(name, **properties)

    def create_tables(self) -> None:
        """Makes the database's own tables now, which otherwise the first write does."""
        _native.create_catalog_tables(self.name, self._settings)

    def destroy_tables(self) -> None:
        """Drops every table, view and namespace of this catalog. Other catalogs in its database stay."""
        self._drop_all_below(())

    @functools.cached_property
    def engine(self) -> Any:
        """SQLAlchemy's engine for the database, for queries of the caller's own. bergy does not use it."""
        uri = self._settings.get("uri", "")
        if not uri.startswith(("sqlite:///", "postgresql")):
            raise UnsupportedError("engine needs a catalog whose uri is sqlite:///... or postgresql://...")
        self.create_tables()
        return require("sqlalchemy").create_engine(uri)

    def close(self) -> None:
        super().close()
        if engine := vars(self).get("engine"):
            engine.dispose()

    def _drop_all_below(self, parent: Identifier) -> None:
        for namespace in self.list_namespaces(parent):
            self._drop_all_below(namespace)
            if not self.namespace_exists(namespace):  # Only those below it had implied it.
                continue
            for view in self.list_views(namespace):
                self.drop_view(view)
            for table in self.list_tables(namespace):
                self.drop_table(table)
            if namespace != ("default",) and self.namespace_exists(namespace):
                self.drop_namespace(namespace)
