"""The order in which writes sort a table's rows."""

import enum
from dataclasses import dataclass

from bergy.transforms import IdentityTransform, Transform, parse_transform

__all__ = ["UNSORTED_SORT_ORDER", "NullOrder", "SortDirection", "SortField", "SortOrder"]


class SortDirection(enum.Enum):
    ASC = "asc"
    DESC = "desc"

    def __str__(self) -> str:
        return self.name


class NullOrder(enum.Enum):
    NULLS_FIRST = "nulls-first"
    NULLS_LAST = "nulls-last"

    def __str__(self) -> str:
        return self.name.replace("_", " ")


@dataclass(frozen=True, init=False)
class SortField:
    """A transform of the column whose id is `source_id`. Unless told, NULLs sort as the least values."""

    source_id: int
    transform: Transform
    direction: SortDirection
    null_order: NullOrder

    def __init__(
        self,
        source_id: int,
        transform: Transform | str | None = None,
        direction: SortDirection = SortDirection.ASC,
        null_order: NullOrder | None = None,
    ) -> None:
        transform = parse_transform(transform) if isinstance(transform, str) else transform
        direction = SortDirection(direction)
        usual = NullOrder.NULLS_FIRST if direction is SortDirection.ASC else NullOrder.NULLS_LAST
        vars(self).update(
            source_id=source_id,
            transform=transform or IdentityTransform(),
            direction=direction,
            null_order=NullOrder(null_order or usual),
        )

    def __str__(self) -> str:
        is_plain = self.transform == IdentityTransform()
        term = self.source_id if is_plain else f"{self.transform}({self.source_id})"
        return f"{term} {self.direction} {self.null_order}"


@dataclass(frozen=True, init=False)
class SortOrder:
    """The sort fields, the most significant first."""

    fields: tuple[SortField, ...]
    order_id: int

    def __init__(self, *fields: SortField, order_id: int = 1) -> None:
        vars(self).update(fields=fields, order_id=order_id if fields else 0)

    @property
    def is_unsorted(self) -> bool:
        return not self.fields

    def __str__(self) -> str:
        return "[\n" + "".join(f"  {field}\n" for field in self.fields) + "]" if self.fields else "[]"


UNSORTED_SORT_ORDER = SortOrder()
