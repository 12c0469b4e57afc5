#include "maintain/needs.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/formatted.h"
#include "base/plural.h"
#include "base/properties.h"
#include "base/time/calendar.h"
#include "base/units.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/value_text.h"
#include "catalog/metadata_files.h"
#include "maintain/cures/daily_tags.h"
#include "maintain/cures/equality_deletes.h"
#include "maintain/cures/old_rows.h"
#include "maintain/cures/overlaps.h"
#include "maintain/cures/small_files.h"
#include "maintain/cures/stale_statistics.h"
#include "maintain/rewrite/rewrite.h"
#include "table/evolve/expiry.h"

namespace bergy::maintain {
namespace {

/// Work as counts of what takes the time. Only the proportions of the prices matter to a rank.
struct Work {
  int64_t commits = 0;
  /// Data files, delete files, manifests and lists that are opened, written or deleted.
  int64_t files = 0;
  int64_t read_bytes = 0;
  int64_t rewritten_bytes = 0;
  /// Rows whose keys are looked up among equality deletes.
  int64_t matched_rows = 0;
  /// Entries of the metadata file, which every load parses and every commit writes.
  int64_t snapshots = 0;
};

constexpr int64_t kBytesRewrittenInAMs = 20'000;

double milliseconds_of(const Work& work) {
  const auto at = [](int64_t count, double price_ms) { return static_cast<double>(count) * price_ms; };
  return at(work.commits, 20) + at(work.files, 0.5) + at(work.read_bytes, 1.0 / 200'000) +
         at(work.rewritten_bytes, 1.0 / kBytesRewrittenInAMs) + at(work.matched_rows, 1.0 / 50'000) +
         at(work.snapshots, 0.01);
}

/// `saved` is what each scan of the table would no longer do.
Need priced(Remedy remedy, std::string reason, const Work& saved, const Work& spent, int64_t due_ms = 0) {
  constexpr double kScansThatGain = 100;
  return {remedy, std::move(reason), kScansThatGain * milliseconds_of(saved), milliseconds_of(spent), due_ms};
}

/// What a policy demands saves no time, but must not wait behind what does.
constexpr Work kDemanded{.commits = 100};

std::optional<Need> old_rows_need(Survey& survey, const Sweeps& sweeps) {
  if (!survey.policy.keep_rows_ms || survey.tasks().empty()) return std::nullopt;
  const OldRows old(survey);
  Work spent{.commits = 1, .files = std::ssize(old.tasks)};
  for (const ScanTask& task : old.tasks) {
    if (!survey.job.may_touch(task.file)) return std::nullopt;
    spent.read_bytes += task.file.file_size_in_bytes / 10;
  }
  // Bounds go on matching rows that were deleted by position, so one run for each cutoff must do.
  const int64_t cutoff_since_ms = old.cutoff_ms + *survey.policy.keep_rows_ms;
  const bool is_due = !old.tasks.empty() && sweeps.rows_ms < cutoff_since_ms;
  return priced(Remedy::kExpireRows,
                formatted("{} may have rows from before {}", count_of(spent.files, "file"),
                          describe_time(old.cutoff_ms)),
                kDemanded, spent, is_due ? 0 : cutoff_since_ms + old.step_ms);
}

std::optional<Need> conversion_need(Survey& survey, const Sweeps& /*sweeps*/) {
  // Some engines cannot read equality deletes at all, so even one does not stay for long.
  constexpr int64_t kFilesAtOnce = 8;
  constexpr int64_t kLongestStayMs = 300'000;
  const Conversion conversion = plan_conversion(survey);
  if (conversion.files.empty()) return std::nullopt;
  Work saved{.files = std::ssize(conversion.files)};
  for (const ScanTask& task : conversion.targets)
    saved.matched_rows += std::max<int64_t>(task.file.record_count, 0);
  const Work spent{.commits = 1,
                   .files = saved.files + (2 * std::ssize(conversion.targets)),
                   .matched_rows = saved.matched_rows};
  int64_t due_ms = 0;
  for (const auto& snapshot : survey.metadata().snapshots) {
    if (saved.files < kFilesAtOnce &&
        snapshot->sequence_number == conversion.files.front()->data_sequence_number)
      due_ms = snapshot->timestamp_ms + kLongestStayMs;
  }
  return priced(Remedy::kConvertEqualityDeletes,
                formatted("scans match {} with {}", count_of(saved.matched_rows, "row"),
                          count_of(saved.files, "equality delete file")),
                saved, spent, due_ms);
}

std::optional<Need> merge_need(Survey& survey, const Sweeps& /*sweeps*/) {
  const std::vector<ScanTask> picked =
      pick_files_to_merge(survey.metadata(), survey.tasks(), merge_rules_of(survey));
  if (picked.empty()) return std::nullopt;
  Work spent{.commits = 1, .files = std::ssize(picked)};
  Work saved;
  int64_t deleted_rows = 0;
  std::unordered_set<PartitionKey, PartitionKeyHash> partitions;
  for (const ScanTask& task : picked) {
    const DataFile& file = task.file;
    const int64_t deleted = known_deleted_rows(task);
    partitions.insert({file.spec_id, file.partition});
    deleted_rows += deleted;
    spent.rewritten_bytes += file.file_size_in_bytes;
    saved.files += deleted > 0 ? 2 : 1;
    saved.read_bytes += file.file_size_in_bytes / std::max<int64_t>(file.record_count, 1) * deleted;
  }
  const int64_t left = std::ssize(partitions) + (spent.rewritten_bytes / survey.policy.target_file_bytes);
  saved.files = std::max<int64_t>(saved.files - left, 0);
  return priced(Remedy::kMergeSmallFiles,
                formatted("{}{} can become {}", count_of(spent.files, "file"),
                          deleted_rows > 0 ? " with " + count_of(deleted_rows, "deleted row") : "", left),
                saved, spent);
}

std::optional<Need> sort_need(Survey& survey, const Sweeps& /*sweeps*/) {
  // Small files get sorted when they are merged, which is rarer than each commit.
  constexpr int64_t kFewestBytes = 4 << 20;
  Work spent{.commits = 1};
  Work saved;
  for (const Cluster& cluster : clusters_worth_sorting(survey)) {
    spent.files += std::ssize(cluster.tasks);
    spent.rewritten_bytes += cluster.bytes;
    saved.read_bytes += cluster.misplaced_bytes;
  }
  if (spent.files == 0 || saved.read_bytes < std::min(kFewestBytes, survey.policy.target_file_bytes / 4))
    return std::nullopt;
  return priced(Remedy::kSortOverlappingFiles,
                formatted("{} overlap, with {} out of order", count_of(spent.files, "file"),
                          describe_size(saved.read_bytes)),
                saved, spent);
}

std::optional<Need> position_delete_need(Survey& survey, const Sweeps& /*sweeps*/) {
  constexpr int64_t kFewestSpare = 8;
  const auto is_position_file = [&](const std::shared_ptr<const DataFile>& file) {
    return file->content == FileContent::kPositionDeletes && !file->is_deletion_vector() &&
           survey.job.may_touch(*file);
  };
  const int64_t files = std::ranges::count_if(survey.delete_files(), is_position_file);
  const int64_t targets = std::ranges::count_if(survey.tasks(), [&](const ScanTask& task) {
    return std::ranges::any_of(task.deletes, is_position_file);
  });
  const int64_t spare = survey.metadata().format_version >= 3 ? files : files - targets;
  if (spare < kFewestSpare) return std::nullopt;
  return priced(
      Remedy::kRewritePositionDeleteFiles,
      formatted("{} are for {}", count_of(files, "position delete file"), count_of(targets, "data file")),
      {.files = spare}, {.commits = 1, .files = files + targets});
}

std::optional<Need> manifest_need(Survey& survey, const Sweeps& /*sweeps*/) {
  constexpr int64_t kFewest = 32;
  Work spent{.commits = 1};
  for (const ManifestFile& manifest : small_manifests(survey.metadata(), survey.manifests())) {
    ++spent.files;
    spent.rewritten_bytes += manifest.length;
  }
  if (spent.files < kFewest) return std::nullopt;
  return priced(Remedy::kMergeSmallManifests, "plans read " + count_of(spent.files, "small manifest"),
                {.files = spent.files}, spent);
}

std::optional<Need> statistics_need(Survey& survey, const Sweeps& /*sweeps*/) {
  constexpr double kLeastChange = 0.1;
  double changed = 0;
  for (const StaleStatistics& stale : find_stale_statistics(survey))
    changed = std::max(changed, stale.changed_share);
  if (changed < kLeastChange) return std::nullopt;
  Work spent{.commits = 1, .files = std::ssize(survey.tasks())};
  for (const ScanTask& task : survey.tasks()) spent.rewritten_bytes += task.file.file_size_in_bytes;
  return priced(Remedy::kRefreshStatistics,
                formatted("{:.0f}% of the rows are not in the statistics", 100 * std::min(changed, 1.0)),
                {.files = 1}, spent);
}

std::optional<Need> tag_need(Survey& survey, const Sweeps& /*sweeps*/) {
  if (survey.policy.daily_tags == 0 || survey.metadata().snapshots.empty()) return std::nullopt;
  const bool is_due = !daily_tag_updates(survey.table, survey.policy, survey.now).empty();
  return priced(Remedy::kTagDays, "a day has ended", kDemanded, {.commits = 1},
                is_due ? 0 : (floor_div(survey.now, kDayMs) + 1) * kDayMs);
}

std::optional<Need> expiry_need(Survey& survey, const Sweeps& /*sweeps*/) {
  if (!survey.policy.keep_history_ms) return std::nullopt;
  const TableMetadata& metadata = survey.metadata();
  const int64_t age_ms = std::max(*survey.policy.keep_history_ms, survey.job.least_history_ms);
  if (age_ms > survey.now) return std::nullopt;
  // A snapshot's age counts from when its child was made.
  std::unordered_map<int64_t, int64_t> replaced_ms;
  for (const auto& snapshot : metadata.snapshots) {
    for (const int64_t id : {snapshot.id(), snapshot->parent_snapshot_id.value_or(snapshot.id())})
      replaced_ms[id] = std::max(replaced_ms[id], snapshot->timestamp_ms);
  }
  std::optional<int64_t> due_ms;
  int64_t expired = 0;
  for (const table::MetadataUpdate& update :
       table::choose_expired(metadata, INT64_MAX, survey.policy.keep_snapshots, survey.now)) {
    const auto* removal = std::get_if<table::update::RemoveSnapshots>(&update);
    if (removal == nullptr) {
      due_ms = 0;  // A branch or tag has expired.
      continue;
    }
    for (const int64_t id : removal->snapshot_ids) {
      const int64_t end_ms = replaced_ms.at(id) + age_ms;
      expired += end_ms < survey.now ? 1 : 0;
      // An expiry reads every snapshot's manifests, so it waits until an eighth of them can go.
      due_ms = std::min(due_ms.value_or(INT64_MAX), end_ms + (age_ms / 8) + 1);
    }
  }
  if (!due_ms) return std::nullopt;
  return priced(
      Remedy::kExpireSnapshots,
      formatted("{} past the retention of {}", count_of(expired, "snapshot"), describe_duration(age_ms)),
      {.files = expired / 10, .snapshots = expired},
      {.commits = 1, .files = 2 * std::ssize(metadata.snapshots)}, *due_ms);
}

std::optional<Need> old_metadata_need(Survey& survey, const Sweeps& sweeps) {
  constexpr int64_t kFewestVersions = 100;
  // If it is true each commit deletes one, and if it is false they are to stay.
  if (survey.metadata().properties.contains("write.metadata.delete-after-commit.enabled"))
    return std::nullopt;
  const int64_t version = catalog::metadata_version(survey.table.metadata_location);
  // A higher number was that of an earlier table of this name.
  const int64_t swept = sweeps.metadata_version <= version ? sweeps.metadata_version : 0;
  const int64_t files = version - std::max<int64_t>(swept, std::ssize(survey.metadata().metadata_log));
  if (files < kFewestVersions) return std::nullopt;
  return priced(Remedy::kRemoveOldMetadata, count_of(files, "metadata file") + " have left the log",
                {.files = files / 100}, {.files = 2 * files});
}

std::optional<Need> orphan_need(Survey& survey, const Sweeps& sweeps) {
  const std::optional<int64_t> age_ms = survey.policy.keep_orphans_ms;
  // Once all that the last commit may have left has been old enough, an idle table is not listed again.
  if (!age_ms || sweeps.orphans_ms > survey.metadata().last_updated_ms + *age_ms) return std::nullopt;
  return priced(
      Remedy::kRemoveOrphanFiles, "writers may have left files " + describe_duration(*age_ms) + " ago",
      {.files = 1},
      {.commits = 1, .files = std::ssize(survey.tasks()) + (2 * std::ssize(survey.metadata().snapshots))},
      sweeps.orphans_ms + kDayMs);
}

}  // namespace

bool Sweeps::note(Remedy remedy, const Survey& survey) {
  switch (remedy) {
    case Remedy::kRemoveOldMetadata:
      metadata_version = catalog::metadata_version(survey.table.metadata_location);
      return true;
    case Remedy::kRemoveOrphanFiles: orphans_ms = survey.now; return true;
    case Remedy::kExpireRows: rows_ms = survey.now; return true;
    default: return false;
  }
}

std::vector<Need> needs_of(Survey& survey, const Sweeps& sweeps) {
  std::vector<Need> needs;
  if (!survey.policy.is_enabled) return needs;
  const auto add = [&](std::initializer_list<decltype(&merge_need)> finders) {
    for (const auto find : finders) {
      if (std::optional<Need> need = find(survey, sweeps)) needs.push_back(std::move(*need));
    }
  };
  add({old_rows_need, conversion_need, merge_need, sort_need, position_delete_need, manifest_need,
       statistics_need, tag_need});
  if (bool_property(survey.metadata().properties, "gc.enabled", true))
    add({expiry_need, old_metadata_need, orphan_need});
  std::ranges::stable_sort(needs, std::greater(), &Need::rank);
  return needs;
}

int64_t bytes_rewritten_in(int64_t milliseconds) { return milliseconds * kBytesRewrittenInAMs; }

}  // namespace bergy::maintain
