"""PyIceberg's name for one kind of catalog."""

from bergy.catalog import Catalog

__all__ = ["GlueCatalog"]


class GlueCatalog(Catalog):
    """AWS Glue, with the standard chain of credentials."""

    _type = "glue"
