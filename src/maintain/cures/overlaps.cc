#include "maintain/cures/overlaps.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/properties.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/transforms.h"
#include "bergy/spec/values.h"
#include "data/write/new_files.h"
#include "maintain/rewrite/rewrite.h"

namespace bergy::maintain {
namespace {

struct SortedRange {
  const ScanTask* task = nullptr;
  Value lower;
  Value upper;
};

/// A writer cuts a long upper bound short, and raises its last character. Files that are in order would then
/// seem to overlap, and be sorted again for ever. Without that character it is at most the greatest value.
Value unraised(const Value& upper, const Type& type, size_t shortest_cut) {
  const bool is_text = type.kind() == TypeKind::kString;
  if ((!is_text && type.kind() != TypeKind::kBinary) || upper.as_bytes().size() < shortest_cut) return upper;
  std::string bytes = upper.as_bytes();
  while (is_text && bytes.size() > 1 && (static_cast<uint8_t>(bytes.back()) & 0xC0) == 0x80) bytes.pop_back();
  bytes.pop_back();
  return bytes;
}

std::optional<SortedRange> sorted_range_of(const ScanTask& task, const SortField& by, const Type& type,
                                           size_t shortest_cut) {
  const std::optional<ColumnStats> stats = task.file.stats.find(by.source_id);
  const ValueRange range = stats ? range_of(*stats, type, task.file.record_count) : ValueRange();
  if (range.lower.is_null() || range.upper.is_null()) return std::nullopt;
  const Value upper = unraised(range.upper, type, shortest_cut);
  return SortedRange{
      &task, apply_transform(by.transform, range.lower, type),
      apply_transform(by.transform, compare(upper, range.lower) < 0 ? range.lower : upper, type)};
}

/// Ranges that only touch are in order, since one value may fill several files.
bool is_before(const SortedRange& left, const SortedRange& right) {
  return compare(left.upper, right.lower) <= 0;
}

/// The most bytes that files without an overlap have together.
int64_t bytes_in_order(std::span<SortedRange> ranges) {
  std::ranges::sort(ranges, [](const SortedRange& left, const SortedRange& right) {
    const auto by_upper = compare(left.upper, right.upper);
    return by_upper != 0 ? by_upper < 0 : compare(left.lower, right.lower) < 0;
  });
  // The answer for the first so many ranges.
  std::vector<int64_t> best(ranges.size() + 1);
  for (size_t i = 0; i < ranges.size(); ++i) {
    const std::span<SortedRange> earlier = ranges.first(i);
    const auto end = std::ranges::partition_point(
        earlier, [&](const SortedRange& other) { return is_before(other, ranges[i]); });
    best[i + 1] = std::max(best[i], best[end - earlier.begin()] + ranges[i].task->file.file_size_in_bytes);
  }
  return best.back();
}

void add_clusters(std::vector<SortedRange>& ranges, std::vector<Cluster>& clusters) {
  std::ranges::sort(ranges, [](const SortedRange& left, const SortedRange& right) {
    const auto by_lower = compare(left.lower, right.lower);
    return by_lower != 0 ? by_lower < 0 : compare(left.upper, right.upper) < 0;
  });
  for (size_t first = 0, end = 0; first < ranges.size(); first = end) {
    size_t highest = first;
    for (end = first + 1; end < ranges.size() && !is_before(ranges[highest], ranges[end]); ++end) {
      if (compare(ranges[end].upper, ranges[highest].upper) > 0) highest = end;
    }
    if (end - first < 2) continue;
    const std::span<SortedRange> linked = std::span(ranges).subspan(first, end - first);
    Cluster& cluster = clusters.emplace_back();
    for (const SortedRange& range : linked)
      cluster.bytes += cluster.tasks.emplace_back(range.task)->file.file_size_in_bytes;
    cluster.misplaced_bytes = cluster.bytes - bytes_in_order(linked);
  }
}

}  // namespace

std::optional<SortField> leading_sort_field(const Survey& survey) {
  const TableMetadata& metadata = survey.metadata();
  for (const SortField& field : survey.sort_order().fields) {
    const auto makes_it_constant = [&](const PartitionField& part) {
      return part.source_id == field.source_id &&
             (part.transform == field.transform || part.transform.kind == TransformKind::kIdentity);
    };
    if (std::ranges::any_of(metadata.spec().fields, makes_it_constant)) continue;
    const Field* column = metadata.schema().find(field.source_id);
    const TransformKind kind = field.transform.kind;
    // Writers disagree on the order of UUIDs.
    const bool has_ranges = column != nullptr && column->type.kind() != TypeKind::kUuid &&
                            kind != TransformKind::kBucket && kind < TransformKind::kVoid;
    return has_ranges ? std::optional(field) : std::nullopt;
  }
  return std::nullopt;
}

std::vector<Cluster> find_clusters(Survey& survey) {
  const std::optional<SortField> by = leading_sort_field(survey);
  if (!by) return {};
  const TableMetadata& metadata = survey.metadata();
  const Type& type = metadata.schema().find(by->source_id)->type;
  // Bounds are cut at 16 characters unless the table says otherwise, and raising one can shorten it.
  const size_t shortest_cut =
      properties_under(metadata.properties, "write.metadata.metrics.").empty() ? 12 : 1;
  std::unordered_map<std::string_view, int> listings;
  for (const ScanTask& task : survey.tasks()) ++listings[task.file.path];
  std::unordered_map<PartitionKey, std::vector<SortedRange>, PartitionKeyHash> partitions;
  for (const ScanTask& task : survey.tasks()) {
    const DataFile& file = task.file;
    if (file.spec_id != metadata.default_spec_id || listings.at(file.path) > 1 || !survey.job.may_touch(file))
      continue;
    if (auto range = sorted_range_of(task, *by, type, shortest_cut))
      partitions[{file.spec_id, file.partition}].push_back(std::move(*range));
  }
  std::vector<Cluster> clusters;
  for (auto& [key, ranges] : partitions) add_clusters(ranges, clusters);
  return clusters;
}

std::vector<Cluster> clusters_worth_sorting(Survey& survey) {
  // A cluster cannot be sorted in parts, so one may be a few times what is usually taken at once.
  constexpr int64_t kLargestMultiple = 16;
  std::vector<Cluster> worthy;
  int64_t room = survey.bytes_at_once;
  for (Cluster& cluster : find_clusters(survey)) {
    if (room <= 0) break;
    if (4 * cluster.misplaced_bytes < cluster.bytes ||
        cluster.bytes / kLargestMultiple > survey.bytes_at_once)
      continue;
    room -= cluster.bytes;
    worthy.push_back(std::move(cluster));
  }
  return worthy;
}

RewriteResult sort_clusters(const Survey& survey, const std::vector<Cluster>& clusters, bool is_dry_run) {
  ChosenFiles chosen;
  std::unordered_map<std::string_view, size_t> cluster_of;
  for (size_t i = 0; i < clusters.size(); ++i) {
    for (const ScanTask* task : clusters[i].tasks) {
      chosen.insert(task->file.path);
      cluster_of[task->file.path] = i;
    }
  }
  const RewriteOptions options = survey.rewrite_options();
  // A file that took rows of two clusters would reach over the files between them.
  const auto sort_each_apart = [&](const TableState& layout,
                                   const std::vector<std::vector<ScanTask>>& groups) {
    std::vector<std::vector<ScanTask>> apart(clusters.size());
    for (const ScanTask& task : groups | std::views::join)
      apart[cluster_of.at(task.file.path)].push_back(task);
    data::NewFiles unless_all_succeed(layout);
    std::vector<DataFile> all;
    for (const std::vector<ScanTask>& tasks : apart) {
      const std::vector<DataFile> written = rewrite_group(layout, tasks, options, survey.job.resources);
      unless_all_succeed.adopt(written);
      all.insert(all.end(), written.begin(), written.end());
    }
    unless_all_succeed.release();
    return all;
  };
  return rewrite_chosen_files(survey.job, chosen, options, is_dry_run, sort_each_apart);
}

}  // namespace bergy::maintain
