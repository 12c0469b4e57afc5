// Gathers changes to a table, and commits them all at once or not at all.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bergy/definitions.h"
#include "bergy/engine/snapshot_change.h"
#include "bergy/engine/table_state.h"
#include "table/catalog.h"
#include "table/read_log.h"

namespace bergy::table {

class Operation;
class StagedTable;

/// Stages changes to one table, which no one else sees until `commit` lands them with one pointer swap.
/// One thread at a time. Destroying it without a commit removes every file that it was given or wrote.
class Transaction {
 public:
  Transaction(std::shared_ptr<Catalog> catalog, Identifier name, TableState base);
  /// On the table as it is now.
  static std::unique_ptr<Transaction> begin(const std::shared_ptr<Catalog>& catalog, const Identifier& name);
  /// Creates a table with no rows, and needs no commit. Throws AlreadyExistsError.
  static TableState create_empty(const std::shared_ptr<Catalog>& catalog, const Identifier& name,
                                 const TableDefinition& definition);
  /// Stages a new table. Throws AlreadyExistsError, now or from `commit`. A catalog that cannot stage one
  /// shows it, empty, until the transaction ends.
  static std::unique_ptr<Transaction> create(const std::shared_ptr<Catalog>& catalog, const Identifier& name,
                                             const TableDefinition& definition);
  /// Stages a new definition with no rows, or a new table if there is none.
  static std::unique_ptr<Transaction> replace(const std::shared_ptr<Catalog>& catalog, const Identifier& name,
                                              const TableDefinition& definition);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  const Identifier& name() const;
  const std::shared_ptr<Catalog>& catalog() const;
  /// The table as it was when the transaction began, with the staged changes; after `commit`, as committed.
  /// Copy it to keep it across the next change.
  const TableState& state() const;
  bool has_changes() const;

  /// Stages a snapshot, and takes over the added files, also if it throws; then nothing else has changed.
  /// Gives the snapshot as staged; its id is final. Null if the idempotency key was committed before.
  std::shared_ptr<const Snapshot> apply(SnapshotChange change);
  /// Stages updates that write no files. `edit` is called now, and again on newer metadata after each lost
  /// race, where it should throw ConflictError if it no longer holds. `description` is for messages.
  void edit(std::string description, std::function<MetadataUpdates(const TableState& table)> edit);
  /// The general form of both.
  void stage(std::unique_ptr<Operation> operation);
  /// Calls `steps`, which stages changes here. If it throws, they are all undone.
  void all_or_nothing(const std::function<void()>& steps);

  /// Scans of `state()` are recorded, and if the transaction changes the table, a commit that could alter
  /// them is a conflict. This records what a change itself read, which then counts even if it found nothing
  /// to do.
  void rely_on(Read read);
  /// Whether the version that it began at has been read through the same handle.
  bool follows_reads() const;
  /// For an overwrite: whether its rows may have been made from a scan through the handle, of any version.
  /// Throws ConflictError if the handle has moved past another writer's changes since that scan.
  bool may_write_back() const;
  /// Says that one change is all that it will hold, so that nothing else can depend on what that one saw.
  void stand_alone();
  bool is_alone() const;
  /// From now on it never removes this file, which someone else may commit too, or may have committed.
  void spare(const std::string& location);
  bool spares(const std::string& location) const;
  /// Whether it set out to change the table, though it may have found nothing to change.
  bool has_steps() const;
  /// After a ConflictError: whether making the same change anew could succeed, and is what the caller meant.
  bool may_run_again() const;

  /// Publishes all staged changes at once, retrying when another writer got there first.
  /// Throws ConflictError if that writer invalidated them; the table is unchanged and our files are removed.
  /// Throws CommitUnknownError if the catalog cannot say whether it landed; every file is kept.
  /// Whatever the outcome, the transaction is over.
  void commit();
  /// The same for transactions on different tables of one catalog: all land, or none.
  static void commit_all(std::span<Transaction* const> transactions);
  /// Drops the staged changes and their files. Does nothing if the transaction is over.
  void abort() noexcept;

 private:
  std::unique_ptr<StagedTable> staged_;
};

}  // namespace bergy::table
