"""The Puffin files of statistics that a table lists."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

from bergy._type_json import Json

__all__ = ["BlobMetadata", "StatisticsFile"]


@dataclass(frozen=True, kw_only=True)
class BlobMetadata:
    """One statistic of the columns whose ids are `fields`, such as an `apache-datasketches-theta-v1`."""

    type: str
    snapshot_id: int
    sequence_number: int
    fields: list[int]
    properties: dict[str, str] | None = None


@dataclass(frozen=True, kw_only=True)
class StatisticsFile:
    """The statistics of one snapshot."""

    snapshot_id: int
    statistics_path: str
    file_size_in_bytes: int
    file_footer_size_in_bytes: int
    blob_metadata: list[BlobMetadata]
    key_metadata: str | None = None

    def _to_json(self) -> str:
        def hyphenated(items: list[tuple[str, Any]]) -> Json:
            return {key.replace("_", "-"): value for key, value in items if value is not None}

        return json.dumps(dataclasses.asdict(self, dict_factory=hyphenated))

    @staticmethod
    def _from_json(parsed: Json) -> StatisticsFile:
        blobs = [BlobMetadata(**_arguments(BlobMetadata, blob)) for blob in parsed["blob-metadata"]]
        return StatisticsFile(**_arguments(StatisticsFile, parsed | {"blob-metadata": blobs}))


def _arguments(kind: type[BlobMetadata | StatisticsFile], parsed: Json) -> Json:
    return {each.name: parsed.get(each.name.replace("_", "-")) for each in dataclasses.fields(kind)}
