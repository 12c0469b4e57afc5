#include "table/commit/snapshots/removals.h"

#include <algorithm>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "table/commit/conflicts/validation_rules.h"

namespace bergy::table {
namespace {

std::unordered_set<std::string> keys_of(const std::vector<DataFile>& files, bool data) {
  std::unordered_set<std::string> keys;
  for (const DataFile& file : files) {
    if (file.is_data() == data) keys.insert(file_key(file));
  }
  return keys;
}

void require_all_found(const TableMetadata& metadata, std::unordered_set<std::string> wanted,
                       const std::vector<DataFile>& found) {
  for (const DataFile& file : found) wanted.erase(file_key(file));
  if (wanted.empty() || !is_enforced(Rule::kReplacedFilesStillThere)) return;
  throw ConflictError(formatted("{} is no longer in the table", describe_file(metadata, *wanted.begin())));
}

}  // namespace

std::string file_key(const DataFile& file) {
  return file.is_deletion_vector() ? formatted("{} at {}", file.path, file.content_offset.value_or(0))
                                   : file.path;
}

std::optional<Region> replaced_region(const TableMetadata& metadata, const SnapshotChange& change) {
  if (change.remove_matching) return Region(metadata, *change.remove_matching);
  if (change.replace_partitions) return Region(metadata, PartitionSet(metadata, change.added_files));
  return std::nullopt;
}

ManifestFilter::Result Removals::from_data(const Attempt& attempt, SnapshotWriter& writer,
                                           const Manifests& manifests,
                                           const std::unordered_set<int64_t>& unexamined) {
  const TableMetadata& metadata = *attempt.table.metadata;
  const std::unordered_set<std::string> paths = keys_of(change_.removed_files, true);
  const PartitionSet partitions(metadata, change_.removed_files);
  const std::optional<Region> region = replaced_region(metadata, change_);
  if (paths.empty() && !region) return {.manifests = manifests};

  RemovalRule rule = {.stats_of = region ? region->stats_of() : std::vector<int32_t>()};
  rule.may_apply = [&](const ManifestFile& manifest) {
    return partitions.may_contain(manifest) || (region && region->may_overlap(manifest));
  };
  rule.removes = [&](const ManifestEntry& entry) {
    if (paths.contains(entry.file.path)) return true;
    const Overlap overlap = region ? region->overlap(entry.file) : Overlap::kNone;
    if (overlap == Overlap::kPerhapsPartial && (!change_.read || unexamined.contains(entry.snapshot_id)) &&
        is_enforced(Rule::kNoPartialMatch)) {
      throw InvalidInputError(formatted("{} added {}, of which only some rows may be among those to remove",
                                        describe_snapshot(metadata, entry.snapshot_id),
                                        describe_file(metadata, entry.file.path)));
    }
    return overlap == Overlap::kWhole;
  };
  ManifestFilter::Result result = data_filter_.filter(attempt, writer, manifests, rule);
  require_all_found(metadata, paths, result.removed);
  return result;
}

int64_t Removals::oldest_live_sequence_number(const Manifests& data_manifests) const {
  int64_t oldest = INT64_MAX;
  for (const ManifestFile& manifest : data_manifests) {
    if (manifest.may_have_live_files()) oldest = std::min(oldest, manifest.min_sequence_number);
  }
  for (const DataFile& file : change_.added_files) {
    if (file.is_data()) oldest = std::min(oldest, file.data_sequence_number.value_or(INT64_MAX));
  }
  return oldest;
}

ManifestFilter::Result Removals::from_deletes(const Attempt& attempt, SnapshotWriter& writer,
                                              const Manifests& manifests,
                                              const ManifestFilter::Result& data) {
  const TableMetadata& metadata = *attempt.table.metadata;
  const std::unordered_set<std::string> keys = keys_of(change_.removed_files, false);
  std::unordered_set<std::string_view> given_vectors;
  for (const DataFile& file : change_.added_files) {
    if (file.is_deletion_vector()) given_vectors.insert(file.referenced_data_file);
  }
  if (keys.empty() && given_vectors.empty() && data.removed.empty()) return {.manifests = manifests};

  std::set<std::string, std::less<>> removed_data;
  for (const DataFile& file : data.removed) removed_data.insert(file.path);
  const int64_t oldest_live = oldest_live_sequence_number(data.manifests);
  if (removed_data != removed_data_ || oldest_live < oldest_live_) delete_filter_ = {};
  removed_data_ = std::move(removed_data);
  oldest_live_ = oldest_live;

  const std::optional<Region> region = replaced_region(metadata, change_);
  RemovalRule rule = {.may_apply = [](const ManifestFile&) { return true; },
                      .stats_of = {field_ids::kDeleteFilePath}};
  rule.removes = [&](const ManifestEntry& entry) {
    const DataFile& file = entry.file;
    if (keys.contains(file_key(file)) || removed_data_.contains(referenced_data_file(file))) return true;
    if (file.is_deletion_vector() && given_vectors.contains(file.referenced_data_file) &&
        is_enforced(Rule::kOneVectorAFile)) {
      throw ConflictError(formatted("{} gave {} a deletion vector that ours does not include",
                                    describe_snapshot(metadata, entry.snapshot_id),
                                    describe_file(metadata, file.referenced_data_file)));
    }
    return file.data_sequence_number < oldest_live || (region && region->overlap(file) == Overlap::kWhole);
  };
  ManifestFilter::Result result = delete_filter_.filter(attempt, writer, manifests, rule);
  // Two deletes may absorb the same earlier delete file, and both are right. But a revert that finds a delete
  // file gone would leave its rows deleted.
  const bool adds_deletes = !std::ranges::all_of(change_.added_files, &DataFile::is_data);
  if (change_.intent == Intent::kOverwrite || (change_.intent == Intent::kRewrite && adds_deletes))
    require_all_found(metadata, keys, result.removed);
  return result;
}

}  // namespace bergy::table
