"""What a table's metadata file says."""

import functools
import json

from bergy import _native
from bergy._type_json import Json
from bergy.partitioning import PartitionField, PartitionSpec
from bergy.schema import Schema
from bergy.table.name_mapping import NameMapping, parse_mapping_from_json
from bergy.table.properties import TableProperties
from bergy.table.refs import MAIN_BRANCH, SnapshotRef, SnapshotRefType
from bergy.table.snapshots import MetadataLogEntry, Operation, Snapshot, SnapshotLogEntry, Summary
from bergy.table.sorting import SortField, SortOrder
from bergy.table.statistics import StatisticsFile
from bergy.transforms import parse_transform

__all__ = ["TableMetadata"]


class TableMetadata:
    """One version of a table's metadata. The history is decoded only if it is asked for."""

    def __init__(self, version: _native.Version) -> None:
        self._version = version

    @property
    def format_version(self) -> int:
        return int(self._head["format-version"])

    @property
    def table_uuid(self) -> str | None:
        return self._head.get("table-uuid")

    @property
    def location(self) -> str:
        return str(self._head["location"])

    @property
    def last_updated_ms(self) -> int:
        return int(self._head["last-updated-ms"])

    @property
    def last_sequence_number(self) -> int:
        return int(self._head.get("last-sequence-number", 0))

    @property
    def last_column_id(self) -> int:
        return int(self._head["last-column-id"])

    @property
    def last_partition_id(self) -> int:
        return int(self._head["last-partition-id"])

    @property
    def properties(self) -> dict[str, str]:
        return dict(self._head.get("properties", {}))

    @property
    def current_schema_id(self) -> int:
        return int(self._head["current-schema-id"])

    @property
    def default_spec_id(self) -> int:
        return int(self._head["default-spec-id"])

    @property
    def default_sort_order_id(self) -> int:
        return int(self._head["default-sort-order-id"])

    @property
    def current_snapshot_id(self) -> int | None:
        return self.refs[MAIN_BRANCH].snapshot_id if MAIN_BRANCH in self.refs else None

    @functools.cached_property
    def schemas(self) -> list[Schema]:
        return [Schema._from_json(schema) for schema in self._head["schemas"]]

    @functools.cached_property
    def partition_specs(self) -> list[PartitionSpec]:
        return [
            PartitionSpec(*map(_partition_field, spec["fields"]), spec_id=spec["spec-id"])
            for spec in self._head["partition-specs"]
        ]

    @functools.cached_property
    def sort_orders(self) -> list[SortOrder]:
        return [
            SortOrder(*map(_sort_field, order["fields"]), order_id=order["order-id"])
            for order in self._head["sort-orders"]
        ]

    @functools.cached_property
    def refs(self) -> dict[str, SnapshotRef]:
        limits = "min-snapshots-to-keep", "max-snapshot-age-ms", "max-ref-age-ms"
        return {
            name: SnapshotRef(ref["snapshot-id"], SnapshotRefType(ref["type"]), *map(ref.get, limits))
            for name, ref in self._head.get("refs", {}).items()
        }

    @functools.cached_property
    def snapshots(self) -> list[Snapshot]:
        return [_snapshot(snapshot) for snapshot in self._whole.get("snapshots", ())]

    @functools.cached_property
    def snapshot_log(self) -> list[SnapshotLogEntry]:
        log = self._whole.get("snapshot-log", ())
        return [SnapshotLogEntry(entry["snapshot-id"], entry["timestamp-ms"]) for entry in log]

    @functools.cached_property
    def metadata_log(self) -> list[MetadataLogEntry]:
        log = self._whole.get("metadata-log", ())
        return [MetadataLogEntry(entry["metadata-file"], entry["timestamp-ms"]) for entry in log]

    @functools.cached_property
    def statistics(self) -> list[StatisticsFile]:
        return [StatisticsFile._from_json(each) for each in self._whole.get("statistics", ())]

    def name_mapping(self) -> NameMapping | None:
        """None unless files without field ids were added, or the property was set."""
        text = self.properties.get(TableProperties.DEFAULT_NAME_MAPPING)
        return parse_mapping_from_json(text) if text else None

    def specs(self) -> dict[int, PartitionSpec]:
        return {spec.spec_id: spec for spec in self.partition_specs}

    def schema_by_id(self, schema_id: int) -> Schema | None:
        return next((schema for schema in self.schemas if schema.schema_id == schema_id), None)

    def schema(self) -> Schema:
        return next(schema for schema in self.schemas if schema.schema_id == self.current_schema_id)

    def spec(self) -> PartitionSpec:
        return next(spec for spec in self.partition_specs if spec.spec_id == self.default_spec_id)

    def sort_order(self) -> SortOrder:
        return next(
            (order for order in self.sort_orders if order.order_id == self.default_sort_order_id), SortOrder()
        )

    def snapshot_by_id(self, snapshot_id: int | None) -> Snapshot | None:
        if snapshot_id is None:
            return None
        for snapshot in self._head.get("snapshots", ()):
            if snapshot["snapshot-id"] == snapshot_id:
                return _snapshot(snapshot)
        return self._snapshots_by_id.get(snapshot_id)

    def snapshot_by_name(self, name: str) -> Snapshot | None:
        """That of a branch or a tag."""
        return self.snapshot_by_id(self.refs[name].snapshot_id) if name in self.refs else None

    def current_snapshot(self) -> Snapshot | None:
        return self.snapshot_by_id(self.current_snapshot_id)

    def model_dump_json(self) -> str:
        """The whole, as the specification's JSON."""
        return self._version.metadata_json(True, None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TableMetadata) and (
            self._version.is_same(other._version) or self._whole == other._whole
        )

    def __hash__(self) -> int:
        return hash(self.table_uuid)

    @functools.cached_property
    def _head(self) -> Json:
        return dict(json.loads(self._version.metadata_json(False, None)))

    @functools.cached_property
    def _whole(self) -> Json:
        return dict(json.loads(self.model_dump_json()))

    @functools.cached_property
    def _snapshots_by_id(self) -> dict[int, Snapshot]:
        return {snapshot.snapshot_id: snapshot for snapshot in self.snapshots}


def _source_id(field: Json) -> int:
    return int(field["source-id"] if "source-id" in field else field["source-ids"][0])


def _partition_field(field: Json) -> PartitionField:
    return PartitionField(
        _source_id(field), field["field-id"], parse_transform(field["transform"]), field["name"]
    )


def _sort_field(field: Json) -> SortField:
    return SortField(
        _source_id(field), parse_transform(field["transform"]), field["direction"], field["null-order"]
    )


def _snapshot(parsed: Json) -> Snapshot:
    said = dict(parsed.get("summary", {}))
    operation = {known.value: known for known in Operation}.get(
        said.pop("operation", None), Operation.OVERWRITE
    )
    return Snapshot(
        parsed["snapshot-id"],
        parsed.get("parent-snapshot-id"),
        parsed.get("sequence-number", 0),
        parsed["timestamp-ms"],
        parsed.get("manifest-list"),
        Summary(operation, said) if "summary" in parsed else None,
        *map(parsed.get, ("schema-id", "first-row-id", "added-rows")),
    )
