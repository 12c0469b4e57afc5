"""PyIceberg's name for one kind of catalog."""

from bergy.catalog import Catalog

__all__ = ["RestCatalog"]


class RestCatalog(Catalog):
    """A REST service: `RestCatalog("prod", uri="https://...", credential="id:secret")`."""

    _type = "rest"
