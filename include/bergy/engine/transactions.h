// What an engine that runs statements needs to know of a transaction, and to tell it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bergy/definitions.h"
#include "bergy/engine/table_state.h"
#include "bergy/transaction.h"

namespace bergy {

class Backoff;

/// The table with the changes staged so far. Copy it to keep it across the next change.
const TableState& state_of(const Transaction& transaction);

const Identifier& name_of(const Transaction& transaction);

struct TransactionStatus {
  bool has_changes = false;
  /// It set out to change the table, though it may have found nothing to change.
  bool has_steps = false;
  /// The version that it began at has been read through the same handle.
  bool follows_reads = false;
  /// After a ConflictError: making the same change anew could succeed, and is what the caller meant.
  bool may_run_again = false;
};
TransactionStatus status_of(const Transaction& transaction);

/// Says that one change is all that it will hold, so that nothing else can depend on what that one saw.
void stand_alone(Transaction& transaction);

/// Calls `check` with the table now, and again whenever the commit finds a newer version. What it throws
/// fails the commit. A REST catalog's server may still take a commit that crosses a change of properties.
void require_at_commit(Transaction& transaction, std::function<void(const TableState& table)> check);

/// Whether Catalog::commit_transactions takes all of these.
bool can_commit_together(const std::vector<Transaction*>& transactions);

/// As Catalog::replace_table_transaction, in a transaction that may have read the table.
void replace_definition(Transaction& transaction, const TableDefinition& definition);

/// Paces the runs of a lone change that is made anew each time that it loses to a conflict.
class Reruns {
 public:
  /// Sleeps before the next run, or returns false if none is left.
  bool wait();

 private:
  std::shared_ptr<Backoff> backoff_;
};

}  // namespace bergy
