// The interface of a transaction's step, which gives its updates anew at each attempt.
#pragma once

#include <string>

#include "bergy/engine/messages.h"
#include "bergy/engine/table_state.h"
#include "table/commit/owned_files.h"
#include "table/commit/updates/metadata_update.h"

namespace bergy::table {

/// What an operation is applied to.
struct Attempt {
  /// With the changes that the transaction staged before this one.
  const TableState& table;
  /// Without them; null for a new table.
  const TableMetadata* committed;
  OwnedFiles& files;

  bool is_staged(int64_t snapshot_id) const {
    return committed == nullptr || committed->find_snapshot(snapshot_id) == nullptr;
  }
};

/// One step of a transaction.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Completes "cannot commit ... to sales.orders".
  virtual std::string description() const = 0;
  /// Called when the step is staged, and again on newer metadata after each lost race. An error of those
  /// later calls reaches the user as a ConflictError, since another writer's commit caused it.
  virtual MetadataUpdates apply(const Attempt& attempt) = 0;
};

/// Without the table's location in front.
std::string describe_file(const TableMetadata& metadata, const std::string& location);

}  // namespace bergy::table
