"""How a table's rows are divided among files."""

from dataclasses import dataclass
from typing import Protocol

from bergy.transforms import Transform, VoidTransform, parse_transform

__all__ = ["UNPARTITIONED_PARTITION_SPEC", "PartitionField", "PartitionKey", "PartitionSpec"]

_FIRST_FIELD_ID = 1000


@dataclass(frozen=True, init=False)
class PartitionField:
    """A transform of the column whose id is `source_id`. A new table assigns `field_id` afresh."""

    source_id: int
    field_id: int
    transform: Transform
    name: str

    def __init__(self, source_id: int, field_id: int, transform: Transform | str, name: str) -> None:
        transform = parse_transform(transform) if isinstance(transform, str) else transform
        vars(self).update(source_id=source_id, field_id=field_id, transform=transform, name=name)

    def __str__(self) -> str:
        return f"{self.field_id}: {self.name}: {self.transform}({self.source_id})"


@dataclass(frozen=True, init=False)
class PartitionSpec:
    """The partition fields, in order."""

    fields: tuple[PartitionField, ...]
    spec_id: int

    def __init__(self, *fields: PartitionField, spec_id: int = 0) -> None:
        vars(self).update(fields=fields, spec_id=spec_id)

    @property
    def last_assigned_field_id(self) -> int:
        return max((field.field_id for field in self.fields), default=_FIRST_FIELD_ID - 1)

    def fields_by_source_id(self, field_id: int) -> list[PartitionField]:
        return [field for field in self.fields if field.source_id == field_id]

    def is_unpartitioned(self) -> bool:
        return all(field.transform == VoidTransform() for field in self.fields)

    def __str__(self) -> str:
        return "[\n" + "".join(f"  {field}\n" for field in self.fields) + "]" if self.fields else "[]"


class PartitionKey(Protocol):
    """What a `LocationProvider` needs of a partition."""

    def to_path(self) -> str:
        """Such as `region=eu/day=2026-01-31`."""


UNPARTITIONED_PARTITION_SPEC = PartitionSpec()
