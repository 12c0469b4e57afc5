"""How a table's rows are divided among files."""

from dataclasses import dataclass

from bergy.transforms import Transform, VoidTransform

__all__ = ["UNPARTITIONED_PARTITION_SPEC", "PartitionField", "PartitionSpec"]


@dataclass(frozen=True)
class PartitionField:
    """A transform of the column whose id is `source_id`. A new table assigns `field_id` afresh."""

    source_id: int
    field_id: int
    transform: Transform
    name: str

    def __str__(self) -> str:
        return f"{self.field_id}: {self.name}: {self.transform}({self.source_id})"


@dataclass(frozen=True, init=False)
class PartitionSpec:
    """The partition fields, in order."""

    fields: tuple[PartitionField, ...]
    spec_id: int

    def __init__(self, *fields: PartitionField, spec_id: int = 0) -> None:
        vars(self).update(fields=fields, spec_id=spec_id)

    def is_unpartitioned(self) -> bool:
        return all(field.transform == VoidTransform() for field in self.fields)

    def __str__(self) -> str:
        return "[\n" + "".join(f"  {field}\n" for field in self.fields) + "]" if self.fields else "[]"


UNPARTITIONED_PARTITION_SPEC = PartitionSpec()
