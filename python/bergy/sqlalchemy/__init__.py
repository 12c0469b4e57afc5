"""The dialect for SQLAlchemy, which finds it by the URLs `bergy:///path/to/warehouse` and `bergy://NAME`."""

from bergy.sqlalchemy._dialect import BergyDialect
from bergy.sqlalchemy._types import MAP, STRUCT, NamedType

__all__ = ["MAP", "STRUCT", "BergyDialect", "NamedType"]
