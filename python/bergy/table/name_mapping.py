"""Gives field ids to the columns of files that have none, by their names."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from bergy import _native
from bergy._type_json import Json
from bergy.schema import Schema

__all__ = ["MappedField", "NameMapping", "create_mapping_from_schema", "parse_mapping_from_json"]


@dataclass(frozen=True)
class MappedField:
    """The names that a field has had."""

    field_id: int | None = None
    names: list[str] = field(default_factory=list)
    fields: list[MappedField] = field(default_factory=list)


@dataclass(frozen=True)
class NameMapping:
    """One mapped field for each column."""

    root: list[MappedField]

    def model_dump_json(self) -> str:
        """As the property `schema.name-mapping.default` holds it."""
        return json.dumps([_to_json(each) for each in self.root], separators=(",", ":"))

    def __iter__(self) -> Iterator[MappedField]:
        return iter(self.root)

    def __len__(self) -> int:
        return len(self.root)


def create_mapping_from_schema(schema: Schema) -> NameMapping:
    return parse_mapping_from_json(_native.name_mapping_of(schema._to_json()))


def parse_mapping_from_json(mapping: str) -> NameMapping:
    return NameMapping([_from_json(each) for each in json.loads(mapping)])


def _from_json(parsed: Json) -> MappedField:
    members = [_from_json(each) for each in parsed.get("fields") or ()]
    return MappedField(parsed.get("field-id"), parsed["names"], members)


def _to_json(mapped: MappedField) -> Json:
    parts = {"field-id": mapped.field_id, "fields": [_to_json(each) for each in mapped.fields] or None}
    return {"names": mapped.names} | {key: value for key, value in parts.items() if value is not None}
