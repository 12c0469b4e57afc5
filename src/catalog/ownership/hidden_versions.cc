#include "catalog/ownership/hidden_versions.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/engine/errors.h"
#include "catalog/metadata_files.h"

namespace bergy::catalog {
namespace {

/// The winner of a race is made before the loser tries its swap, which is at most so long after the loser
/// was made. It also allows for clocks that differ.
constexpr int64_t kRaceMs = 10'000;

/// Two snapshots with the same place cannot be in one line of commits. Version 1 has no sequence numbers.
int64_t place_in_history(const Snapshot& snapshot) {
  return snapshot.sequence_number > 0 ? snapshot.sequence_number : snapshot.parent_snapshot_id.value_or(0);
}

/// Whether an earlier version had the snapshot already, which was therefore committed.
bool was_built_on(const TableMetadata& version, const Snapshot& snapshot) {
  const std::vector<SnapshotLogEntry>& log = version.snapshot_log;
  const auto entry = std::ranges::find(log, snapshot.snapshot_id, &SnapshotLogEntry::snapshot_id);
  return log.end() - entry > 1 && !version.metadata_log.empty() &&
         snapshot.timestamp_ms <= version.metadata_log.back().timestamp_ms;
}

/// The line of versions that leads to the one that the catalog names.
class Lineage {
 public:
  explicit Lineage(const TableState& table)
      : metadata_(*table.metadata), version_(metadata_version(table.metadata_location)) {
    for (const MetadataLogEntry& entry : metadata_.metadata_log) add(entry);
    add({metadata_.last_updated_ms, table.metadata_location});
  }

  /// Newest first. One unbroken run of numbers that leads up to the log is our own past, and is not read.
  std::vector<std::string> strangers_among(const std::vector<MetadataFileName>& files) const {
    std::map<int64_t, int> counts;
    for (const MetadataFileName& file : files) ++counts[file.version.value_or(-1)];
    const int64_t first_logged = times_.begin()->first;
    int64_t run_start = first_logged;
    while (counts.contains(run_start - 1)) --run_start;
    std::vector<std::string> names;
    for (const MetadataFileName& file : files | std::views::reverse) {
      if (!file.version || names_.contains(file.name)) continue;
      if (*file.version >= first_logged || *file.version < run_start || counts[*file.version] > 1)
        names.push_back(file.name);
    }
    return names;
  }

  std::optional<HiddenVersion> judge(const TableState& other) const {
    if (other.metadata->table_uuid != metadata_.table_uuid) return std::nullopt;
    const int64_t version = metadata_version(other.metadata_location);
    const bool is_certain = version > version_ + 1 || builds_on_stranger(*other.metadata);
    const bool is_newer = version > version_ && other.metadata->last_updated_ms >= metadata_.last_updated_ms;
    if (!is_newer && !has_lost_snapshot(other, is_certain)) return std::nullopt;
    return HiddenVersion{other, is_certain, is_newer && !has_forked(*other.metadata)};
  }

 private:
  void add(const MetadataLogEntry& entry) {
    names_.emplace(file_name_of(entry.metadata_file));
    times_[metadata_version(entry.metadata_file)] = entry.timestamp_ms;
  }

  bool builds_on_stranger(const TableMetadata& other) const {
    if (other.metadata_log.empty()) return false;
    const std::string& base = other.metadata_log.back().metadata_file;
    return times_.contains(metadata_version(base)) && !names_.contains(file_name_of(base));
  }

  /// Its line has another file in the place of our newest, so going forward to it would lose that commit.
  bool has_forked(const TableMetadata& other) const {
    return std::ranges::any_of(other.metadata_log, [&](const MetadataLogEntry& entry) {
      return metadata_version(entry.metadata_file) == version_ &&
             !names_.contains(file_name_of(entry.metadata_file));
    });
  }

  /// Whether it has a snapshot that never was ours, and that did not just lose to one of ours.
  bool has_lost_snapshot(const TableState& other, bool is_certain) const {
    std::set<int64_t> ids;
    std::map<int64_t, int64_t> time_by_place;
    int64_t newest_ms = 0;
    for (const auto& snapshot : metadata_.snapshots) {
      ids.insert(snapshot.id());
      time_by_place[place_in_history(*snapshot)] = snapshot->timestamp_ms;
      newest_ms = std::max(newest_ms, snapshot->timestamp_ms);
    }
    const auto same_number = times_.find(metadata_version(other.metadata_location));
    return std::ranges::any_of(other.metadata->snapshots, [&](const auto& snapshot) {
      if (ids.contains(snapshot.id())) return false;
      const auto rival = time_by_place.find(place_in_history(*snapshot));
      const bool is_newest = snapshot->sequence_number > 0
                                 ? snapshot->sequence_number > metadata_.last_sequence_number
                                 : snapshot->timestamp_ms > newest_ms;
      if (rival == time_by_place.end() && !is_newest) return false;  // It was ours, and has expired.
      int64_t ours_ms = rival != time_by_place.end() ? rival->second : metadata_.last_updated_ms;
      if (same_number != times_.end()) ours_ms = std::min(ours_ms, same_number->second);
      const bool lost_a_race = !is_certain && !was_built_on(*other.metadata, *snapshot) &&
                               ours_ms <= other.metadata->last_updated_ms + kRaceMs;
      // A writer who knows that its commit failed removes the manifest list.
      return !lost_a_race && !snapshot->manifest_list.empty() && other.io->exists(snapshot->manifest_list);
    });
  }

  const TableMetadata& metadata_;
  int64_t version_;
  std::set<std::string, std::less<>> names_;
  /// When each version was made, by its number.
  std::map<int64_t, int64_t> times_;
};

}  // namespace

std::vector<HiddenVersion> hidden_versions(table::Catalog& catalog, const Identifier& name,
                                           const TableState& known) {
  const std::string folder(parent_of(known.metadata_location));
  std::vector<MetadataFileName> files;
  try {
    files = list_metadata_files(*known.io, folder);
  } catch (const AccessDeniedError&) {
    return {};
  }
  if (Lineage(known).strangers_among(files).empty()) return {};
  // Loaded after the listing, so that it knows every listed version that has been committed.
  const std::optional<TableState> table = catalog.find_table(name, &known);
  if (!table) return {};
  const Lineage lineage(*table);
  std::vector<HiddenVersion> found;
  std::set<std::string, std::less<>> ancestors;
  for (const std::string& file : lineage.strangers_among(files)) {
    if (ancestors.contains(file)) continue;
    const auto other = read_table_if_whole(table->name, formatted("{}/{}", folder, file), table->io);
    std::optional<HiddenVersion> hidden = other ? lineage.judge(*other) : std::nullopt;
    if (!hidden) continue;
    for (const MetadataLogEntry& entry : other->metadata->metadata_log)
      ancestors.emplace(file_name_of(entry.metadata_file));
    found.push_back(std::move(*hidden));
  }
  return found;
}

}  // namespace bergy::catalog
