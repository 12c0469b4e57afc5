"""Row filters, under PyIceberg's names. Wherever one is taken, so is text such as `"total > 10"`.

A filter means what it means in SQL: a comparison with NULL matches no row, negated or not. NaN equals itself and is
greater than every number. A literal takes its column's type, so a date may be a `date` or text.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from bergy._values import Plain, plain
from bergy.exceptions import InvalidInputError
from bergy.expressions.literals import Literal, StringLiteral

__all__ = [
    "AlwaysFalse",
    "AlwaysTrue",
    "And",
    "BooleanExpression",
    "EqualTo",
    "GreaterThan",
    "GreaterThanOrEqual",
    "In",
    "IntersectsExtent",
    "IsNaN",
    "IsNull",
    "LessThan",
    "LessThanOrEqual",
    "Not",
    "NotEqualTo",
    "NotIn",
    "NotNaN",
    "NotNull",
    "NotStartsWith",
    "Or",
    "Reference",
    "StartsWith",
]


class BooleanExpression:
    """The base of all filters. Combine them with `&`, `|` and `~`."""

    def __and__(self, other: Filter) -> And:
        return And(self, other)

    def __or__(self, other: Filter) -> Or:
        return Or(self, other)

    def __invert__(self) -> BooleanExpression:
        return Not(self)

    def _to_native(self) -> object:
        raise NotImplementedError


Filter = str | BooleanExpression


# Every quote is matched, so that the word LIKE inside one is passed over.
_QUOTED = re.compile(r"""(?P<like>\blike\s*)?'(?:[^']|'')*'|"[^"]*"|`[^`]*`""", re.IGNORECASE)


def _with_plain_underscores(quoted: re.Match[str]) -> str:
    """In PyIceberg's LIKE, `_` stands for itself. The library wants it escaped, since it does not in SQL."""
    return re.sub(r"(\\.)|_", lambda found: found[1] or r"\_", quoted[0]) if quoted["like"] else quoted[0]


def to_native(row_filter: Filter) -> object:
    if isinstance(row_filter, BooleanExpression):
        return row_filter._to_native()
    if not isinstance(row_filter, str):
        raise InvalidInputError(
            f"a filter is text or comes from bergy.expressions, and {row_filter!r} is neither"
        )
    return _QUOTED.sub(_with_plain_underscores, row_filter)


@dataclass(frozen=True)
class Reference:
    """A column, or a field of a struct. Its name alone does as well."""

    name: str


@dataclass(frozen=True)
class AlwaysTrue(BooleanExpression):
    """Matches every row."""

    def _to_native(self) -> object:
        return True


@dataclass(frozen=True)
class AlwaysFalse(BooleanExpression):
    """Matches no row."""

    def _to_native(self) -> object:
        return False


ALWAYS_TRUE = AlwaysTrue()


@dataclass(frozen=True, init=False)
class _Junction(BooleanExpression):
    operands: tuple[Filter, ...]

    def __init__(self, left: Filter, right: Filter, *rest: Filter) -> None:
        # Flat, so that a long chain is not a deep recursion.
        operands: list[Filter] = []
        for operand in (left, right, *rest):
            operands += operand.operands if isinstance(operand, type(self)) else [operand]
        object.__setattr__(self, "operands", tuple(operands))

    def _to_native(self) -> object:
        return type(self).__name__.lower(), [to_native(operand) for operand in self.operands]


class And(_Junction):
    """Matches the rows that all its operands match."""


class Or(_Junction):
    """Matches the rows that any of its operands matches."""


@dataclass(frozen=True)
class Not(BooleanExpression):
    """SQL's NOT."""

    child: Filter

    def _to_native(self) -> object:
        return "not", [to_native(self.child)]


def _plain(literal: Any) -> Plain:
    return plain(literal._unwrapped() if isinstance(literal, Literal) else literal)


@dataclass(frozen=True, eq=False)
class _Test(BooleanExpression):
    term: str | Reference

    _operator: ClassVar[str]

    def __init_subclass__(cls, operator: str = "") -> None:
        cls._operator = operator

    def _literals(self) -> Iterable[Any]:
        return ()

    def __eq__(self, other: object) -> bool:
        """It does not count whether the name is wrapped in a Reference, or a value in a Literal."""
        return isinstance(other, _Test) and self._meaning() == other._meaning()

    def __hash__(self) -> int:
        return hash(self._meaning())

    def _meaning(self) -> tuple[type, str, tuple[Plain, ...]]:
        name = self.term.name if isinstance(self.term, Reference) else self.term
        return type(self), name, tuple(map(_plain, self._literals()))

    def _to_native(self) -> object:
        _, name, literals = self._meaning()
        test = self._operator.removeprefix("not "), name, list(literals)
        return ("not", [test]) if self._operator.startswith("not ") else test


class IsNull(_Test, operator="is null"):
    """`term IS NULL`"""


class NotNull(_Test, operator="not is null"):
    """`term IS NOT NULL`"""


class IsNaN(_Test, operator="in"):
    """`term IS NAN`"""

    def _literals(self) -> Iterable[Any]:
        return [math.nan]


class NotNaN(_Test, operator="not in"):
    """`term IS NOT NAN`"""

    def _literals(self) -> Iterable[Any]:
        return [math.nan]


@dataclass(frozen=True, eq=False)
class _Comparison(_Test):
    literal: Any

    def _literals(self) -> Iterable[Any]:
        if _plain(self.literal) is None:
            raise InvalidInputError(f"nothing compares with None; to test {self.term}, use IsNull or NotNull")
        if self._operator.endswith("starts with") and not isinstance(self.literal, str | StringLiteral):
            raise InvalidInputError(f"a prefix is a str, and {self.literal!r} is not")
        return [self.literal]


class EqualTo(_Comparison, operator="in"):
    """`term = literal`"""


class NotEqualTo(_Comparison, operator="not in"):
    """`term <> literal`"""


class LessThan(_Comparison, operator="<"):
    """`term < literal`"""


class LessThanOrEqual(_Comparison, operator="<="):
    """`term <= literal`"""


class GreaterThan(_Comparison, operator=">"):
    """`term > literal`"""


class GreaterThanOrEqual(_Comparison, operator=">="):
    """`term >= literal`"""


class StartsWith(_Comparison, operator="starts with"):
    """`term LIKE 'literal%'`"""


class NotStartsWith(_Comparison, operator="not starts with"):
    """`term NOT LIKE 'literal%'`"""


@dataclass(frozen=True, eq=False)
class IntersectsExtent(_Test, operator="intersects extent"):
    """`st_intersects_extent(term, xmin, ymin, xmax, ymax)`: the shape's bounding box meets this one."""

    xmin: float
    ymin: float
    xmax: float
    ymax: float

    def _literals(self) -> Iterable[Any]:
        sides = [self.xmin, self.ymin, self.xmax, self.ymax]
        if any(_plain(side) is None for side in sides):
            raise InvalidInputError(f"the box for {self.term} needs four numbers, not None")
        return sides


@dataclass(frozen=True, eq=False)
class _Membership(_Test):
    literals: Iterable[Any]

    def __post_init__(self) -> None:
        if isinstance(self.literals, str | bytes):
            raise InvalidInputError(
                f"the values for {self.term} are a list, not one {type(self.literals).__name__}"
            )
        object.__setattr__(self, "literals", tuple(self.literals))

    def _literals(self) -> Iterable[Any]:
        return self.literals


class In(_Membership, operator="in"):
    """`term IN (literals)`"""


class NotIn(_Membership, operator="not in"):
    """`term NOT IN (literals)`"""
