// Stores the manifests and the manifest list of a new snapshot.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "format/manifests/manifest_writer.h"
#include "table/commit/operation.h"

namespace bergy::table {

using Manifests = std::vector<ManifestFile>;

/// Names and writes the manifests and manifest lists of one snapshot, over all its attempts.
class SnapshotWriter {
 public:
  SnapshotWriter();

  int64_t snapshot_id() const { return snapshot_id_; }

  /// These two are safe to call from several threads.
  ManifestWriter begin_manifest(const Attempt& attempt, int32_t spec_id, ManifestContent content) const;
  ManifestFile store(const Attempt& attempt, ManifestWriter& manifest);

  /// Manifests that add these files, by content and spec, rolled at the table's target size.
  Manifests write_added(const Attempt& attempt, std::span<const DataFile> files);
  /// The same for entries that are carried over.
  Manifests write_existing(const Attempt& attempt, std::span<const ManifestEntry> entries);
  /// One manifest with the live entries of these, which have one content and spec.
  ManifestFile combine(const Attempt& attempt, std::span<const ManifestFile> manifests);

  /// Writes the manifest list, and gives the snapshot, a child of `parent` unless that is null.
  /// `inherited` are the parent's manifests.
  std::shared_ptr<const Snapshot> finish(const Attempt& attempt, const Snapshot* parent,
                                         const Manifests& inherited, Manifests manifests,
                                         std::string operation, Properties summary);
  /// For the snapshot that `finish` gave last: the keys of its list, if it is encrypted, and itself.
  MetadataUpdates updates_adding(std::shared_ptr<const Snapshot> snapshot) const;

 private:
  int64_t snapshot_id_;
  std::string commit_uuid_;
  std::atomic<int> manifest_count_ = 0;
  int list_count_ = 0;
  MetadataUpdates key_updates_;
};

/// Equal keys mean equal entries. The path alone does not: what entries inherit from a manifest that an
/// earlier step of the transaction wrote differs between attempts.
std::string manifest_key(const ManifestFile& manifest);

int64_t manifest_target_size(const TableMetadata& metadata);

/// Points the branch to the snapshot, and keeps its retention.
update::SetSnapshotRef move_branch(const TableMetadata& metadata, std::string_view branch,
                                   int64_t snapshot_id);

}  // namespace bergy::table
