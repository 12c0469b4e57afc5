"""Where PyIceberg has this builder."""

from bergy.table.update import UpdateStatistics

__all__ = ["UpdateStatistics"]
