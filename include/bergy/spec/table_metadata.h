// Holds what a table's metadata file says, and looks up its schemas, specs and snapshots.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/definitions.h"
#include "bergy/partitioning.h"
#include "bergy/snapshot.h"
#include "bergy/spec/listed_snapshot.h"
#include "bergy/types.h"

namespace bergy {

inline constexpr int kNewestFormatVersion = 3;
inline constexpr std::string_view kMainBranch = "main";

struct SnapshotLogEntry {
  int64_t timestamp_ms = 0;
  int64_t snapshot_id = 0;
};

struct MetadataLogEntry {
  int64_t timestamp_ms = 0;
  std::string metadata_file;
};

/// An entry of `statistics` or `partition-statistics`.
struct StatisticsFile {
  int64_t snapshot_id = 0;
  std::string path;
  /// The whole entry, written back as it is.
  std::string json;
};

/// The content of a metadata file, in the shape of the newest version whichever it was read from.
struct TableMetadata {
  int format_version = 2;
  /// Empty in some version 1 tables.
  std::string table_uuid;
  std::string location;
  int64_t last_sequence_number = 0;
  int64_t last_updated_ms = 0;
  int32_t last_column_id = 0;
  std::vector<Schema> schemas;
  int32_t current_schema_id = 0;
  std::vector<PartitionSpec> specs;
  int32_t default_spec_id = 0;
  int32_t last_partition_id = 999;
  std::vector<SortOrder> sort_orders;
  int32_t default_sort_order_id = 0;
  Properties properties;
  std::vector<ListedSnapshot> snapshots;
  /// The current snapshot is that of `main`.
  std::map<std::string, SnapshotRef, std::less<>> refs;
  std::vector<SnapshotLogEntry> snapshot_log;
  std::vector<MetadataLogEntry> metadata_log;
  std::vector<StatisticsFile> statistics;
  std::vector<StatisticsFile> partition_statistics;
  int64_t next_row_id = 0;
  /// The JSON of each entry of `encryption-keys`, by its id.
  Properties encryption_keys;
  /// Top-level keys that bergy does not know, with their JSON, written back as they are.
  Properties other_fields;

  /// These throw CorruptFileError if the id is not there.
  const Schema& schema() const { return schema(current_schema_id); }
  const Schema& schema(int32_t schema_id) const;
  const PartitionSpec& spec() const { return spec(default_spec_id); }
  const PartitionSpec& spec(int32_t spec_id) const;
  const SortOrder& sort_order() const;

  /// These return null if there is none.
  const Snapshot* find_snapshot(int64_t snapshot_id) const;
  const Snapshot* snapshot_of_ref(std::string_view name) const;
  const Snapshot* current_snapshot() const { return snapshot_of_ref(kMainBranch); }
  /// The field in the current schema or, if it was dropped, in the newest schema that has it.
  const Field* find_field(int32_t field_id) const;

  /// The snapshot and its ancestors, newest first, as far as they have not expired and up to `since`,
  /// which is left out.
  std::vector<const Snapshot*> ancestry(int64_t snapshot_id, std::optional<int64_t> since = {}) const;

  /// The fields of the spec's partition tuple. One whose source or transform is not known is `unknown`.
  std::vector<Field> partition_fields(const PartitionSpec& spec) const;
  /// The fields of every spec by field id: the type of `_partition` and of metadata tables' `partition`.
  std::vector<Field> unified_partition_fields() const;

  bool is_encrypted() const;
};

/// Takes JSON or gzipped JSON. `path` is for messages. Throws CorruptFileError or UnsupportedError.
TableMetadata parse_table_metadata(std::string bytes, std::string_view path);
std::string to_json(const TableMetadata& metadata);

/// What would create the table again, without its rows.
TableDefinition definition_of(const TableMetadata& metadata);

/// With no logs, and only the snapshots that refs point to and `also_keep`. For a worker; never to commit.
TableMetadata without_history(TableMetadata metadata, std::optional<int64_t> also_keep = std::nullopt);

}  // namespace bergy
