#include "table/scan/delete_index.h"

#include <algorithm>
#include <map>

#include "base/shortcuts.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"

namespace bergy::table {
namespace {

ValueRange paths_between(Value lower, Value upper) {
  return {std::move(lower), std::move(upper), /*may_have_null=*/false, /*may_have_nan=*/false};
}

ValueRange paths_named_by(const DataFile& position_deletes) {
  const std::optional<ColumnStats> paths = position_deletes.stats.find(field_ids::kDeleteFilePath);
  if (!paths || !paths->lower_bound || !paths->upper_bound || !is_enabled(Shortcut::kDeletePruning))
    return {};
  // The upper bound may have been cut short without being rounded up. No UTF-8 has this byte.
  return paths_between(std::string(*paths->lower_bound), std::string(*paths->upper_bound) + '\xFF');
}

bool is_equality_delete(const DataFile& file) { return file.content == FileContent::kEqualityDeletes; }

}  // namespace

DeleteIndex::DeleteIndex(const TableMetadata& metadata, DeleteFiles files) : files_(std::move(files)) {
  std::ranges::stable_sort(files_, {}, [](const std::shared_ptr<const DataFile>& file) {
    return std::pair(is_equality_delete(*file), file->data_sequence_number.value());
  });
  Indices global;
  std::unordered_map<PartitionKey, Indices, PartitionKeyHash> by_partition;
  for (size_t index = 0; index < files_.size(); ++index) {
    const DataFile& file = *files_[index];
    for (const int32_t id : file.equality_ids) {
      if (key_types_.contains(id)) continue;
      const Field* field = metadata.find_field(id);
      key_types_[id] = field != nullptr ? field->type : Type();
      equality_field_ids_.push_back(id);
    }
    if (const std::string_view path = referenced_data_file(file); !path.empty()) {
      by_path_[path].push_back(index);
    } else if (is_equality_delete(file) && metadata.spec(file.spec_id).is_unpartitioned()) {
      global.push_back(index);
    } else {
      by_partition[{file.spec_id, file.partition}].push_back(index);
    }
  }
  global_ = group_by_key(global);
  for (const auto& [partition, indices] : by_partition)
    by_partition_.emplace(partition, group_by_key(indices));
}

std::vector<DeleteIndex::Group> DeleteIndex::group_by_key(const Indices& indices) const {
  std::map<std::optional<std::vector<int32_t>>, std::vector<RangeTree::Entry>> entries;
  for (const size_t index : indices) {
    const DataFile& file = *files_[index];
    const int64_t written = file.data_sequence_number.value();
    if (is_equality_delete(file)) {
      entries[file.equality_ids].push_back({key_ranges(file, file.equality_ids), written, index});
    } else {
      entries[std::nullopt].push_back({{paths_named_by(file)}, written, index});
    }
  }
  std::vector<Group> groups;
  groups.reserve(entries.size());
  for (auto& [key_ids, group] : entries) groups.push_back({key_ids, RangeTree(std::move(group))});
  return groups;
}

RangeTree::Ranges DeleteIndex::key_ranges(const DataFile& file, const std::vector<int32_t>& key_ids) const {
  RangeTree::Ranges ranges;
  for (const int32_t id : key_ids) {
    const Type& type = key_types_.at(id);
    const std::optional<ColumnStats> stats = file.stats.find(id);
    // Writers disagree on the order of UUIDs.
    const bool is_known = stats && type.is_primitive() && type.kind() != TypeKind::kUuid &&
                          is_enabled(Shortcut::kDeletePruning);
    ranges.push_back(is_known ? range_of(*stats, type, file.record_count) : ValueRange());
  }
  return ranges;
}

DeleteFiles DeleteIndex::deletes_for(const DataFile& file) const {
  if (empty()) return {};
  const int64_t written = file.data_sequence_number.value();
  Indices found;
  if (const auto named = by_path_.find(file.path); named != by_path_.end()) {
    std::ranges::copy_if(named->second, std::back_inserter(found),
                         [&](size_t index) { return files_[index]->data_sequence_number >= written; });
  }
  // A vector holds all the earlier position deletes of its file.
  const auto is_vector = [&](size_t index) { return files_[index]->is_deletion_vector(); };
  const bool has_vector = std::ranges::any_of(found, is_vector);
  if (has_vector) std::erase_if(found, std::not_fn(is_vector));

  const auto search = [&](const std::vector<Group>& groups) {
    for (const Group& group : groups) {
      if (group.key_ids) {
        group.tree.find(key_ranges(file, *group.key_ids), written + 1, found);
      } else if (!has_vector) {
        group.tree.find({paths_between(file.path, file.path)}, written, found);
      }
    }
  };
  search(global_);
  if (!by_partition_.empty()) {
    const auto partition = by_partition_.find({file.spec_id, file.partition});
    if (partition != by_partition_.end()) search(partition->second);
  }

  std::ranges::sort(found);
  DeleteFiles deletes;
  deletes.reserve(found.size());
  for (const size_t index : found) deletes.push_back(files_[index]);
  return deletes;
}

}  // namespace bergy::table
