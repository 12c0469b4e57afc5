// Compaction, expiry and the other procedures that keep a table in shape.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/expression.h"
#include "bergy/identifier.h"
#include "bergy/runtime.h"
#include "bergy/table.h"

namespace bergy {

/// What long work may use, and how it is watched and stopped.
struct Resources {
  /// How many bytes of rows it may hold before it spills them to disk.
  int64_t memory_limit = Runtime::current().write_memory();
  /// The system's temporary folder if empty.
  std::string spill_directory;
  /// Asked often, from any thread. Once it returns true, the work throws CancelledError.
  std::function<bool()> cancelled;
  /// Called by one thread at a time.
  std::function<void(const std::string& stage, int64_t done, int64_t total)> progress;
};

struct RewriteOptions {
  /// `binpack` or `sort`; empty means `sort` if there is a `sort_order`.
  std::string strategy;
  /// Such as `region, id DESC NULLS LAST` or `zorder(x, y)`; empty means the table's.
  std::string sort_order;
  /// Spark's, such as `target-file-size-bytes` and `partial-progress.enabled`.
  Properties options;
  /// Picks files. All their rows are kept.
  Expression where;
};

struct RewriteResult {
  int64_t rewritten_files = 0;
  int64_t rewritten_bytes = 0;
  int64_t added_files = 0;
  int64_t added_bytes = 0;
  /// With partial progress, those that another writer changed meanwhile.
  int64_t failed_files = 0;
  int64_t removed_delete_files = 0;
};

struct ExpireOptions {
  /// Unset means `history.expire.max-snapshot-age-ms` ago, which is five days by default.
  std::optional<int64_t> older_than_ms;
  std::optional<int32_t> retain_last;
  /// Expired whatever their age.
  std::vector<int64_t> snapshot_ids;
  /// Also removes the schemas and partition specs that no snapshot uses.
  bool clean_expired_metadata = false;
};

/// The files that were deleted.
struct ExpireResult {
  int64_t data_files = 0;
  int64_t position_delete_files = 0;
  int64_t equality_delete_files = 0;
  int64_t manifests = 0;
  int64_t manifest_lists = 0;
  int64_t statistics_files = 0;
};

struct OrphanOptions {
  /// Unset means three days ago. Less than a day ago is refused, since a running writer's files look like
  /// orphans.
  std::optional<int64_t> older_than_ms;
  /// A folder of the table; empty means its location.
  std::string location;
  bool dry_run = false;
  /// Such as `{"s3a,s3n", "s3"}`, which always holds.
  Properties equal_schemes;
  Properties equal_authorities;
  /// For a file whose path the table has under another scheme or authority: `ERROR`, `IGNORE` or `DELETE`.
  std::string prefix_mismatch_mode = "ERROR";
};

struct AddFilesOptions {
  /// Only the partitions with these values.
  Properties partition_filter;
  bool check_duplicate_files = true;
};

struct AddFilesResult {
  int64_t files = 0;
  int64_t partitions = 0;
};

struct TablePathOptions {
  std::string source_prefix;
  std::string target_prefix;
  /// Metadata files, by name or path. What the first already had is left out.
  std::string start_version;
  std::string end_version;
  /// Empty means a new folder below the table's metadata.
  std::string staging_location;
  bool create_file_list = true;
};

struct TablePathResult {
  std::string latest_version;
  /// A CSV file of each source and its target.
  std::string file_list_location;
  int64_t manifests = 0;
  int64_t delete_files = 0;
};

/// Spark's maintenance procedures. Each works on the table as it is now, commits on its own, beside other
/// writers, and can be run again after an interruption. Those that delete files delete none if any metadata
/// is unreadable, and refuse a table with `gc.enabled=false`.
class Maintenance {
 public:
  /// The handle follows the commits.
  explicit Maintenance(Table table, Resources resources = {})
      : table_(std::move(table)), resources_(std::move(resources)) {}

  RewriteResult rewrite_data_files(const RewriteOptions& options = {});
  /// Takes only `options` and `where`.
  RewriteResult rewrite_position_delete_files(const RewriteOptions& options = {});
  /// Of one partition spec, by default the current one. `sort_by` names the partition fields to cluster by
  /// first.
  RewriteResult rewrite_manifests(std::optional<int32_t> spec_id = std::nullopt,
                                  const std::vector<std::string>& sort_by = {});
  ExpireResult expire_snapshots(const ExpireOptions& options = {});
  /// Gives their locations.
  std::vector<std::string> remove_orphan_files(const OrphanOptions& options = {});
  /// These two give the location of the new file, or nothing for a table without a snapshot.
  std::optional<std::string> compute_table_stats(std::optional<int64_t> snapshot_id = std::nullopt,
                                                 const std::vector<std::string>& columns = {});
  std::optional<std::string> compute_partition_stats(std::optional<int64_t> snapshot_id = std::nullopt);
  /// From a folder in Hive's layout. The files stay where they are.
  AddFilesResult add_files(const std::string& folder, const AddFilesOptions& options = {});
  TablePathResult rewrite_table_path(const TablePathOptions& options);
  /// The snapshot, by default the current one, and its ancestors that have not expired; newest first.
  std::vector<Snapshot> ancestors_of(std::optional<int64_t> snapshot_id = std::nullopt);

 private:
  Table table_;
  Resources resources_;
};

struct MigrateOptions {
  Properties properties;
  /// By name. A type that is not given is inferred from the values.
  std::vector<Field> partition_types;
  /// Leaves the folder alone: the table borrows its files, and never deletes them.
  bool is_snapshot = false;
  /// For a snapshot's own files.
  std::string location;
};

class Catalog;

/// Makes a table of a folder of Parquet, ORC or Avro files in Hive's layout, and copies no data.
AddFilesResult migrate(Catalog& catalog, const std::string& folder, const Identifier& name,
                       const MigrateOptions& options = {}, const Resources& resources = {});

/// Puts an Iceberg table in the place of a table of Hive's in a metastore, which goes on as NAME_BACKUP_
/// unless `drop_backup`.
AddFilesResult migrate_hive_table(Catalog& catalog, const Identifier& name, const Properties& properties = {},
                                  bool drop_backup = false, const Resources& resources = {});

}  // namespace bergy
