#include "data/read/deletes/equality_deletes.h"

#include <arrow/api.h>

#include <algorithm>
#include <utility>

#include "data/read/columns/column_selection.h"
#include "data/read/deletes/delete_cache.h"

namespace bergy::data {

EqualityDeletes::EqualityDeletes(const ScanContext& context, const ScanTask& task)
    : sequence_number_(task.file.data_sequence_number.value_or(-1)) {
  for (const DeleteFile& deletes : task.deletes) {
    if (deletes->content != FileContent::kEqualityDeletes) continue;
    std::shared_ptr<EqualityKeys> keys = context.deletes().keys(context, deletes);
    if (std::ranges::find(sets_, keys, &Set::keys) != sets_.end()) continue;
    sets_.push_back({key_ids_of(*deletes), std::move(keys)});
    keys_.fields = with_fields(std::move(keys_.fields), sets_.back().key_ids, *context.table().metadata);
  }
}

std::vector<uint32_t> EqualityDeletes::deleted_rows(std::vector<ArrayPtr> columns) const {
  const int64_t length = columns.at(0)->length();
  const BatchPtr batch = arrow::RecordBatch::Make(to_arrow_schema(keys_), length, std::move(columns));
  std::vector<uint32_t> rows;
  for (const Set& set : sets_)
    set.keys->find_deleted(key_columns(*batch, keys_, set.key_ids), sequence_number_, rows);
  return rows;
}

}  // namespace bergy::data
