"""PyIceberg's name for one kind of catalog."""

from bergy.catalog import Catalog

__all__ = ["HiveCatalog"]


class HiveCatalog(Catalog):
    """A Hive metastore: `HiveCatalog("hive", uri="thrift://...")`."""

    _type = "hive"
