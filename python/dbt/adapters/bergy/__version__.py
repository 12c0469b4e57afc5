"""dbt reads an adapter's version from a module of this name."""

from bergy import __version__ as version

__all__ = ["version"]
