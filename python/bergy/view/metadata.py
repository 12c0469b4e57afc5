"""What a view's metadata file says."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from bergy._type_json import Json
from bergy.schema import Schema

__all__ = ["SQLViewRepresentation", "ViewHistoryEntry", "ViewMetadata", "ViewVersion"]


@dataclass(frozen=True, kw_only=True)
class SQLViewRepresentation:
    """A view's query, in the dialect of one engine, such as `spark`, `trino` or `duckdb`."""

    sql: str
    dialect: str
    type: str = "sql"

    @property
    def root(self) -> SQLViewRepresentation:
        """Itself. PyIceberg wraps each of a version's representations."""
        return self


@dataclass(frozen=True, kw_only=True)
class ViewVersion:
    """One definition of a view. A new view assigns the ids, the time and the summary afresh."""

    representations: list[SQLViewRepresentation]
    default_namespace: Sequence[str]
    default_catalog: str | None = None
    version_id: int = 1
    schema_id: int = 0
    timestamp_ms: int = field(default_factory=lambda: time.time_ns() // 1_000_000)
    summary: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ViewHistoryEntry:
    """When a version became the current one."""

    timestamp_ms: int
    version_id: int


@dataclass(frozen=True)
class ViewMetadata:
    """A view's versions, oldest first, and their schemas."""

    view_uuid: str
    format_version: int
    location: str
    schemas: list[Schema]
    current_version_id: int
    versions: list[ViewVersion]
    version_log: list[ViewHistoryEntry]
    properties: dict[str, str]

    @staticmethod
    def _from_json(parsed: Json) -> ViewMetadata:
        return ViewMetadata(
            parsed["view-uuid"],
            parsed["format-version"],
            parsed["location"],
            [Schema._from_json(schema) for schema in parsed["schemas"]],
            parsed["current-version-id"],
            [_version(version) for version in parsed["versions"]],
            [ViewHistoryEntry(each["timestamp-ms"], each["version-id"]) for each in parsed["version-log"]],
            parsed.get("properties", {}),
        )


def _version(parsed: Json) -> ViewVersion:
    return ViewVersion(
        representations=[
            SQLViewRepresentation(sql=each["sql"], dialect=each["dialect"])
            for each in parsed["representations"]
            if each["type"] == "sql"
        ],
        default_namespace=tuple(parsed["default-namespace"]),
        default_catalog=parsed.get("default-catalog"),
        version_id=parsed["version-id"],
        schema_id=parsed["schema-id"],
        timestamp_ms=parsed["timestamp-ms"],
        summary=parsed.get("summary", {}),
    )
