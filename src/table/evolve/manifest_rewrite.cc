#include "table/evolve/manifest_rewrite.h"

#include <algorithm>
#include <map>

#include "base/formatted.h"
#include "bergy/spec/values.h"
#include "table/commit/snapshots/snapshot_writer.h"
#include "table/commit/snapshots/summary.h"
#include "table/commit/snapshots/totals.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

class ManifestRewrite final : public Operation {
 public:
  ManifestRewrite(std::vector<std::string> paths, std::vector<size_t> cluster_by)
      : paths_(std::move(paths)), cluster_by_(std::move(cluster_by)) {}

  std::string description() const override { return "the manifest rewrite"; }

  MetadataUpdates apply(const Attempt& attempt) override {
    const TableMetadata& metadata = *attempt.table.metadata;
    const Snapshot* parent = metadata.current_snapshot();
    const Manifests inherited = load_manifests_if_any(attempt.table, parent);
    Manifests kept = inherited;
    std::map<std::pair<ManifestContent, int32_t>, Manifests> groups;
    for (const std::string& path : paths_) {
      const auto manifest = std::ranges::find(kept, path, &ManifestFile::path);
      if (manifest == kept.end()) {
        throw InvalidInputError(
            formatted("the current snapshot has no manifest {}", describe_file(metadata, path)));
      }
      groups[{manifest->content, manifest->spec_id}].push_back(*manifest);
      kept.erase(manifest);
    }
    std::erase_if(kept, [](const ManifestFile& manifest) { return !manifest.may_have_live_files(); });
    for (const auto& [key, group] : groups) {
      const Manifests& clustered = combined(attempt, group);
      kept.insert(kept.begin(), clustered.begin(), clustered.end());
    }
    Properties summary;
    const Properties totals = totals_to_inherit(attempt.table, parent, inherited);
    SummaryBuilder().write(metadata, &totals, summary);
    MetadataUpdates updates = writer_.updates_adding(
        writer_.finish(attempt, parent, inherited, kept, "replace", std::move(summary)));
    updates.emplace_back(move_branch(metadata, kMainBranch, writer_.snapshot_id()));
    return updates;
  }

 private:
  const Manifests& combined(const Attempt& attempt, const Manifests& group) {
    std::string key = std::to_string(attempt.table.metadata->format_version);
    for (const ManifestFile& manifest : group) key += manifest_key(manifest);
    if (!combined_.contains(key)) combined_.emplace(key, cluster(attempt, group));
    return combined_.at(key);
  }

  /// In order of partition, so that each manifest covers a narrow range.
  Manifests cluster(const Attempt& attempt, const Manifests& group) {
    std::vector<ManifestEntry> entries = live_entries(attempt.table, group);
    std::ranges::stable_sort(entries, [&](const ManifestEntry& left, const ManifestEntry& right) {
      for (const size_t field : cluster_by_) {
        const Value& a = left.file.partition.at(field);
        const Value& b = right.file.partition.at(field);
        if (a != b) return a.is_null() || (!b.is_null() && compare_bounds(a, b) < 0);
      }
      return false;
    });
    return writer_.write_existing(attempt, entries);
  }

  std::vector<std::string> paths_;
  std::vector<size_t> cluster_by_;
  SnapshotWriter writer_;
  std::map<std::string, Manifests> combined_;
};

}  // namespace

void rewrite_manifests(Transaction& transaction, std::vector<std::string> manifest_paths,
                       std::vector<size_t> cluster_by) {
  if (!manifest_paths.empty())
    transaction.stage(std::make_unique<ManifestRewrite>(std::move(manifest_paths), std::move(cluster_by)));
}

}  // namespace bergy::table
