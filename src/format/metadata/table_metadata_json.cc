// Reads and writes a table's metadata file, in every format version.
#include <algorithm>
#include <array>

#include "base/bytes/compression.h"
#include "base/errors.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/table_metadata.h"
#include "format/metadata/metadata_json.h"
#include "format/metadata/snapshot_split.h"
#include "format/types/schema_json.h"

namespace bergy {
namespace {

constexpr auto kKnownKeys = std::to_array<std::string_view>({"format-version",
                                                             "table-uuid",
                                                             "location",
                                                             "last-sequence-number",
                                                             "last-updated-ms",
                                                             "last-column-id",
                                                             "schema",
                                                             "schemas",
                                                             "current-schema-id",
                                                             "partition-spec",
                                                             "partition-specs",
                                                             "default-spec-id",
                                                             "last-partition-id",
                                                             "sort-orders",
                                                             "default-sort-order-id",
                                                             "properties",
                                                             "current-snapshot-id",
                                                             "snapshots",
                                                             "refs",
                                                             "snapshot-log",
                                                             "metadata-log",
                                                             "statistics",
                                                             "partition-statistics",
                                                             "next-row-id",
                                                             "encryption-keys"});

void read_layout(Json json, TableMetadata& metadata) {
  for (const Json item : items_of(json, "schemas")) metadata.schemas.push_back(schema_from_json(item));
  if (metadata.schemas.empty() && metadata.format_version == 1) {
    metadata.schemas.push_back(schema_from_json(json["schema"]));
    metadata.current_schema_id = metadata.schemas[0].schema_id;
  } else {
    metadata.current_schema_id = json["current-schema-id"].as_int32();
  }

  for (const Json item : items_of(json, "partition-specs")) {
    metadata.specs.push_back({item["spec-id"].as_int32(), partition_fields_from_json(item["fields"])});
  }
  if (metadata.specs.empty() && metadata.format_version == 1) {
    metadata.specs.push_back({0, partition_fields_from_json(json["partition-spec"])});
  } else {
    metadata.default_spec_id = json["default-spec-id"].as_int32();
  }
  metadata.last_partition_id = find_int32(json, "last-partition-id").value_or(metadata.last_partition_id);
  for (const PartitionSpec& spec : metadata.specs) {
    for (const PartitionField& field : spec.fields) {
      metadata.last_partition_id = std::max(metadata.last_partition_id, field.field_id);
    }
  }

  for (const Json item : items_of(json, "sort-orders"))
    metadata.sort_orders.push_back(sort_order_from_json(item));
  metadata.default_sort_order_id = find_int32(json, "default-sort-order-id").value_or(0);
  // The unsorted order needs no entry.
  if (metadata.default_sort_order_id == 0 &&
      std::ranges::find(metadata.sort_orders, 0, &SortOrder::order_id) == metadata.sort_orders.end()) {
    metadata.sort_orders.emplace_back();
  }

  // Each throws if its id names nothing.
  metadata.schema();
  metadata.spec();
  metadata.sort_order();
}

void write_layout(JsonWriter& out, const TableMetadata& metadata) {
  if (metadata.format_version == 1) {
    write_json(out.key("schema"), metadata.schema());
    write_json(out.key("partition-spec"), metadata.spec().fields);
  }
  out.key("current-schema-id").integer(metadata.current_schema_id).key("schemas").begin_array();
  for (const Schema& schema : metadata.schemas) write_json(out, schema);
  out.end_array()
      .key("default-spec-id")
      .integer(metadata.default_spec_id)
      .key("partition-specs")
      .begin_array();
  for (const PartitionSpec& spec : metadata.specs) write_json(out, spec);
  out.end_array().key("last-partition-id").integer(metadata.last_partition_id);
  out.key("default-sort-order-id").integer(metadata.default_sort_order_id).key("sort-orders").begin_array();
  for (const SortOrder& order : metadata.sort_orders) write_json(out, order);
  out.end_array();
}

void read_refs(Json json, TableMetadata& metadata) {
  if (const auto refs = json.find("refs")) {
    refs->for_each_member(
        [&](std::string_view name, Json ref) { metadata.refs[std::string(name)] = ref_from_json(ref); });
  }
  const int64_t current = find_int64(json, "current-snapshot-id").value_or(kNoSnapshot);
  if (current != kNoSnapshot) {
    const SnapshotRef& main =
        metadata.refs.try_emplace(std::string(kMainBranch), SnapshotRef{current}).first->second;
    if (main.snapshot_id != current) {
      throw CorruptFileError(
          formatted("the current snapshot is {}, but the branch main is at {}", current, main.snapshot_id));
    }
  }
  for (const auto& [name, ref] : metadata.refs) {
    if (metadata.find_snapshot(ref.snapshot_id) == nullptr) {
      throw CorruptFileError(formatted("'{}' is at snapshot {}, which is not listed", name, ref.snapshot_id));
    }
  }
}

void write_refs(JsonWriter& out, const TableMetadata& metadata) {
  const auto main = metadata.refs.find(kMainBranch);
  if (main != metadata.refs.end() || metadata.format_version < 3) {
    out.key("current-snapshot-id")
        .integer(main != metadata.refs.end() ? main->second.snapshot_id : kNoSnapshot);
  }
  out.key("refs").begin_object();
  for (const auto& [name, ref] : metadata.refs) {
    write_ref_members(out.key(name).begin_object(), ref);
    out.end_object();
  }
  out.end_object();
}

std::vector<StatisticsFile> read_statistics(Json json, std::string_view key) {
  std::vector<StatisticsFile> files;
  for (const Json item : items_of(json, key)) {
    files.push_back(statistics_from_json(item));
  }
  return files;
}

void write_statistics(JsonWriter& out, std::string_view key, const std::vector<StatisticsFile>& files) {
  out.key(key).begin_array();
  for (const StatisticsFile& file : files) out.raw(file.json);
  out.end_array();
}

size_t estimate_json_size(const TableMetadata& metadata) {
  constexpr size_t kLogEntryBytes = 80;
  size_t bytes = (size_t{32} << 10) + (metadata.snapshot_log.size() * kLogEntryBytes);
  for (const auto& snapshot : metadata.snapshots) bytes += snapshot.json(metadata.format_version).size() + 1;
  return bytes;
}

TableMetadata read_metadata(Json json, SplitMetadata split_off) {
  TableMetadata metadata{.format_version = json["format-version"].as_int32(),
                         .snapshots = std::move(split_off.snapshots)};
  if (metadata.format_version < 1 || metadata.format_version > kNewestFormatVersion) {
    throw UnsupportedError(formatted("the table has format version {}, and bergy knows versions 1 to {}",
                                     metadata.format_version, kNewestFormatVersion));
  }
  if (const auto uuid = json.find("table-uuid")) metadata.table_uuid = uuid->as_string();
  metadata.location = json["location"].as_string();
  if (metadata.format_version > 1) metadata.last_sequence_number = json["last-sequence-number"].as_int64();
  metadata.last_updated_ms = json["last-updated-ms"].as_int64();
  metadata.last_column_id = json["last-column-id"].as_int32();
  metadata.next_row_id = find_int64(json, "next-row-id").value_or(0);
  if (const auto properties = json.find("properties")) metadata.properties = properties->as_properties();
  read_layout(json, metadata);

  for (const Json item : items_of(json, "snapshots")) {
    metadata.snapshots.emplace_back(std::make_shared<const Snapshot>(snapshot_from_json(item)));
  }
  read_refs(json, metadata);
  for (const Json item : items_of(json, "snapshot-log")) {
    metadata.snapshot_log.push_back({item["timestamp-ms"].as_int64(), item["snapshot-id"].as_int64()});
  }
  if (metadata.snapshot_log.empty()) metadata.snapshot_log = std::move(split_off.snapshot_log);
  for (const Json item : items_of(json, "metadata-log")) {
    metadata.metadata_log.push_back({item["timestamp-ms"].as_int64(), item["metadata-file"].as_string()});
  }
  metadata.statistics = read_statistics(json, "statistics");
  metadata.partition_statistics = read_statistics(json, "partition-statistics");
  for (const Json key : items_of(json, "encryption-keys"))
    metadata.encryption_keys[key["key-id"].as_string()] = key.to_text();
  json.for_each_member([&](std::string_view key, Json value) {
    if (std::ranges::find(kKnownKeys, key) != kKnownKeys.end() || value.is_null()) return;
    metadata.other_fields.emplace(key, value.to_text());
  });
  return metadata;
}

}  // namespace

TableMetadata metadata_from_json(Json json) { return read_metadata(json, {}); }

TableMetadata parse_table_metadata(std::string bytes, std::string_view path) {
  try {
    if (std::string buffer; bytes.starts_with("\x1F\x8B")) bytes = decompress(Codec::kGzip, bytes, buffer);
    const auto json = std::make_shared<std::string>(std::move(bytes));
    std::optional<SplitMetadata> split = split_off_snapshots(json);
    if (!split) return metadata_from_json(JsonDocument(*json).root());
    const JsonDocument rest(split->rest);
    return read_metadata(rest.root(), std::move(*split));
  } catch (const Error&) {
    rethrow_with_context(formatted("cannot read the metadata file {}", path));
  }
}

std::string to_json(const TableMetadata& metadata) {
  JsonWriter out;
  out.reserve(estimate_json_size(metadata));
  out.begin_object().key("format-version").integer(metadata.format_version);
  if (!metadata.table_uuid.empty()) out.key("table-uuid").string(metadata.table_uuid);
  out.key("location").string(metadata.location);
  if (metadata.format_version > 1) out.key("last-sequence-number").integer(metadata.last_sequence_number);
  out.key("last-updated-ms").integer(metadata.last_updated_ms);
  out.key("last-column-id").integer(metadata.last_column_id);
  if (metadata.format_version > 2) out.key("next-row-id").integer(metadata.next_row_id);
  write_layout(out, metadata);
  out.key("properties").properties(metadata.properties);
  write_refs(out, metadata);

  out.key("snapshots").begin_array();
  for (const auto& snapshot : metadata.snapshots) out.raw(snapshot.json(metadata.format_version));
  out.end_array();
  write_statistics(out, "statistics", metadata.statistics);
  write_statistics(out, "partition-statistics", metadata.partition_statistics);
  out.key("snapshot-log").begin_array();
  for (const SnapshotLogEntry& entry : metadata.snapshot_log) {
    out.begin_object().key("timestamp-ms").integer(entry.timestamp_ms);
    out.key("snapshot-id").integer(entry.snapshot_id).end_object();
  }
  out.end_array().key("metadata-log").begin_array();
  for (const MetadataLogEntry& entry : metadata.metadata_log) {
    out.begin_object().key("timestamp-ms").integer(entry.timestamp_ms);
    out.key("metadata-file").string(entry.metadata_file).end_object();
  }
  out.end_array();
  if (!metadata.encryption_keys.empty()) {
    out.key("encryption-keys").begin_array();
    for (const auto& [id, json] : metadata.encryption_keys) out.raw(json);
    out.end_array();
  }
  for (const auto& [key, json] : metadata.other_fields) out.key(key).raw(json);
  return out.end_object().finish();
}

}  // namespace bergy
