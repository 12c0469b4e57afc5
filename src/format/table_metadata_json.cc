#include <algorithm>
#include <array>
#include <format>

#include "bergy/error.h"
#include "format/compression.h"
#include "format/errors.h"
#include "format/json.h"
#include "format/schema_json.h"
#include "format/table_metadata.h"
#include "format/text.h"

namespace bergy::format {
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
                                                             "next-row-id"});

// What Java writes, before version 3, for no current snapshot.
constexpr int64_t kNoSnapshot = -1;

std::optional<int64_t> find_int64(Json json, std::string_view key) {
  const std::optional<Json> value = json.find(key);
  return value ? std::optional(value->as_int64()) : std::nullopt;
}

std::optional<int32_t> find_int32(Json json, std::string_view key) {
  const std::optional<Json> value = json.find(key);
  return value ? std::optional(value->as_int32()) : std::nullopt;
}

std::vector<Json> items_of(Json json, std::string_view key) {
  const std::optional<Json> array = json.find(key);
  return array ? array->items() : std::vector<Json>();
}

void write_if_set(JsonWriter& out, std::string_view key, std::optional<int64_t> number) {
  if (number) out.key(key).integer(*number);
}

Snapshot snapshot_from_json(Json json) {
  Snapshot snapshot{.snapshot_id = json["snapshot-id"].as_int64(),
                    .parent_snapshot_id = find_int64(json, "parent-snapshot-id"),
                    .sequence_number = find_int64(json, "sequence-number").value_or(0),
                    .timestamp_ms = json["timestamp-ms"].as_int64(),
                    .schema_id = find_int32(json, "schema-id"),
                    .first_row_id = find_int64(json, "first-row-id"),
                    .added_rows = find_int64(json, "added-rows")};
  if (snapshot.parent_snapshot_id == kNoSnapshot) snapshot.parent_snapshot_id.reset();
  if (const auto summary = json.find("summary")) {
    snapshot.summary = summary->as_properties();
    if (auto operation = snapshot.summary.extract("operation")) {
      snapshot.operation = std::move(operation.mapped());
    } else if (!snapshot.summary.empty()) {
      snapshot.operation = "overwrite";  // As Java assumes, since it is the safest guess.
    }
  }
  if (json.find("manifest-list") || !json.find("manifests")) {
    snapshot.manifest_list = json["manifest-list"].as_string();
  } else {
    for (const Json path : json["manifests"].items()) snapshot.manifests.push_back(path.as_string());
  }
  if (const auto key = json.find("key-id")) snapshot.key_id = key->as_string();
  return snapshot;
}

void write_snapshot(JsonWriter& out, const Snapshot& snapshot, int format_version) {
  out.begin_object();
  if (format_version > 1) out.key("sequence-number").integer(snapshot.sequence_number);
  out.key("snapshot-id").integer(snapshot.snapshot_id);
  write_if_set(out, "parent-snapshot-id", snapshot.parent_snapshot_id);
  out.key("timestamp-ms").integer(snapshot.timestamp_ms);
  if (!snapshot.operation.empty()) {
    out.key("summary").begin_object().key("operation").string(snapshot.operation);
    for (const auto& [key, value] : snapshot.summary) out.key(key).string(value);
    out.end_object();
  }
  if (snapshot.manifest_list.empty()) {
    out.key("manifests").begin_array();
    for (const std::string& path : snapshot.manifests) out.string(path);
    out.end_array();
  } else {
    out.key("manifest-list").string(snapshot.manifest_list);
  }
  write_if_set(out, "schema-id", snapshot.schema_id);
  write_if_set(out, "first-row-id", snapshot.first_row_id);
  write_if_set(out, "added-rows", snapshot.added_rows);
  if (snapshot.key_id) out.key("key-id").string(*snapshot.key_id);
  out.end_object();
}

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
  for (const PartitionSpec& spec : metadata.specs) {
    write_json(out.begin_object().key("spec-id").integer(spec.spec_id).key("fields"), spec.fields);
    out.end_object();
  }
  out.end_array().key("last-partition-id").integer(metadata.last_partition_id);
  out.key("default-sort-order-id").integer(metadata.default_sort_order_id).key("sort-orders").begin_array();
  for (const SortOrder& order : metadata.sort_orders) write_json(out, order);
  out.end_array();
}

void read_refs(Json json, TableMetadata& metadata) {
  if (const auto refs = json.find("refs")) {
    refs->for_each_member([&](std::string_view name, Json ref) {
      metadata.refs[std::string(name)] = {.snapshot_id = ref["snapshot-id"].as_int64(),
                                          .is_tag = equals_ignoring_case(ref["type"].as_view(), "tag"),
                                          .min_snapshots_to_keep = find_int32(ref, "min-snapshots-to-keep"),
                                          .max_snapshot_age_ms = find_int64(ref, "max-snapshot-age-ms"),
                                          .max_ref_age_ms = find_int64(ref, "max-ref-age-ms")};
    });
  }
  const int64_t current = find_int64(json, "current-snapshot-id").value_or(kNoSnapshot);
  if (current != kNoSnapshot) {
    const SnapshotRef& main =
        metadata.refs.try_emplace(std::string(kMainBranch), SnapshotRef{current}).first->second;
    if (main.snapshot_id != current) {
      throw CorruptFileError(
          std::format("the current snapshot is {}, but the branch main is at {}", current, main.snapshot_id));
    }
  }
  for (const auto& [name, ref] : metadata.refs) {
    if (metadata.find_snapshot(ref.snapshot_id) == nullptr) {
      throw CorruptFileError(
          std::format("'{}' is at snapshot {}, which is not listed", name, ref.snapshot_id));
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
    out.key(name).begin_object().key("snapshot-id").integer(ref.snapshot_id);
    out.key("type").string(ref.is_tag ? "tag" : "branch");
    write_if_set(out, "min-snapshots-to-keep", ref.min_snapshots_to_keep);
    write_if_set(out, "max-snapshot-age-ms", ref.max_snapshot_age_ms);
    write_if_set(out, "max-ref-age-ms", ref.max_ref_age_ms);
    out.end_object();
  }
  out.end_object();
}

std::vector<StatisticsFile> read_statistics(Json json, std::string_view key) {
  std::vector<StatisticsFile> files;
  for (const Json item : items_of(json, key)) {
    files.push_back({item["snapshot-id"].as_int64(), item["statistics-path"].as_string(), item.to_text()});
  }
  return files;
}

void write_statistics(JsonWriter& out, std::string_view key, const std::vector<StatisticsFile>& files) {
  out.key(key).begin_array();
  for (const StatisticsFile& file : files) out.raw(file.json);
  out.end_array();
}

TableMetadata metadata_from_json(Json json) {
  TableMetadata metadata{.format_version = json["format-version"].as_int32()};
  if (metadata.format_version < 1 || metadata.format_version > kNewestFormatVersion) {
    throw UnsupportedError(std::format("the table has format version {}, and bergy knows versions 1 to {}",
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
    metadata.snapshots.push_back(std::make_shared<const Snapshot>(snapshot_from_json(item)));
  }
  read_refs(json, metadata);
  for (const Json item : items_of(json, "snapshot-log")) {
    metadata.snapshot_log.push_back({item["timestamp-ms"].as_int64(), item["snapshot-id"].as_int64()});
  }
  for (const Json item : items_of(json, "metadata-log")) {
    metadata.metadata_log.push_back({item["timestamp-ms"].as_int64(), item["metadata-file"].as_string()});
  }
  metadata.statistics = read_statistics(json, "statistics");
  metadata.partition_statistics = read_statistics(json, "partition-statistics");
  json.for_each_member([&](std::string_view key, Json value) {
    if (std::ranges::find(kKnownKeys, key) != kKnownKeys.end() || value.is_null()) return;
    metadata.other_fields.emplace(key, value.to_text());
  });
  return metadata;
}

}  // namespace

TableMetadata parse_table_metadata(std::string_view bytes, std::string_view path) {
  try {
    std::string buffer;
    const JsonDocument document(bytes.starts_with("\x1F\x8B") ? decompress(Codec::kGzip, bytes, buffer)
                                                              : bytes);
    return metadata_from_json(document.root());
  } catch (const Error&) {
    rethrow_with_context(std::format("cannot read the metadata file {}", path));
  }
}

std::string to_json(const TableMetadata& metadata) {
  JsonWriter out;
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
  for (const auto& snapshot : metadata.snapshots) write_snapshot(out, *snapshot, metadata.format_version);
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
  for (const auto& [key, json] : metadata.other_fields) out.key(key).raw(json);
  return out.end_object().finish();
}

}  // namespace bergy::format
