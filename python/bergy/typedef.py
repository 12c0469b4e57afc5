"""PyIceberg's names for annotations."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal

__all__ = ["EMPTY_DICT", "Identifier", "Properties", "TableVersion"]

Identifier = tuple[str, ...]
Properties = dict[str, Any]
TableVersion = Literal[1, 2, 3]

EMPTY_DICT: Mapping[str, Any] = MappingProxyType({})
