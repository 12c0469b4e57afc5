#include "data/read/deletes/deletes.h"

#include <utility>
#include <vector>

#include "data/read/deletes/delete_cache.h"
#include "data/read/deletes/equality_deletes.h"
#include "data/read/file_rows.h"

namespace bergy {
namespace data {

std::shared_ptr<const PositionSet> position_deletes(const ScanContext& context, const ScanTask& task) {
  std::vector<std::shared_ptr<const PositionSet>> sets;
  for (const DeleteFile& deletes : task.deletes) {
    if (deletes->content != FileContent::kPositionDeletes) continue;
    if (auto set = context.deletes().positions(context, deletes, task.file.path))
      sets.push_back(std::move(set));
  }
  if (sets.size() == 1) return sets.front();
  auto all = std::make_shared<PositionSet>();
  for (const auto& set : sets) *all |= *set;
  return all;
}

std::shared_ptr<const PositionSet> deleted_positions(const ScanContext& context, const ScanTask& task,
                                                     const Filter& filter, FileRange range) {
  auto by_position = position_deletes(context, task);
  const EqualityDeletes equality(context, task);
  if (equality.empty()) return by_position;

  auto all = std::make_shared<PositionSet>();
  FileRows rows(context, task.file, Schema{equality.key_fields()}, {filter, range});
  std::vector<uint64_t> positions;
  while (auto batch = rows.next()) {
    positions.clear();
    for (const uint32_t row : equality.deleted_rows(std::move(batch->columns)))
      positions.push_back(batch->first_row + row);
    all->addMany(positions.size(), positions.data());
  }
  *all |= *by_position;
  return all;
}

}  // namespace data

void for_each_deleted_row(const ScanContext& context, const ScanTask& task, const RowsOfInterest& rows,
                          const std::function<void(std::span<const uint64_t>)>& visit) {
  for_each_position(*data::deleted_positions(context, task, rows.filter, rows.range), rows.first_position,
                    rows.end_position, visit);
}

}  // namespace bergy
