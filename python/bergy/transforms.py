"""The functions from a column's values to partition or sort values. `str` gives the specification's spelling."""

from dataclasses import dataclass

__all__ = [
    "BucketTransform",
    "DayTransform",
    "HourTransform",
    "IdentityTransform",
    "MonthTransform",
    "Transform",
    "TruncateTransform",
    "UnknownTransform",
    "VoidTransform",
    "YearTransform",
    "parse_transform",
]


@dataclass(frozen=True)
class Transform:
    """The base of all transforms."""

    def __class_getitem__(cls, _: object) -> "type[Transform]":
        """PyIceberg's is generic, so annotations say `Transform[Any, Any]`."""
        return cls

    def __str__(self) -> str:
        return type(self).__name__.removesuffix("Transform").lower()


class IdentityTransform(Transform):
    """The value itself."""


class YearTransform(Transform):
    """Years since 1970."""


class MonthTransform(Transform):
    """Months since 1970."""


class DayTransform(Transform):
    """The date."""


class HourTransform(Transform):
    """Hours since 1970."""


class VoidTransform(Transform):
    """Always NULL."""


@dataclass(frozen=True)
class BucketTransform(Transform):
    """The value's hash, modulo `num_buckets`."""

    num_buckets: int

    def __str__(self) -> str:
        return f"bucket[{self.num_buckets}]"


@dataclass(frozen=True)
class TruncateTransform(Transform):
    """A number rounded down to a multiple of `width`, or that many characters or bytes."""

    width: int

    def __str__(self) -> str:
        return f"truncate[{self.width}]"


@dataclass(frozen=True)
class UnknownTransform(Transform):
    """One that a newer writer used. A table that is partitioned by it can be read, but not written to."""

    transform: str

    def __str__(self) -> str:
        return self.transform


def parse_transform(text: str) -> Transform:
    """From the specification's spelling, such as `day` or `bucket[16]`."""
    name, _, parameter = text.lower().removesuffix("]").partition("[")
    if parameter.isdigit() and name in ("bucket", "truncate"):
        return (BucketTransform if name == "bucket" else TruncateTransform)(int(parameter))
    simple = (
        IdentityTransform(),
        YearTransform(),
        MonthTransform(),
        DayTransform(),
        HourTransform(),
        VoidTransform(),
    )
    return next((transform for transform in simple if str(transform) == text.lower()), UnknownTransform(text))
