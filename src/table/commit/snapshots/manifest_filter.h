// Writes manifests anew without the files that a snapshot removes.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "table/commit/snapshots/snapshot_writer.h"

namespace bergy::table {

/// Says which live files a snapshot removes. Its functions are called from several threads.
struct RemovalRule {
  /// False spares reading the manifest.
  std::function<bool(const ManifestFile&)> may_apply;
  /// May throw, to refuse the change.
  std::function<bool(const ManifestEntry&)> removes;
  /// The fields whose statistics `removes` needs.
  std::vector<int32_t> stats_of;
};

/// Rewrites the manifests that list removed files. Remembers its work between attempts, so use a new one
/// when the rule changes.
class ManifestFilter {
 public:
  struct Result {
    Manifests manifests;
    /// Without statistics.
    std::vector<DataFile> removed;
  };

  Result filter(const Attempt& attempt, SnapshotWriter& writer, const Manifests& manifests,
                const RemovalRule& rule);

 private:
  std::unordered_map<std::string, Result> by_input_;
};

}  // namespace bergy::table
