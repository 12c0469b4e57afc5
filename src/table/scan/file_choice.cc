#include "table/scan/file_choice.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/shortcuts.h"
#include "bergy/error.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

// The manifests that the appends after `after_id` wrote, newest first.
std::vector<ManifestFile> appended_manifests(const TableState& table, const Snapshot& end, int64_t after_id) {
  std::vector<ManifestFile> manifests;
  if (end.snapshot_id == after_id) return manifests;
  for (const Snapshot* snapshot : table.metadata->ancestry(end.snapshot_id)) {
    if (snapshot->operation == "append") {
      for (ManifestFile& manifest : load_manifests(table, *snapshot)) {
        if (manifest.content != ManifestContent::kData) continue;
        if (manifest.added_snapshot_id.value_or(snapshot->snapshot_id) != snapshot->snapshot_id) continue;
        manifest.added_snapshot_id = snapshot->snapshot_id;
        manifests.push_back(std::move(manifest));
      }
    }
    if (snapshot->parent_snapshot_id == after_id) return manifests;
  }
  throw InvalidInputError(
      formatted("cannot read the appends to {} after snapshot {}: it is not an ancestor of snapshot {}, or "
                "snapshots between "
                "them have expired",
                table.name, after_id, end.snapshot_id));
}

}  // namespace

FileChoice::FileChoice(const TableState& table, const PlanRequest& request) : request_(request) {
  for (ManifestFile& manifest :
       oldest_first(request.appended_after_snapshot_id
                        ? appended_manifests(table, *request.snapshot, *request.appended_after_snapshot_id)
                        : load_manifests(table, *request.snapshot))) {
    if (!manifest.may_have_live_files()) continue;
    if (!pruners_.contains(manifest.spec_id)) {
      const PartitionSpec& spec = table.metadata->spec(manifest.spec_id);
      pruners_.try_emplace(manifest.spec_id, request.filter, spec, table.metadata->partition_fields(spec));
    }
    ++counts_.manifests;
    if (pruners_.at(manifest.spec_id).may_match(manifest) || !is_enabled(Shortcut::kManifestPruning)) {
      manifests_.push_back(std::move(manifest));
      continue;
    }
    ++counts_.manifests_skipped;
    if (manifest.content == ManifestContent::kData) {
      const int64_t files =
          int64_t{manifest.added_files_count.value_or(0)} + manifest.existing_files_count.value_or(0);
      counts_.files += files;
      counts_.files_skipped_with_manifest += files;
    }
  }
}

bool FileChoice::has_data_manifests() const {
  return std::ranges::count(manifests_, ManifestContent::kData, &ManifestFile::content) > 0;
}

ManifestReadOptions FileChoice::data_options() const {
  ManifestReadOptions options{request_.stats_of};
  if (options.stats_of)
    std::ranges::copy(referenced_fields(request_.filter), std::back_inserter(*options.stats_of));
  return options;
}

FileChoice::Fate FileChoice::fate_of(const ManifestFile& manifest, const ManifestEntry& data) const {
  const bool is_new = data.status == EntryStatus::kAdded && data.snapshot_id == manifest.added_snapshot_id;
  if (request_.appended_after_snapshot_id ? !is_new : !data.is_live()) return Fate::kNotInScan;
  if (is_enabled(Shortcut::kPartitionPruning) &&
      !pruners_.at(manifest.spec_id).partition_may_match(data.file.partition))
    return Fate::kSkippedByPartition;
  if (is_enabled(Shortcut::kFilePruning) && !stats_may_match(request_.filter, data.file))
    return Fate::kSkippedByStats;
  return Fate::kRead;
}

bool FileChoice::needs_deletes(const ManifestEntry& deletes) const {
  if (!deletes.is_live()) return false;
  if (!is_enabled(Shortcut::kDeletePruning)) return true;
  const Pruner& pruner = pruners_.at(deletes.file.spec_id);
  return request_.is_for_whole_files ? pruner.partition_may_match(deletes.file.partition)
                                     : pruner.may_match(deletes.file);
}

}  // namespace bergy::table
