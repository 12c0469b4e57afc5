"""Apache Iceberg tables without a JVM."""

from bergy._native import __version__

__all__ = ["__version__"]
