"""Where dbt looks for the adapter of `type: bergy`."""

from bergy.dbt import Plugin

__all__ = ["Plugin"]
