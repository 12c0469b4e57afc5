"""Where PyIceberg has this builder."""

from bergy.table.update import UpdateSpec

__all__ = ["UpdateSpec"]
