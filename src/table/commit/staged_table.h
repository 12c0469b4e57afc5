#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "table/catalog.h"
#include "table/commit/operation.h"

namespace bergy::table {

/// One table's steps in a transaction: the metadata that they were applied to, and what they made of it.
class StagedTable {
 public:
  /// The metadata of `base` is null for a table that the first step creates.
  StagedTable(std::shared_ptr<Catalog> catalog, Identifier name, TableState base);
  StagedTable(const StagedTable&) = delete;
  StagedTable& operator=(const StagedTable&) = delete;
  ~StagedTable() { abort(); }

  const std::shared_ptr<Catalog>& catalog() const { return catalog_; }
  const Identifier& name() const { return name_; }
  const TableState& base() const { return base_; }
  const TableState& state() const { return state_; }
  bool is_new() const { return base_.metadata == nullptr; }
  bool has_steps() const { return !steps_.empty(); }
  bool has_changes() const;
  /// Such as `MERGE to sales.orders`.
  std::string description() const;
  /// Throws InvalidInputError if the transaction is over.
  void require_open() const;

  /// Takes over `given_files`. If it throws, they are removed and nothing else has changed.
  void stage(std::unique_ptr<Operation> operation, std::span<const std::string> given_files = {});
  void all_or_nothing(const std::function<void()>& steps);

  /// Loads the table, and applies the steps again if it has moved. Throws ConflictError.
  void catch_up();
  /// Makes the files that the staged snapshots refer to durable.
  void sync();
  TableCommit to_commit() const;
  /// Whether `current` proves that our last attempt landed: it has our snapshot, or our new table's UUID.
  bool has_landed_in(const TableState& current) const;

  /// Whether `has_landed_in` can tell.
  bool leaves_proof() const;

  /// Each of these ends the transaction.
  void finish(TableState committed) noexcept;
  void abort() noexcept;
  /// Keeps every file, since the commit may have landed.
  void abandon() noexcept;

 private:
  struct Step {
    std::unique_ptr<Operation> operation;
    OwnedFiles files;
    MetadataUpdates updates;
  };

  void apply(Step& step);
  void apply_again(Step& step);
  /// Drops the steps from `first` on, with the files that no commit needs.
  void drop_steps(size_t first, bool committed) noexcept;

  std::shared_ptr<Catalog> catalog_;
  Identifier name_;
  TableState base_;
  TableState state_;
  std::vector<std::unique_ptr<Step>> steps_;
  bool open_ = true;
};

}  // namespace bergy::table
