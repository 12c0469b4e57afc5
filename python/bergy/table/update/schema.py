"""Where PyIceberg has this builder."""

from bergy.table.update import UpdateSchema

__all__ = ["UpdateSchema"]
