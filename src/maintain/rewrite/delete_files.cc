// Compacts position delete files, and drops the deletes that no longer apply.
#include "maintain/rewrite/rewrite.h"

#include <algorithm>

#include "bergy/engine/snapshot_change.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/pruning.h"
#include "data/read/deletes/deletes.h"
#include "data/write/new_files.h"
#include "maintain/rewrite/file_groups.h"
#include "maintain/rewrite/rewrite_rows.h"
#include "rows/write/delete_files.h"
#include "table/commit/snapshots/removals.h"
#include "table/properties.h"
#include "table/scan/live_files.h"

namespace bergy::maintain {
namespace {

bool is_position_file(const DataFile& file) {
  return file.content == FileContent::kPositionDeletes && !file.is_deletion_vector();
}

/// Each group has one task, which lists the delete files of a partition; their rewrite is all or nothing.
class DeleteRewrite {
 public:
  DeleteRewrite(const Job& job, const RewriteOptions& options)
      : job_(job),
        table_(job.load()),
        metadata_(*table_.metadata),
        rules_(options.options, integer_property(metadata_.properties, "write.delete.target-file-size-bytes",
                                                 int64_t{64} << 20, 1)),
        filter_(bind_filter(options.where, metadata_.schema())),
        live_(table_, metadata_.current_snapshot(), {std::vector<int32_t>()}),
        tasks_(live_.read_tasks()) {
    for (const ScanTask& task : tasks_) {
      for (const auto& deletes : task.deletes) targets_[deletes.get()].push_back(&task);
      ++listings_[task.file.path];
    }
  }

  RewriteResult run(bool is_dry_run) {
    std::vector<FileGroup> groups = choose_groups();
    commit_in_shares(groups, rules_, [&](std::span<const FileGroup> share) {
      std::vector<std::shared_ptr<const DataFile>> files;
      for (const FileGroup& group : share)
        std::ranges::copy(group.tasks.front().deletes, std::back_inserter(files));
      if (!is_dry_run) {
        commit(files);
        return;
      }
      for (const FileGroup& group : share) result_.added_files += outputs_for(group);
      result_.rewritten_files += std::ssize(files);
      for (const auto& file : files) result_.rewritten_bytes += file->file_size_in_bytes;
    });
    return result_;
  }

 private:
  std::vector<const ScanTask*> targets_of(const std::vector<std::shared_ptr<const DataFile>>& files) const {
    std::set<const ScanTask*> tasks;
    for (const auto& file : files) {
      if (const auto found = targets_.find(file.get()); found != targets_.end())
        tasks.insert(found->second.begin(), found->second.end());
    }
    return {tasks.begin(), tasks.end()};
  }

  /// A new delete file has a new sequence number, and so would apply to every listing of its data file.
  bool has_repeated_target(const std::shared_ptr<const DataFile>& file) const {
    return std::ranges::any_of(targets_of({file}),
                               [&](const ScanTask* task) { return listings_.at(task->file.path) > 1; });
  }

  int64_t outputs_for(const FileGroup& group) const {
    const int64_t targets = std::ssize(targets_of(group.tasks.front().deletes));
    const bool by_partition = rows::deletes_by_partition(metadata_);
    return by_partition ? std::min(targets, (group.bytes / rules_.target_bytes) + 1) : targets;
  }

  std::vector<FileGroup> choose_groups() const {
    Pruners pruners(filter_, metadata_);
    const bool takes_all = rules_.rewrites_all || metadata_.format_version >= 3;
    std::vector<FileGroup> groups;
    std::unordered_map<PartitionKey, size_t, PartitionKeyHash> numbers;
    for (const auto& file : live_.delete_files()) {
      if (!is_position_file(*file) || !pruners.of(file->spec_id).partition_may_match(file->partition) ||
          !(takes_all || rules_.has_wrong_size(*file)) || has_repeated_target(file) || !job_.may_touch(*file))
        continue;
      const size_t number =
          numbers.try_emplace({file->spec_id, file->partition}, groups.size()).first->second;
      if (number == groups.size()) groups.push_back({{ScanTask()}});
      groups[number].tasks.front().deletes.push_back(file);
      groups[number].bytes += file->file_size_in_bytes;
    }
    std::erase_if(groups, [&](const FileGroup& group) {
      const int64_t files = std::ssize(group.tasks.front().deletes);
      return !takes_all && !(rules_.is_worth(files, group.bytes) && outputs_for(group) < files);
    });
    return groups;
  }

  void commit(const std::vector<std::shared_ptr<const DataFile>>& files) {
    const TableState layout = altered(table_, [&](TableMetadata& metadata) {
      metadata.properties["write.delete.target-file-size-bytes"] = std::to_string(rules_.target_bytes);
    });
    const ScanContext context(table_);
    const std::vector<const ScanTask*> targets = targets_of(files);
    std::vector<rows::FileHits> hits(targets.size());
    for_each_in_stage(job_, table_, "reading delete files", targets.size(), [&](size_t i) {
      hits[i] = {*targets[i], *data::position_deletes(context, *targets[i])};
    });
    std::erase_if(hits, [](const rows::FileHits& hit) { return hit.positions.isEmpty(); });

    SnapshotChange change{.intent = Intent::kRewrite,
                          .description = "the rewrite of delete files",
                          .read = ReadSet{metadata_.current_snapshot()->snapshot_id},
                          .summary = job_.summary};
    for (const rows::FileHits& hit : hits) change.read->deleted_from.push_back(hit.task.file.path);
    data::NewFiles new_files(layout);
    rows::WrittenDeletes written =
        rows::write_position_deletes(context, std::move(hits), new_files, job_.write_options());
    std::map<std::string, DataFile> removed;
    for (const auto& file : files) removed[table::file_key(*file)] = *file;
    for (const DataFile& file : written.replaced) removed[table::file_key(file)] = file;

    RewriteResult after = result_;
    for (const auto& [key, file] : removed) {
      ++after.rewritten_files;
      after.rewritten_bytes +=
          change.removed_files.emplace_back(file).content_size_in_bytes.value_or(file.file_size_in_bytes);
    }
    for (const DataFile& file : written.added) {
      ++after.added_files;
      after.added_bytes +=
          change.added_files.emplace_back(file).content_size_in_bytes.value_or(file.file_size_in_bytes);
    }
    table::Transaction transaction = job_.begin(table_);
    new_files.release();
    transaction.apply(std::move(change));
    transaction.commit();
    result_ = after;
  }

  const Job& job_;
  TableState table_;
  const TableMetadata& metadata_;
  GroupRules rules_;
  Filter filter_;
  table::LiveFiles live_;
  std::vector<ScanTask> tasks_;
  std::unordered_map<const DataFile*, std::vector<const ScanTask*>> targets_;
  std::unordered_map<std::string_view, int> listings_;
  RewriteResult result_;
};

}  // namespace

RewriteResult rewrite_position_delete_files(const Job& job, const RewriteOptions& options, bool is_dry_run) {
  return DeleteRewrite(job, options).run(is_dry_run);
}

}  // namespace bergy::maintain
