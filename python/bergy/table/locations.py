"""Where a table keeps its files."""

from collections.abc import Mapping
from typing import Any

from bergy import _native
from bergy._values import text_properties
from bergy.partitioning import PartitionKey

__all__ = ["LocationProvider"]


class LocationProvider:
    """Names places for files of the caller's own, beside the table's. bergy's writes run no subclass of it."""

    def __init__(self, table_location: str, table_properties: Mapping[str, Any]) -> None:
        self.table_location = table_location
        self.table_properties = table_properties
        self.data_path, self.metadata_path = _native.folders_of(
            table_location, text_properties(table_properties)
        )

    def new_data_location(self, data_file_name: str, partition_key: PartitionKey | None = None) -> str:
        folder = f"{self.data_path}/{partition_key.to_path()}" if partition_key else self.data_path
        return f"{folder}/{data_file_name}"

    def new_metadata_location(self, metadata_file_name: str) -> str:
        return f"{self.metadata_path}/{metadata_file_name}"
