"""A view. SQL reads its rows: `catalog.sql("FROM sales.big_orders")`."""

from __future__ import annotations

import uuid
from dataclasses import dataclass

from bergy.schema import Schema
from bergy.view.metadata import SQLViewRepresentation, ViewHistoryEntry, ViewMetadata, ViewVersion

__all__ = ["SQLViewRepresentation", "View", "ViewHistoryEntry", "ViewMetadata", "ViewVersion"]


@dataclass(frozen=True)
class View:
    """A view as it was when it was loaded."""

    _identifier: tuple[str, ...]
    metadata: ViewMetadata
    metadata_location: str

    def name(self) -> tuple[str, ...]:
        return self._identifier

    def location(self) -> str:
        return self.metadata.location

    def uuid(self) -> uuid.UUID:
        return uuid.UUID(self.metadata.view_uuid)

    @property
    def properties(self) -> dict[str, str]:
        return self.metadata.properties

    def schema(self) -> Schema:
        return self.schemas()[self.current_version().schema_id]

    def schemas(self) -> dict[int, Schema]:
        return {schema.schema_id: schema for schema in self.metadata.schemas}

    @property
    def versions(self) -> list[ViewVersion]:
        return self.metadata.versions

    def version(self, version_id: int) -> ViewVersion | None:
        return next((each for each in self.versions if each.version_id == version_id), None)

    def current_version(self) -> ViewVersion:
        return next(each for each in self.versions if each.version_id == self.metadata.current_version_id)

    def history(self) -> list[ViewHistoryEntry]:
        return self.metadata.version_log

    def sql_for(self, dialect: str) -> SQLViewRepresentation | None:
        """The current query in that dialect, whatever its letter case."""
        queries = self.current_version().representations
        return next((query for query in queries if query.dialect.lower() == dialect.lower()), None)
