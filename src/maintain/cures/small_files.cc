#include "maintain/cures/small_files.h"

#include <algorithm>
#include <unordered_map>

#include "bergy/spec/partition_spec.h"
#include "maintain/rewrite/rewrite.h"

namespace bergy {
namespace {

/// Picks among the files of one partition after another, until it has as many bytes as it may.
class MergePicker {
 public:
  MergePicker(const TableMetadata& table, const MergeRules& rules) : table_(table), rules_(rules) {}

  void look_at(const std::vector<const ScanTask*>& partition) {
    pick_tier(partition);
    pick_depleted(partition);
  }

  bool has_picked(const ScanTask& task) const { return picked_.contains(&task); }

 private:
  static double deleted_share(const ScanTask* task) {
    return static_cast<double>(maintain::known_deleted_rows(*task)) /
           static_cast<double>(std::max<int64_t>(task->file.record_count, 1));
  }

  /// Rewriting a very small file costs the same whatever its size, so all of those weigh alike.
  int64_t weight_of(const ScanTask* task) const {
    constexpr int64_t kLightest = 256 << 10;
    const double live_bytes = static_cast<double>(task->file.file_size_in_bytes) * (1 - deleted_share(task));
    return std::max(static_cast<int64_t>(live_bytes), std::min(kLightest, rules_.large_bytes / 8));
  }

  void pick_tier(const std::vector<const ScanTask*>& partition) {
    int64_t newest = 0;
    std::vector<std::pair<int64_t, const ScanTask*>> by_weight;
    for (const ScanTask* task : partition) {
      newest = std::max(newest, task->file.data_sequence_number.value_or(0));
      if (const int64_t weight = weight_of(task); weight < rules_.large_bytes)
        by_weight.emplace_back(weight, task);
    }
    std::ranges::sort(by_weight);
    const bool is_quiet = table_.last_sequence_number - newest >= rules_.snapshots_until_quiet;
    const int64_t fewest = std::max<int64_t>(
        2, is_quiet ? std::min(rules_.fewest_quiet_files, rules_.fewest_files) : rules_.fewest_files);

    // The tier is the longest run of the lightest files whose last weighs no more than those before it.
    int64_t count = 0;
    int64_t lighter = 0;
    for (int64_t i = 0; i < std::ssize(by_weight); lighter += by_weight[i++].first) {
      if (i + 1 >= fewest && by_weight[i].first <= lighter) count = i + 1;
    }
    // Of a tier that is too large for one run, a part is taken that still makes a merge.
    int64_t taken = 0;
    for (int64_t i = 0; i < count && room_ > 0; ++i) {
      const bool must_go_on = i == 0 || by_weight[i - 1].first > taken - by_weight[i - 1].first;
      if (!must_go_on && taken >= room_) break;
      picked_.insert(by_weight[i].second);
      taken += by_weight[i].first;
    }
    room_ -= taken;
  }

  void pick_depleted(std::vector<const ScanTask*> partition) {
    int64_t rows = 0;
    int64_t deleted = 0;
    for (const ScanTask* task : partition) {
      rows += std::max<int64_t>(task->file.record_count, 0);
      deleted += maintain::known_deleted_rows(*task);
    }
    if (deleted < std::max<int64_t>(1, rules_.fewest_deleted_rows) ||
        static_cast<double>(deleted) < rules_.deleted_share * static_cast<double>(rows))
      return;
    std::ranges::stable_sort(partition, std::greater(), deleted_share);
    for (const ScanTask* task : partition) {
      if (room_ <= 0 || deleted_share(task) < rules_.deleted_share) break;
      if (picked_.insert(task).second) room_ -= task->file.file_size_in_bytes;
    }
  }

  const TableMetadata& table_;
  const MergeRules& rules_;
  int64_t room_ = rules_.bytes_at_once;
  std::unordered_set<const ScanTask*> picked_;
};

}  // namespace

std::vector<ScanTask> pick_files_to_merge(const TableMetadata& table, const std::vector<ScanTask>& tasks,
                                          const MergeRules& rules) {
  std::unordered_map<std::string_view, int> listings;
  for (const ScanTask& task : tasks) ++listings[task.file.path];
  std::unordered_map<PartitionKey, std::vector<const ScanTask*>, PartitionKeyHash> partitions;
  for (const ScanTask& task : tasks) {
    const DataFile& file = task.file;
    // A rewrite would remove a path's other listings too.
    if (listings.at(file.path) == 1 && (!rules.spares || !rules.spares(file)))
      partitions[{file.spec_id, file.partition}].push_back(&task);
  }
  // Where there is no room for all, the partitions with the most files gain the most.
  std::vector<std::vector<const ScanTask*>> crowded_first;
  for (auto& [key, files] : partitions) crowded_first.push_back(std::move(files));
  std::ranges::sort(crowded_first, {},
                    [](const auto& files) { return std::pair(-std::ssize(files), files.front()); });
  MergePicker picker(table, rules);
  for (const auto& partition : crowded_first) picker.look_at(partition);
  std::vector<ScanTask> picked;
  std::ranges::copy_if(tasks, std::back_inserter(picked),
                       [&](const ScanTask& task) { return picker.has_picked(task); });
  return picked;
}

namespace maintain {

int64_t known_deleted_rows(const ScanTask& task) {
  int64_t rows = 0;
  for (const auto& deletes : task.deletes)
    rows += referenced_data_file(*deletes).empty() ? 0 : std::max<int64_t>(deletes->record_count, 0);
  return std::min(rows, std::max<int64_t>(task.file.record_count, 0));
}

MergeRules merge_rules_of(const Survey& survey) {
  return {.large_bytes = survey.policy.target_file_bytes / 2,
          .bytes_at_once = survey.bytes_at_once,
          .spares = survey.job.spares};
}

RewriteResult merge_files(const Survey& survey, const std::vector<ScanTask>& picked) {
  ChosenFiles chosen;
  for (const ScanTask& task : picked) chosen.insert(task.file.path);
  return rewrite_chosen_files(survey.job, chosen, survey.rewrite_options());
}

}  // namespace maintain
}  // namespace bergy
