"""PyIceberg's name for one kind of catalog."""

from bergy.catalog import Catalog

__all__ = ["SqlCatalog"]


class SqlCatalog(Catalog):
    """In SQLite or PostgreSQL: `SqlCatalog("default", uri="sqlite:///catalog.db", warehouse="lake")`."""

    _type = "sql"
