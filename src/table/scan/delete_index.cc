#include "table/scan/delete_index.h"

#include <algorithm>

#include "format/manifest.h"
#include "format/pruning.h"
#include "format/schema.h"
#include "format/values.h"

namespace bergy::table {
namespace {

int64_t sequence_number(const std::shared_ptr<const DataFile>& file) {
  return file->data_sequence_number.value();
}

std::span<const std::shared_ptr<const DataFile>> from_sequence_number(const DeleteFiles& files,
                                                                      int64_t lowest) {
  return {std::ranges::lower_bound(files, lowest, {}, sequence_number), files.end()};
}

bool is_above(const Value& lower, const Value& upper) {
  return !lower.is_null() && !upper.is_null() && std::is_gt(format::compare(lower, upper));
}

bool may_share_a_value(const format::ValueRange& a, const format::ValueRange& b) {
  return (a.may_have_null && b.may_have_null) || (a.may_have_nan && b.may_have_nan) ||
         (a.may_have_ordinary && b.may_have_ordinary && !is_above(a.lower, b.upper) &&
          !is_above(b.lower, a.upper));
}

bool may_name(const DataFile& position_deletes, std::string_view path) {
  const std::optional<ColumnStats> paths = position_deletes.stats.find(format::field_ids::kDeleteFilePath);
  if (!paths || !paths->lower_bound || !paths->upper_bound) return true;
  // A prefix is compared, in case the upper bound was cut short without being rounded up.
  return *paths->lower_bound <= path && path.substr(0, paths->upper_bound->size()) <= *paths->upper_bound;
}

}  // namespace

DeleteIndex::DeleteIndex(const format::TableMetadata& metadata, DeleteFiles files) : empty_(files.empty()) {
  std::ranges::stable_sort(files, {}, sequence_number);
  for (std::shared_ptr<const DataFile>& file : files) {
    for (const int32_t id : file->equality_ids) {
      if (key_types_.contains(id)) continue;
      const Field* field = metadata.find_field(id);
      key_types_[id] = field != nullptr ? field->type : Type();
      equality_field_ids_.push_back(id);
    }
    const bool is_equality = file->content == FileContent::kEqualityDeletes;
    if (const std::string_view path = format::referenced_data_file(*file); !path.empty()) {
      by_path_[path].push_back(std::move(file));
    } else if (is_equality && metadata.spec(file->spec_id).is_unpartitioned()) {
      global_.push_back(std::move(file));
    } else {
      PartitionDeletes& partition = by_partition_[{file->spec_id, file->partition}];
      (is_equality ? partition.equalities : partition.positions).push_back(std::move(file));
    }
  }
}

bool DeleteIndex::keys_may_overlap(const DataFile& file, const DataFile& deletes) const {
  return std::ranges::all_of(deletes.equality_ids, [&](int32_t id) {
    const Type& type = key_types_.at(id);
    const std::optional<ColumnStats> rows = file.stats.find(id);
    const std::optional<ColumnStats> keys = deletes.stats.find(id);
    // Writers disagree on the order of UUIDs.
    if (!rows || !keys || !type.is_primitive() || type.kind() == TypeKind::kUuid) return true;
    return may_share_a_value(format::range_of(*rows, type, file.record_count),
                             format::range_of(*keys, type, deletes.record_count));
  });
}

DeleteFiles DeleteIndex::deletes_for(const DataFile& file) const {
  DeleteFiles found;
  if (empty_) return found;
  const int64_t written = file.data_sequence_number.value();
  const auto partition =
      by_partition_.empty() ? by_partition_.end() : by_partition_.find({file.spec_id, file.partition});
  const PartitionDeletes none;
  const PartitionDeletes& local = partition == by_partition_.end() ? none : partition->second;

  if (const auto named = by_path_.find(file.path); named != by_path_.end()) {
    const auto applying = from_sequence_number(named->second, written);
    found.assign(applying.begin(), applying.end());
  }
  // A vector holds all the earlier position deletes of its file.
  if (std::ranges::any_of(found, &DataFile::is_deletion_vector)) {
    std::erase_if(found, [](const auto& deletes) { return !deletes->is_deletion_vector(); });
  } else {
    for (const auto& deletes : from_sequence_number(local.positions, written)) {
      if (may_name(*deletes, file.path)) found.push_back(deletes);
    }
  }
  for (const DeleteFiles* equalities : {&global_, &local.equalities}) {
    for (const auto& deletes : from_sequence_number(*equalities, written + 1)) {
      if (keys_may_overlap(file, *deletes)) found.push_back(deletes);
    }
  }
  return found;
}

}  // namespace bergy::table
