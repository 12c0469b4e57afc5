// Several changes to one table that land together.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bergy/table.h"

namespace bergy {

/// Changes to one table that no reader sees until `commit` lands them all with one pointer swap.
/// Each step sees the steps before it. One that throws has changed nothing, and the rest can still commit.
/// Destroying the transaction without a commit removes the files that it wrote. One thread at a time.
class Transaction {
 public:
  Transaction(Transaction&&) noexcept = default;
  Transaction& operator=(Transaction&&) noexcept = default;

  /// The table with the changes staged so far, for reading.
  Table table() const;
  /// What a write's ProgressValue has stored under this name in the branch, which is `main` if empty.
  std::optional<std::string> progress_value(const std::string& name, const std::string& branch = "") const;

  /// Columns are matched by name, and their values checked against the table's types.
  WriteResult append(BatchStream rows, const WriteOptions& options = {});
  /// Replaces the rows that match the filter; by default, all.
  WriteResult overwrite(BatchStream rows, const Expression& filter = {}, const WriteOptions& options = {});
  /// Replaces the partitions that the new rows fall in.
  WriteResult dynamic_partition_overwrite(BatchStream rows, const WriteOptions& options = {});
  WriteResult delete_rows(const Expression& filter, const WriteOptions& options = {});
  WriteResult update(const Expression& filter, const std::vector<Assignment>& assignments,
                     const WriteOptions& options = {});
  /// Stores each row in place of the one with its key, or as a new row.
  WriteResult upsert(BatchStream rows, const UpsertOptions& upsert = {}, const WriteOptions& options = {});

  /// The builder's `commit` stages its changes here.
  UpdateSchema update_schema();
  UpdateSpec update_spec();
  ManageSnapshots manage_snapshots();

  /// The order in which later writes sort their rows. Empty for none.
  Transaction& replace_sort_order(const std::vector<SortTerm>& terms);
  /// Setting `format-version` upgrades the table.
  Transaction& set_properties(const Properties& properties);
  Transaction& remove_properties(const std::vector<std::string>& keys);
  Transaction& upgrade_table_version(int format_version);

  /// Publishes all staged changes at once, retrying when another writer got there first.
  /// Throws ConflictError if that writer invalidated them; the table is unchanged and our files are removed.
  /// Throws CommitUnknownError if the catalog cannot say whether it landed; every file is kept.
  /// Whatever the outcome, the transaction is over. Gives the table as committed.
  Table commit();
  /// Drops the staged changes and their files.
  void rollback();

 private:
  friend struct api::Access;
  struct Impl;
  explicit Transaction(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<Impl> impl_;
};

}  // namespace bergy
