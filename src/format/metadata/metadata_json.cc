#include "format/metadata/metadata_json.h"

#include "base/text.h"
#include "format/types/schema_json.h"

namespace bergy {
namespace {

void write_if_set(JsonWriter& out, std::string_view key, std::optional<int64_t> number) {
  if (number) out.key(key).integer(*number);
}

}  // namespace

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

SnapshotRef ref_from_json(Json json) {
  return {.snapshot_id = json["snapshot-id"].as_int64(),
          .is_tag = equals_ignoring_case(json["type"].as_view(), "tag"),
          .min_snapshots_to_keep = find_int32(json, "min-snapshots-to-keep"),
          .max_snapshot_age_ms = find_int64(json, "max-snapshot-age-ms"),
          .max_ref_age_ms = find_int64(json, "max-ref-age-ms")};
}

void write_ref_members(JsonWriter& out, const SnapshotRef& ref) {
  out.key("snapshot-id").integer(ref.snapshot_id).key("type").string(ref.is_tag ? "tag" : "branch");
  write_if_set(out, "min-snapshots-to-keep", ref.min_snapshots_to_keep);
  write_if_set(out, "max-snapshot-age-ms", ref.max_snapshot_age_ms);
  write_if_set(out, "max-ref-age-ms", ref.max_ref_age_ms);
}

StatisticsFile statistics_from_json(Json json) {
  return {json["snapshot-id"].as_int64(), json["statistics-path"].as_string(), json.to_text()};
}

void write_json(JsonWriter& out, const PartitionSpec& spec) {
  write_json(out.begin_object().key("spec-id").integer(spec.spec_id).key("fields"), spec.fields);
  out.end_object();
}

}  // namespace bergy
