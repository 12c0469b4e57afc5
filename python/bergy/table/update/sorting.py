"""Where PyIceberg has this builder."""

from bergy.table.update import UpdateSortOrder

__all__ = ["UpdateSortOrder"]
