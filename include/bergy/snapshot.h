// Snapshots, and the refs that point to them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bergy {

using Properties = std::map<std::string, std::string, std::less<>>;

/// The state of a table's rows after one commit.
struct Snapshot {
  int64_t snapshot_id = 0;
  std::optional<int64_t> parent_snapshot_id;
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  /// `append`, `overwrite`, `delete` or `replace`; empty if an early writer did not say.
  std::string operation;
  /// The rest of the writer's summary. Its counts are the writer's word, and may be wrong.
  Properties summary;
  std::string manifest_list;
  /// Early version 1 snapshots name their manifests here, and have no manifest list.
  std::vector<std::string> manifests;
  std::optional<int32_t> schema_id;
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> added_rows;
  /// Names the key of an encrypted snapshot.
  std::optional<std::string> key_id;

  bool operator==(const Snapshot&) const = default;
};

/// A branch or a tag.
struct SnapshotRef {
  int64_t snapshot_id = 0;
  bool is_tag = false;
  std::optional<int32_t> min_snapshots_to_keep;
  std::optional<int64_t> max_snapshot_age_ms;
  std::optional<int64_t> max_ref_age_ms;

  bool operator==(const SnapshotRef&) const = default;
};

}  // namespace bergy
