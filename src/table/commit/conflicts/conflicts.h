// Checks a change against the snapshots that other writers have committed meanwhile.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "bergy/engine/snapshot_change.h"
#include "table/commit/operation.h"

namespace bergy::table {

/// Decides whether a change still holds after what other writers have committed since it was made.
class ConflictDetector {
 public:
  /// Notes what the change rests on. `first` is the attempt that staged it; `change` must outlive this.
  ConflictDetector(const Attempt& first, const SnapshotChange& change);

  /// Throws ConflictError, naming the other snapshot. Gives the snapshots that the change has not seen.
  std::unordered_set<int64_t> check(const Attempt& attempt);

 private:
  void check_layout(const TableMetadata& metadata) const;
  bool copies_staged_numbers(const Attempt& first) const;
  void check_staged_numbers(const Attempt& attempt) const;
  void check_required_fields(const TableMetadata& metadata) const;

  const SnapshotChange& change_;
  std::shared_ptr<const TableMetadata> first_metadata_;
  /// The newest committed snapshot that was read, and those of our own transaction on top of it.
  std::optional<int64_t> read_snapshot_id_;
  std::unordered_set<int64_t> read_staged_ids_;
  std::unordered_set<int64_t> harmless_ids_;
  /// Set if the new files hold row ids or sequence numbers that an earlier step was given provisionally:
  /// the table's last sequence number then, which must stay as it was.
  std::optional<int64_t> pinned_sequence_number_;
};

}  // namespace bergy::table
