// The parts of metadata files that the REST protocol also sends on their own.
#pragma once

#include "base/json.h"
#include "bergy/spec/table_metadata.h"
#include "bergy/spec/view_metadata.h"

namespace bergy {

/// What Java writes, before version 3, for no snapshot.
inline constexpr int64_t kNoSnapshot = -1;

TableMetadata metadata_from_json(Json json);
ViewMetadata view_from_json(Json json);

Snapshot snapshot_from_json(Json json);
void write_snapshot(JsonWriter& out, const Snapshot& snapshot, int format_version);

SnapshotRef ref_from_json(Json json);
/// Into an object that is open.
void write_ref_members(JsonWriter& out, const SnapshotRef& ref);

StatisticsFile statistics_from_json(Json json);
void write_json(JsonWriter& out, const PartitionSpec& spec);

ViewVersion view_version_from_json(Json json);
void write_json(JsonWriter& out, const ViewVersion& version);

}  // namespace bergy
