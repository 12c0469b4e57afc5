"""PyIceberg's name for one kind of catalog."""

from bergy.catalog.sql import SqlCatalog

__all__ = ["InMemoryCatalog"]


class InMemoryCatalog(SqlCatalog):
    """Empty at first, and gone with the object. Without a `warehouse`, so are the files of its tables."""

    _type = "in-memory"

    def __init__(self, name: str = "default", warehouse: object = None, **properties: object) -> None:
        super().__init__(name, **properties, **({"warehouse": warehouse} if warehouse else {}))
