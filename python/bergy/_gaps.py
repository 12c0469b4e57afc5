"""Tells an upsert which keys each dict lacks. Arrow has only NULL for that, which would wipe a stored value."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bergy.schema import Schema
from bergy.types import NestedField, StructType

# See include/bergy/engine/upserts.h.
_GAPS_COLUMN = "__gaps"


def with_gaps(rows: Any, target: Callable[[], Schema]) -> Any:
    """A list of dicts, or a dict of lists, with one more column for that. Other rows are given back as they are."""
    if isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows):
        fields = target().fields
        gaps = [_lacked_ids(row, fields) for row in rows]
        return (
            [{**row, _GAPS_COLUMN: ids} for row, ids in zip(rows, gaps, strict=True)] if any(gaps) else rows
        )
    if not isinstance(rows, Mapping):
        return rows
    structs = [
        [_lacked_in(value, field) for value in rows[name]]
        for field in target().fields
        if isinstance(field.field_type, StructType)
        and (name := _key_of(field, rows)) is not None
        and isinstance(rows[name], list | tuple)
    ]
    # Columns of unequal lengths are refused later.
    gaps = [[id for ids in row for id in ids] for row in zip(*structs, strict=False)]
    return {**rows, _GAPS_COLUMN: gaps} if any(gaps) else rows


def _key_of(field: NestedField, row: Mapping[Any, Any]) -> Any:
    if field.name in row:
        return field.name
    return next((key for key in row if str(key).lower() == field.name.lower()), None)


def _lacked_ids(row: Mapping[Any, Any], fields: Iterable[NestedField]) -> list[int]:
    ids = []
    for field in fields:
        key = _key_of(field, row)
        ids += [field.field_id] if key is None else _lacked_in(row[key], field)
    return ids


def _lacked_in(value: Any, field: NestedField) -> list[int]:
    if isinstance(field.field_type, StructType) and isinstance(value, Mapping):
        return _lacked_ids(value, field.field_type.fields)
    return []
