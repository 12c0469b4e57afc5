// The handle through which a table is read and changed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bergy/batch_stream.h"
#include "bergy/evolution.h"
#include "bergy/expression.h"
#include "bergy/row_changes.h"
#include "bergy/scan.h"

namespace bergy {

class Transaction;

/// A table at one version. It moves on when a change is made through it, when such a change meets a
/// conflict, and on `refresh`. Copies move together, and any number of threads may use them.
class Table {
 public:
  /// Such as `sales.orders`.
  std::string name() const;
  std::string uuid() const;
  std::string location() const;
  std::string metadata_location() const;
  int format_version() const;
  Schema schema() const;
  PartitionSpec spec() const;
  SortOrder sort_order() const;
  Properties properties() const;
  /// Oldest first.
  std::vector<Snapshot> snapshots() const;
  /// Nothing if no rows were ever written.
  std::optional<Snapshot> current_snapshot() const;
  /// The branches and tags.
  std::map<std::string, SnapshotRef> refs() const;

  /// Moves to the newest version. Throws NotFoundError if the name is gone, or is now another table's.
  void refresh();

  Scan scan(const ScanOptions& options = {}) const;
  BatchStream changelog(const ChangelogOptions& options = {}) const;
  /// A metadata table, such as `snapshots`, `files` or `partitions`.
  BatchStream inspect(const std::string& metadata_table) const;

  /// Begins at this version. Throws UnsupportedError for a table that has no catalog.
  Transaction transaction();

  /// Each of these is a transaction of one step; see Transaction.
  WriteResult append(BatchStream rows, const WriteOptions& options = {});
  WriteResult overwrite(BatchStream rows, const Expression& filter = {}, const WriteOptions& options = {});
  WriteResult dynamic_partition_overwrite(BatchStream rows, const WriteOptions& options = {});
  WriteResult delete_rows(const Expression& filter, const WriteOptions& options = {});
  WriteResult update(const Expression& filter, const std::vector<Assignment>& assignments,
                     const WriteOptions& options = {});
  WriteResult upsert(BatchStream rows, const UpsertOptions& upsert = {}, const WriteOptions& options = {});
  UpdateSchema update_schema();
  UpdateSpec update_spec();
  ManageSnapshots manage_snapshots();

 private:
  friend struct api::Access;
  struct Impl;
  explicit Table(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<Impl> impl_;
};

struct StaticTableOptions {
  /// Reads a table that was copied away from its recorded location.
  bool allow_moved_paths = false;
  /// For storage, such as `s3.endpoint`.
  Properties properties;
};

/// Opens a table with no catalog, for reading, from its folder or one of its metadata files.
Table load_static_table(const std::string& location, const StaticTableOptions& options = {});

}  // namespace bergy
