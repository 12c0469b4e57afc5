#include "maintain/cures/equality_deletes.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/formatted.h"
#include "bergy/engine/snapshot_change.h"
#include "data/read/deletes/delete_cache.h"
#include "data/read/deletes/deletes.h"
#include "data/write/new_files.h"
#include "rows/write/delete_files.h"
#include "table/commit/conflicts/history.h"
#include "table/commit/operation.h"

namespace bergy::maintain {
namespace {

bool deletes_by_key(const std::shared_ptr<const DataFile>& file) {
  return file->content == FileContent::kEqualityDeletes;
}

std::unordered_set<const DataFile*> deletes_that_must_stay(Survey& survey) {
  std::unordered_map<std::string_view, int> listings;
  for (const ScanTask& task : survey.tasks()) ++listings[task.file.path];
  std::unordered_set<const DataFile*> staying;
  for (const ScanTask& task : survey.tasks()) {
    // Positions go by path, so they would also hit a later listing of the same file.
    if (survey.job.may_touch(task.file) && listings.at(task.file.path) == 1) continue;
    for (const auto& deletes : task.deletes) staying.insert(deletes.get());
  }
  return staying;
}

/// The rows that only the equality deletes remove.
std::vector<rows::FileHits> find_hits(const Survey& survey, const Conversion& conversion,
                                      const ScanContext& context) {
  std::unordered_set<const DataFile*> applying;
  for (const ScanTask& task : conversion.targets) {
    for (const auto& deletes : task.deletes) applying.insert(deletes.get());
  }
  // Otherwise the first data file's thread would read them all, while the others wait.
  for_each_in_stage(survey.job, survey.table, "reading equality deletes", conversion.files.size(),
                    [&](size_t i) {
                      if (applying.contains(conversion.files[i].get()))
                        context.deletes().keys(context, conversion.files[i]);
                    });
  std::vector<rows::FileHits> hits(conversion.targets.size());
  for_each_in_stage(survey.job, survey.table, "finding deleted rows", hits.size(), [&](size_t i) {
    const ScanTask& task = conversion.targets[i];
    hits[i] = {task, *data::deleted_positions(context, task)};
    hits[i].positions -= *data::position_deletes(context, task);
  });
  std::erase_if(hits, [](const rows::FileHits& hit) { return hit.positions.isEmpty(); });
  return hits;
}

/// A compaction or a revert may add a file with an old sequence number. The deletes would apply to it, and
/// its rows have not been looked at.
void require_no_older_files(const TableState& table, int64_t seen_snapshot_id, int64_t newest_delete) {
  const table::Region everything(*table.metadata, Filter());
  for (const Snapshot* other : table::snapshots_since(*table.metadata, kMainBranch, seen_snapshot_id)) {
    if (other->operation == "append") continue;
    table::for_each_changed_file(table, *other, everything, [&](const ManifestEntry& entry) {
      if (!entry.is_live() || !entry.file.is_data() || entry.file.data_sequence_number >= newest_delete)
        return;
      throw ConflictError(formatted("{} added {}, to which the equality deletes may apply",
                                    describe_snapshot(*table.metadata, other->snapshot_id),
                                    table::describe_file(*table.metadata, entry.file.path)));
    });
  }
}

}  // namespace

Conversion plan_conversion(Survey& survey) {
  constexpr int64_t kBytesForAKey = 64;
  if (std::ranges::none_of(survey.delete_files(), deletes_by_key)) return {};
  const std::unordered_set<const DataFile*> staying = deletes_that_must_stay(survey);
  table::DeleteFiles candidates = survey.delete_files();
  std::erase_if(candidates, [&](const auto& file) {
    return !deletes_by_key(file) || staying.contains(file.get()) || !survey.job.may_touch(*file);
  });
  // A commit removes all the listings of a path, such as one for each of several partitions.
  std::unordered_map<std::string_view, int> listings;
  for (const auto& file : survey.delete_files()) ++listings[file->path];
  std::erase_if(candidates, [&](const auto& file) { return listings.at(file->path) > 1; });
  std::ranges::stable_sort(candidates, {}, [](const auto& file) { return file->data_sequence_number; });

  Conversion conversion;
  std::unordered_set<const DataFile*> chosen;
  int64_t room = std::max<int64_t>(1, survey.job.resources.memory_limit / kBytesForAKey);
  for (const auto& file : candidates) {
    if (room <= 0) break;
    room -= std::max<int64_t>(file->record_count, 0);
    chosen.insert(conversion.files.emplace_back(file).get());
  }
  conversion.is_partial = chosen.size() < candidates.size();
  const auto is_chosen = [&](const auto& file) { return chosen.contains(file.get()); };
  for (const ScanTask& task : survey.tasks()) {
    if (std::ranges::none_of(task.deletes, is_chosen)) continue;
    std::erase_if(conversion.targets.emplace_back(task).deletes,
                  [&](const auto& file) { return deletes_by_key(file) && !is_chosen(file); });
  }
  return conversion;
}

RewriteResult convert(const Survey& survey, const Conversion& conversion) {
  if (conversion.files.empty()) return {};
  const Job& job = survey.job;
  const int64_t seen_id = survey.metadata().current_snapshot()->snapshot_id;
  // No row changes, and yet the snapshot must not be a `replace`. A compaction that began before one of these
  // deletes counts on it to go on applying to its new files. Neither Java nor bergy looks for deletes in a
  // `replace`, so that compaction would land afterwards, and bring the rows back. In a `delete` it finds the
  // new positions, and fails.
  SnapshotChange change{.intent = Intent::kDelete,
                        .description = "the conversion of equality deletes",
                        .read = ReadSet{.snapshot_id = seen_id, .isolation = Isolation::kSnapshot},
                        .summary = job.summary};
  change.summary[std::string(table::kUpkeepSummaryKey)] = "convert_equality_deletes";
  change.premise = [seen_id, newest = conversion.files.back()->data_sequence_number.value()](
                       const TableState& table) { require_no_older_files(table, seen_id, newest); };

  const ScanContext context(survey.table);
  std::vector<rows::FileHits> hits = find_hits(survey, conversion, context);
  for (const rows::FileHits& hit : hits) change.read->deleted_from.push_back(hit.task.file.path);
  data::NewFiles new_files(survey.table);
  rows::WrittenDeletes written =
      rows::write_position_deletes(context, std::move(hits), new_files, job.write_options());
  change.added_files = std::move(written.added);
  change.removed_files = std::move(written.replaced);

  RewriteResult result{.rewritten_files = std::ssize(conversion.files),
                       .added_files = std::ssize(change.added_files)};
  for (const auto& file : conversion.files)
    result.rewritten_bytes += change.removed_files.emplace_back(*file).file_size_in_bytes;
  for (const DataFile& file : change.added_files)
    result.added_bytes += file.content_size_in_bytes.value_or(file.file_size_in_bytes);
  table::Transaction transaction = job.begin(survey.table);
  new_files.release();
  transaction.apply(std::move(change));
  job.check_cancelled();
  transaction.commit();
  return result;
}

}  // namespace bergy::maintain
