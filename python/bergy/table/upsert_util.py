"""For scripts that replace rows by their keys. `Table.upsert` does that faster."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bergy.expressions import AlwaysFalse, And, BooleanExpression, EqualTo, In, Or

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["create_match_filter", "has_duplicate_rows"]


def create_match_filter(df: pa.Table, join_cols: list[str]) -> BooleanExpression:
    """Matches the rows that have the key of any row of `df`."""
    keys = _distinct(df, join_cols).to_pylist()
    if not keys:
        return AlwaysFalse()
    if len(join_cols) == 1:
        return In(join_cols[0], [key[join_cols[0]] for key in keys])
    matches = [And(*(EqualTo(name, key[name]) for name in join_cols)) for key in keys]
    return Or(*matches) if len(matches) > 1 else matches[0]


def has_duplicate_rows(df: pa.Table, join_cols: list[str]) -> bool:
    return len(_distinct(df, join_cols)) < len(df)


def _distinct(df: pa.Table, columns: list[str]) -> pa.Table:
    return df.select(columns).group_by(columns).aggregate([])
