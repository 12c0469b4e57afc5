// Turns added and removed files into a new snapshot, at each attempt of a commit.
#pragma once

#include <memory>
#include <optional>

#include "bergy/engine/snapshot_change.h"
#include "table/commit/conflicts/conflicts.h"
#include "table/commit/snapshots/manifest_merger.h"
#include "table/commit/snapshots/removals.h"
#include "table/commit/snapshots/snapshot_writer.h"
#include "table/progress/record_step.h"

namespace bergy::table {

/// Makes a SnapshotChange a snapshot. Every attempt has the same snapshot id and reuses the manifests of
/// earlier ones where their inputs are unchanged; only the manifest list is always new.
class SnapshotProducer final : public Operation {
 public:
  explicit SnapshotProducer(SnapshotChange change);
  SnapshotProducer(const SnapshotProducer&) = delete;
  SnapshotProducer& operator=(const SnapshotProducer&) = delete;

  std::string description() const override;
  MetadataUpdates apply(const Attempt& attempt) override;

 private:
  /// The manifests written so far, which are good for one format version.
  struct Work {
    int format_version;
    Manifests added;
    Removals removals;
    ManifestMerger merger;
  };

  std::shared_ptr<const Snapshot> produce(const Attempt& attempt, const Snapshot* parent,
                                          const std::unordered_set<int64_t>& unseen);
  std::string operation(bool removes_data) const;

  SnapshotChange change_;
  SnapshotWriter writer_;
  progress::RecordStep record_{change_};
  std::unique_ptr<ConflictDetector> conflicts_;
  std::unique_ptr<Work> work_;
};

}  // namespace bergy::table
