// Lists the changes that a commit can make to table metadata, and applies them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "bergy/spec/table_metadata.h"

namespace bergy::table {

/// The REST protocol's table updates.
namespace update {

/// In place of an id: the one that was added last in the same commit.
inline constexpr int32_t kLastAdded = -1;

struct AssignUuid {
  std::string uuid;
};
struct UpgradeFormatVersion {
  int format_version;
};
/// A schema, spec or order equal to one that the table has takes that one's id; any other, the next id.
struct AddSchema {
  Schema schema;
};
struct SetCurrentSchema {
  int32_t schema_id = kLastAdded;
};
struct AddSpec {
  PartitionSpec spec;
};
struct SetDefaultSpec {
  int32_t spec_id = kLastAdded;
};
struct AddSortOrder {
  SortOrder order;
};
struct SetDefaultSortOrder {
  int32_t order_id = kLastAdded;
};
struct AddSnapshot {
  std::shared_ptr<const Snapshot> snapshot;
};
struct SetSnapshotRef {
  std::string name;
  SnapshotRef ref;
};
struct RemoveSnapshots {
  std::vector<int64_t> snapshot_ids;
};
struct RemoveSnapshotRef {
  std::string name;
};
struct SetLocation {
  std::string location;
};
struct SetProperties {
  Properties updates;
};
struct RemoveProperties {
  std::vector<std::string> removals;
};

/// These two are for `statistics`, or with `of_partitions` for `partition-statistics`.
struct SetStatistics {
  StatisticsFile file;
  bool of_partitions = false;
};
struct RemoveStatistics {
  int64_t snapshot_id;
  bool of_partitions = false;
};
struct RemoveSchemas {
  std::vector<int32_t> schema_ids;
};
struct RemoveSpecs {
  std::vector<int32_t> spec_ids;
};
struct AddEncryptionKey {
  std::string key_id;
  std::string json;
};
struct RemoveEncryptionKey {
  std::string key_id;
};

}  // namespace update

using MetadataUpdate =
    std::variant<update::AssignUuid, update::UpgradeFormatVersion, update::AddSchema,
                 update::SetCurrentSchema, update::AddSpec, update::SetDefaultSpec, update::AddSortOrder,
                 update::SetDefaultSortOrder, update::AddSnapshot, update::SetSnapshotRef,
                 update::RemoveSnapshots, update::RemoveSnapshotRef, update::SetLocation,
                 update::SetProperties, update::RemoveProperties, update::SetStatistics,
                 update::RemoveStatistics, update::RemoveSchemas, update::RemoveSpecs,
                 update::AddEncryptionKey, update::RemoveEncryptionKey>;
using MetadataUpdates = std::vector<MetadataUpdate>;

/// The metadata after one commit's updates; `base` is null for a new table. Leaves `metadata-log` alone.
/// Throws StaleBaseError for a snapshot that was numbered on older metadata, and InvalidInputError for
/// an update that no metadata could take.
TableMetadata apply_updates(const TableMetadata* base, std::span<const MetadataUpdate> updates);

/// The time for a new snapshot or log entry: now, unless the table's logs are ahead of this clock.
int64_t next_timestamp_ms(const TableMetadata& metadata);

}  // namespace bergy::table
