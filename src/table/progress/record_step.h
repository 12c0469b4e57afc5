// The part of a commit that compares and sets the record of progress.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "bergy/engine/snapshot_change.h"
#include "table/commit/operation.h"
#include "table/progress/record.h"

namespace bergy::table::progress {

/// Serves one SnapshotChange, which must outlive it, over all its attempts. A change that has no key and no
/// progress, and that neither reverts nor picks a snapshot, reads and writes nothing here.
class RecordStep {
 public:
  explicit RecordStep(const SnapshotChange& change) : change_(change) {}

  /// Begins an attempt. False if the idempotency key is there, so that the change must be dropped.
  /// Throws ConflictError if the record is not as the change expects.
  bool compare(const Attempt& attempt);
  /// Whether the snapshot gets a record of its own.
  bool has_changes() const { return !changes_.empty(); }
  /// Writes that record, and adds the updates that list it.
  void write(const Attempt& attempt, const Snapshot& snapshot, MetadataUpdates& updates);

 private:
  /// What happens if the record does not have the `before` of a change.
  enum class IfDifferent : uint8_t { kConflict, kSetAnyway, kLeave };
  struct Wish {
    Change change;
    IfDifferent if_different = IfDifferent::kConflict;
    /// For messages. Empty for what another snapshot had changed.
    std::string_view name;
    EntryKind kind = EntryKind::kValue;
  };

  std::vector<Wish> wishes(const Lineage& lineage) const;
  void require_same_job() const;
  void compare_wishes();
  EncodedRecord encode(const Snapshot& snapshot) const;

  const SnapshotChange& change_;
  std::optional<std::vector<Wish>> wishes_;
  std::optional<ProgressRecord> record_;
  std::vector<Change> changes_;
  /// The file of an earlier attempt, which serves again as long as the record that it follows is the same.
  std::optional<update::SetStatistics> written_;
};

}  // namespace bergy::table::progress
