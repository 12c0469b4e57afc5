#include "table/evolve/housekeeping.h"

#include <algorithm>
#include <format>
#include <map>
#include <unordered_set>

#include "table/clock.h"
#include "table/commit/snapshot_writer.h"
#include "table/commit/summary.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

using format::ManifestFile;

class ManifestRewrite final : public Operation {
 public:
  explicit ManifestRewrite(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  std::string description() const override { return "the manifest rewrite"; }

  MetadataUpdates apply(const Attempt& attempt) override {
    const format::TableMetadata& metadata = *attempt.table.metadata;
    const Snapshot* parent = metadata.current_snapshot();
    const Manifests inherited = parent != nullptr ? load_manifests(attempt.table, *parent) : Manifests();
    Manifests kept = inherited;
    std::map<std::pair<format::ManifestContent, int32_t>, Manifests> groups;
    for (const std::string& path : paths_) {
      const auto manifest = std::ranges::find(kept, path, &ManifestFile::path);
      if (manifest == kept.end()) {
        throw InvalidInputError(
            std::format("the current snapshot has no manifest {}", describe_file(metadata, path)));
      }
      groups[{manifest->content, manifest->spec_id}].push_back(*manifest);
      kept.erase(manifest);
    }
    std::erase_if(kept, [](const ManifestFile& manifest) { return !manifest.may_have_live_files(); });
    for (const auto& [key, group] : groups) kept.insert(kept.begin(), combined(attempt, group));
    Properties summary;
    SummaryBuilder().write(metadata, parent, summary);
    return {
        update::AddSnapshot{writer_.finish(attempt, parent, inherited, kept, "replace", std::move(summary))},
        move_branch(metadata, format::kMainBranch, writer_.snapshot_id())};
  }

 private:
  const ManifestFile& combined(const Attempt& attempt, const Manifests& group) {
    std::string key = std::to_string(attempt.table.metadata->format_version);
    for (const ManifestFile& manifest : group) key += manifest_key(manifest);
    if (!combined_.contains(key)) combined_.emplace(key, writer_.combine(attempt, group));
    return combined_.at(key);
  }

  std::vector<std::string> paths_;
  SnapshotWriter writer_;
  std::map<std::string, ManifestFile> combined_;
};

MetadataUpdates choose_expired(const format::TableMetadata& metadata, int64_t older_than_ms, int64_t now) {
  const Properties& properties = metadata.properties;
  if (!bool_property(properties, "gc.enabled", true)) {
    throw InvalidInputError("cannot expire snapshots: the table has gc.enabled=false");
  }
  const int64_t max_ref_age = integer_property(properties, "history.expire.max-ref-age-ms", INT64_MAX);
  const int64_t min_to_keep = integer_property(properties, "history.expire.min-snapshots-to-keep", 1, 1);
  MetadataUpdates updates;
  std::unordered_set<int64_t> kept;
  std::unordered_set<int64_t> on_a_branch;
  for (const auto& [name, ref] : metadata.refs) {
    const std::vector<const Snapshot*> history = metadata.ancestry(ref.snapshot_id);
    if (name != format::kMainBranch &&
        (history.empty() || now - history.front()->timestamp_ms > ref.max_ref_age_ms.value_or(max_ref_age))) {
      updates.emplace_back(update::RemoveSnapshotRef{name});
      continue;
    }
    kept.insert(ref.snapshot_id);
    const int64_t limit = ref.max_snapshot_age_ms ? now - *ref.max_snapshot_age_ms : older_than_ms;
    const int64_t count = ref.min_snapshots_to_keep ? *ref.min_snapshots_to_keep : min_to_keep;
    for (int64_t i = 0; !ref.is_tag && i < std::ssize(history); ++i) {
      on_a_branch.insert(history[i]->snapshot_id);
      if (i < count || history[i]->timestamp_ms >= limit) kept.insert(history[i]->snapshot_id);
    }
  }
  update::RemoveSnapshots expired;
  for (const auto& snapshot : metadata.snapshots) {
    const int64_t id = snapshot->snapshot_id;
    if (!kept.contains(id) && (on_a_branch.contains(id) || snapshot->timestamp_ms < older_than_ms)) {
      expired.snapshot_ids.push_back(id);
    }
  }
  if (!expired.snapshot_ids.empty()) updates.emplace_back(std::move(expired));
  return updates;
}

}  // namespace

void rewrite_manifests(Transaction& transaction, std::vector<std::string> manifest_paths) {
  if (!manifest_paths.empty())
    transaction.stage(std::make_unique<ManifestRewrite>(std::move(manifest_paths)));
}

void expire_snapshots(Transaction& transaction, int64_t older_than_ms) {
  transaction.edit("the expiry of snapshots", [older_than_ms, now = now_ms()](const TableState& table) {
    return choose_expired(*table.metadata, older_than_ms, now);
  });
}

}  // namespace bergy::table
