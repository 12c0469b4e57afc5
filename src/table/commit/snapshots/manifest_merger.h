// Combines small manifests during a commit, so that a snapshot lists few.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "table/commit/snapshots/snapshot_writer.h"

namespace bergy::table {

/// Partition values whose type is not known could not be written again.
bool can_rewrite_manifests(const TableMetadata& metadata, int32_t spec_id);

/// Keeps a snapshot's manifests few, as `commit.manifest*` say. Remembers its work between attempts.
class ManifestMerger {
 public:
  /// `manifests` have one content, and the newest comes first. Within a spec, order is kept.
  Manifests merge(const Attempt& attempt, SnapshotWriter& writer, const Manifests& manifests);

 private:
  std::map<std::vector<std::string>, ManifestFile> merged_by_inputs_;
};

}  // namespace bergy::table
