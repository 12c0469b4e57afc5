// Compacts data files: picks those worth rewriting, rewrites them in groups, and commits.
#include "maintain/rewrite/rewrite.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "bergy/engine/snapshot_change.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/pruning.h"
#include "maintain/rewrite/file_groups.h"
#include "maintain/rewrite/ordering.h"
#include "maintain/rewrite/rewrite_rows.h"
#include "table/properties.h"
#include "table/scan/live_files.h"

namespace bergy::maintain {
namespace {

constexpr const char* kTargetSize = "write.target-file-size-bytes";

class Compaction {
 public:
  Compaction(const Job& job, const RewriteOptions& options, const GroupRewriter& rewriter,
             const ChosenFiles* chosen)
      : job_(job),
        chosen_(chosen),
        options_(options),
        rewriter_(rewriter),
        table_(job.load()),
        metadata_(*table_.metadata),
        rules_(options.options, integer_property(metadata_.properties, kTargetSize, int64_t{512} << 20, 1)),
        spec_id_(static_cast<int32_t>(
            integer_property(options.options, "output-spec-id", metadata_.default_spec_id))),
        most_deletes_(integer_property(options.options, "delete-file-threshold", INT64_MAX)),
        most_deleted_(double_property(options.options, "delete-ratio-threshold", 0.3)),
        filter_(bind_filter(options.where, metadata_.schema())),
        live_(table_, metadata_.current_snapshot(), {referenced_fields(filter_)}),
        tasks_(live_.read_tasks()) {
    [[maybe_unused]] const Ordering checked(metadata_, options);
    if (std::ranges::count(metadata_.specs, spec_id_, &PartitionSpec::spec_id) == 0)
      throw InvalidInputError(formatted("{} has no partition spec {}", table_.name, spec_id_));
    for (const auto& deletes : live_.delete_files()) users_[deletes.get()] = 0;
    for (const ScanTask& task : tasks_) {
      for (const auto& deletes : task.deletes) ++users_[deletes.get()];
    }
  }

  RewriteResult run(bool is_dry_run) {
    std::vector<FileGroup> groups = choose_groups();
    const auto rewrite = [&](std::span<const FileGroup> share) {
      is_dry_run ? estimate(share) : commit(share);
    };
    for (const FileGroup* group : commit_in_shares(groups, rules_, rewrite))
      result_.failed_files += std::ssize(group->tasks);
    if (groups.empty() && bool_property(options_.options, "remove-dangling-deletes", false)) rewrite({});
    return result_;
  }

 private:
  bool has_many_deletes(const ScanTask& task) const {
    int64_t deleted = 0;
    for (const auto& deletes : task.deletes)
      deleted += referenced_data_file(*deletes).empty() ? 0 : deletes->record_count;
    return std::ssize(task.deletes) >= most_deletes_ ||
           (deleted > 0 &&
            static_cast<double>(deleted) >= most_deleted_ * static_cast<double>(task.file.record_count));
  }

  bool is_picked(const ScanTask& task) const {
    if (chosen_ != nullptr) return chosen_->contains(task.file.path);
    return rules_.rewrites_all || rules_.has_wrong_size(task.file) || has_many_deletes(task);
  }

  std::vector<FileGroup> choose_groups() const {
    Pruners pruners(filter_, metadata_);
    std::vector<FileGroup> groups;
    std::unordered_map<PartitionKey, size_t, PartitionKeyHash> open_groups;
    std::unordered_map<std::string_view, int> listings;
    for (const ScanTask& task : tasks_) ++listings[task.file.path];
    for (const ScanTask& task : tasks_) {
      const DataFile& file = task.file;
      // A commit removes all the listings of a path, and its groups may have only one of them.
      if (listings.at(file.path) > 1) continue;
      if (!pruners.of(file.spec_id).may_match(file) || !is_picked(task)) continue;
      // The rows of another spec's file may fall in any partition.
      const PartitionKey key =
          file.spec_id == spec_id_ ? PartitionKey{spec_id_, file.partition} : PartitionKey{-1};
      const auto [open, is_new] = open_groups.try_emplace(key);
      if (is_new || groups[open->second].bytes + file.file_size_in_bytes > rules_.max_group_bytes) {
        open->second = groups.size();
        groups.emplace_back();
      }
      groups[open->second].tasks.push_back(task);
      groups[open->second].bytes += file.file_size_in_bytes;
    }
    std::erase_if(groups, [&](const FileGroup& group) {
      return chosen_ == nullptr && !rules_.rewrites_all &&
             !rules_.is_worth(std::ssize(group.tasks), group.bytes) &&
             std::ranges::none_of(group.tasks, [&](const ScanTask& task) { return has_many_deletes(task); });
    });
    return groups;
  }

  /// The delete files that have no data file left once these are gone.
  std::vector<const DataFile*> needless_deletes(std::span<const ScanTask> tasks) const {
    std::unordered_map<const DataFile*, int64_t> users = users_;
    for (const ScanTask& task : tasks) {
      for (const auto& deletes : task.deletes) --users[deletes.get()];
    }
    std::vector<const DataFile*> needless;
    // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): they are removed as a set.
    for (const auto& [file, count] : users) {
      if (count == 0) needless.push_back(file);
    }
    return needless;
  }

  void count(std::span<const ScanTask> tasks, const std::vector<const DataFile*>& removed_deletes) {
    for (const ScanTask& task : tasks) {
      ++result_.rewritten_files;
      result_.rewritten_bytes += task.file.file_size_in_bytes;
      for (const auto& deletes : task.deletes) --users_[deletes.get()];
    }
    for (const DataFile* file : removed_deletes) users_.erase(file);
    result_.removed_delete_files += std::ssize(removed_deletes);
  }

  static std::vector<ScanTask> tasks_of(std::span<const FileGroup> groups) {
    std::vector<ScanTask> tasks;
    for (const FileGroup& group : groups) tasks.insert(tasks.end(), group.tasks.begin(), group.tasks.end());
    return tasks;
  }

  void estimate(std::span<const FileGroup> groups) {
    for (const FileGroup& group : groups) result_.added_files += (group.bytes / rules_.target_bytes) + 1;
    const std::vector<ScanTask> tasks = tasks_of(groups);
    count(tasks, needless_deletes(tasks));
  }

  void commit(std::span<const FileGroup> groups) {
    const std::vector<ScanTask> tasks = tasks_of(groups);
    const std::vector<const DataFile*> needless = needless_deletes(tasks);
    if (tasks.empty() && needless.empty()) return;
    const Snapshot& start = *metadata_.current_snapshot();
    SnapshotChange change{.intent = Intent::kRewrite,
                          .description = "the compaction",
                          .read = ReadSet{start.snapshot_id},
                          .summary = job_.summary};
    for (const ScanTask& task : tasks) change.removed_files.push_back(task.file);
    for (const DataFile* file : needless) change.removed_files.push_back(*file);

    const TableState layout = altered(table_, [&](TableMetadata& metadata) {
      metadata.default_spec_id = spec_id_;
      metadata.properties[kTargetSize] = std::to_string(rules_.target_bytes);
    });
    if (rewriter_) {
      std::vector<std::vector<ScanTask>> shares;
      for (const FileGroup& group : groups) shares.push_back(group.tasks);
      change.added_files = rewriter_(layout, shares);
    } else {
      change.added_files = rewrite_group(layout, tasks, options_, job_.resources);
    }
    // Newer equality deletes go on applying only within one partition spec.
    const bool keeps_number =
        metadata_.format_version > 1 &&
        bool_property(options_.options, "use-starting-sequence-number", true) &&
        std::ranges::all_of(tasks, [&](const ScanTask& task) { return task.file.spec_id == spec_id_; });
    int64_t bytes = 0;
    for (DataFile& file : change.added_files) {
      if (keeps_number) file.data_sequence_number = start.sequence_number;
      bytes += file.file_size_in_bytes;
    }
    const int64_t added = std::ssize(change.added_files);
    table::Transaction transaction = job_.begin(table_);
    transaction.apply(std::move(change));
    job_.check_cancelled();
    transaction.commit();
    result_.added_files += added;
    result_.added_bytes += bytes;
    count(tasks, needless);
  }

  const Job& job_;
  /// Null if the options choose.
  const ChosenFiles* chosen_;
  const RewriteOptions& options_;
  const GroupRewriter& rewriter_;
  TableState table_;
  const TableMetadata& metadata_;
  GroupRules rules_;
  int32_t spec_id_;
  int64_t most_deletes_;
  double most_deleted_;
  Filter filter_;
  table::LiveFiles live_;
  std::vector<ScanTask> tasks_;
  /// For each delete file, how many data files it applies to.
  std::unordered_map<const DataFile*, int64_t> users_;
  RewriteResult result_;
};

}  // namespace

RewriteResult rewrite_data_files(const Job& job, const RewriteOptions& options, bool is_dry_run,
                                 const GroupRewriter& rewriter) {
  return Compaction(job, options, rewriter, nullptr).run(is_dry_run);
}

RewriteResult rewrite_chosen_files(const Job& job, const ChosenFiles& chosen, const RewriteOptions& options,
                                   bool is_dry_run, const GroupRewriter& rewriter) {
  return chosen.empty() ? RewriteResult() : Compaction(job, options, rewriter, &chosen).run(is_dry_run);
}

}  // namespace bergy::maintain

std::vector<bergy::DataFile> bergy::rewrite_group(const TableState& layout,
                                                  const std::vector<ScanTask>& tasks,
                                                  const RewriteOptions& options, const Resources& resources) {
  const CancelScope scope(resources.cancelled);
  const maintain::Job job{.resources = resources};
  return maintain::rewrite_rows(job, layout, tasks, {},
                                maintain::Ordering(*layout.metadata, options).keys_for(job, layout, tasks));
}
