// Branches, tags and the current snapshot, as bergy::ManageSnapshots describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "table/transaction.h"

namespace bergy::table {

enum class RefKind : uint8_t { kBranch, kTag };

struct RefRequest {
  RefKind kind;
  std::string name;
  /// The current snapshot if absent.
  std::optional<int64_t> snapshot_id;
  Retention retention;
};

void create_ref(Transaction& transaction, const RefRequest& request);
void replace_ref(Transaction& transaction, const RefRequest& request);
void remove_ref(Transaction& transaction, RefKind kind, const std::string& name);

void rollback_to_snapshot(Transaction& transaction, int64_t snapshot_id);
void rollback_to_timestamp(Transaction& transaction, int64_t timestamp_ms);
void set_current_snapshot(Transaction& transaction, int64_t snapshot_id);
void fast_forward(Transaction& transaction, const std::string& branch, const std::string& to);

/// Throws NotFoundError.
const Snapshot& require_snapshot(const TableState& table, int64_t snapshot_id);
/// The current snapshot and its ancestors, newest first.
std::vector<const Snapshot*> current_ancestry(const TableMetadata& metadata);

}  // namespace bergy::table
