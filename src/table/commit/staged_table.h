// Holds a transaction's steps for one table, and applies them again when the table has moved.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "table/catalog.h"
#include "table/commit/operation.h"
#include "table/read_log.h"

namespace bergy::table {

/// One table's steps in a transaction: the metadata that they were applied to, what they made of it, and what
/// the transaction read of it.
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
  /// Whether it set out to change the table, though it may have found nothing to change.
  bool has_steps() const { return !steps_.empty() || relies_on_reads_ || withdraw_table_; }
  bool has_changes() const;
  /// Such as `MERGE to sales.orders`.
  std::string description() const;
  /// Throws InvalidInputError if the transaction is over.
  void require_open() const;

  /// Says that the base is an empty table that was created for this transaction. `abort` calls `withdraw`.
  void hold_new_table(std::function<void()> withdraw) { withdraw_table_ = std::move(withdraw); }

  /// Takes over `given_files`. If it throws, they are removed and nothing else has changed.
  void stage(std::unique_ptr<Operation> operation, std::span<const std::string> given_files = {});
  void all_or_nothing(const std::function<void()>& steps);

  /// As in Transaction.
  void rely_on(Read read);
  bool follows_reads() const { return handle_reads_ && handle_reads_->count() > 0; }
  bool may_write_back() const;
  void stand_alone() { is_alone_ = true; }
  void spare(const std::string& location) { spared_.insert(location); }
  bool spares(const std::string& location) const { return spared_.contains(location); }
  bool is_alone() const { return is_alone_; }
  bool may_run_again() const { return may_run_again_; }

  /// Loads the table and, if it has moved, applies the steps again and checks the reads. Throws
  /// ConflictError.
  void catch_up();
  /// Throws ConflictError if someone has deleted a file that the steps wrote.
  void require_files();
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
  /// Gives what `check` throws as a conflict of `what`.
  void recheck(const std::string& what, const std::function<void()>& check);
  std::string subject() const;
  std::vector<Read> reads() const;
  /// Drops the steps from `first` on, with the files that no commit needs.
  void drop_steps(size_t first, bool committed) noexcept;

  std::shared_ptr<Catalog> catalog_;
  Identifier name_;
  TableState base_;
  TableState state_;
  std::vector<std::unique_ptr<Step>> steps_;
  std::shared_ptr<ReadLog> reads_ = std::make_shared<ReadLog>();
  /// Of the handle that began the transaction, if one did, and how many it had then.
  std::shared_ptr<ReadLog> handle_reads_;
  int64_t reads_before_ = 0;
  std::function<void()> withdraw_table_;
  bool relies_on_reads_ = false;
  std::unordered_set<std::string> spared_;
  bool is_alone_ = false;
  bool may_run_again_ = false;
  bool open_ = true;
};

}  // namespace bergy::table
