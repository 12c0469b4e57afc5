"""The keys and paths of a JSON column, as DuckDB's functions take them."""

from collections.abc import Callable, Iterable
from typing import Any

from sqlalchemy import types as sql

from bergy._reflection import quoted_text


def _path(steps: Iterable[int | str]) -> str:
    def spelt(step: int | str) -> str:
        if isinstance(step, int):
            return f"[{step}]"
        return '."{}"'.format(step.replace("\\", "\\\\").replace('"', '\\"'))

    return "$" + "".join(map(spelt, steps))


class JsonPath(sql.JSON.JSONPathType):
    def bind_processor(self, dialect: Any) -> Callable[[Any], str]:
        return _path

    def literal_processor(self, dialect: Any) -> Callable[[Any], str]:
        return lambda steps: quoted_text(_path(steps))


class JsonKey(sql.JSON.JSONIndexType):
    def bind_processor(self, dialect: Any) -> Callable[[Any], str]:
        return lambda key: _path([key])

    def literal_processor(self, dialect: Any) -> Callable[[Any], str]:
        return lambda key: quoted_text(_path([key]))
