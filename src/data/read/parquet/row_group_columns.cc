#include "data/read/parquet/row_group_columns.h"

#include <arrow/api.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <algorithm>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "base/shortcuts.h"
#include "bergy/error.h"

namespace bergy::data {
namespace {

/// Null unless the type is one of Arrow's layouts for strings or for bytes.
std::shared_ptr<arrow::DataType> plain_layout_of(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::STRING:
    case arrow::Type::STRING_VIEW: return arrow::utf8();
    case arrow::Type::BINARY:
    case arrow::Type::BINARY_VIEW: return arrow::binary();
    default: return nullptr;
  }
}

}  // namespace

void check_decoded(const arrow::Status& status) {
  if (status.IsIOError() && !carries_exception(status)) throw CorruptFileError(status.message());
  check(status);
}

RowGroupColumns::RowGroupColumns(parquet::arrow::FileReader& reader, int index,
                                 const std::vector<int>& leaves, int64_t batch_rows, bool uses_threads)
    : index_(index), batch_rows_(batch_rows), uses_threads_(uses_threads) {
  const auto group = reader.parquet_reader()->RowGroup(index);
  const parquet::SchemaDescriptor& schema = *group->metadata()->schema();
  const parquet::schema::Node* last_root = nullptr;
  for (const int leaf : leaves) {
    const parquet::schema::Node* root = schema.GetColumnRoot(leaf);
    const bool starts_column = std::exchange(last_root, root) != root;
    if (starts_column) waiting_.emplace_back();
    const auto type = plain_layout_of(*reader.manifest().column_index_to_field.at(leaf)->field->type());
    if (root->is_primitive() && !root->is_repeated() && type &&
        schema.Column(leaf)->physical_type() == parquet::Type::BYTE_ARRAY &&
        is_enabled(Shortcut::kStringReader)) {
      strings_.emplace_back(waiting_.size() - 1, ParquetStrings(group->Column(leaf), type));
      continue;
    }
    if (others_.empty() || (uses_threads && starts_column)) others_.emplace_back();
    if (starts_column) others_.back().positions.push_back(waiting_.size() - 1);
    others_.back().leaves.push_back(leaf);
  }
  reader.set_batch_size(batch_rows);
  for (Others& others : others_)
    others.batches = decoded(reader.GetRecordBatchReader({index}, others.leaves));
}

std::vector<ArrayPtr> RowGroupColumns::next(int64_t rows_left) {
  const auto fill = [&](size_t part) {
    if (part >= strings_.size()) return fill_others(others_[part - strings_.size()]);
    auto& [position, strings] = strings_[part];
    if (!waiting_[position]) waiting_[position] = strings.read(batch_rows_);
  };
  const size_t parts = strings_.size() + others_.size();
  if (uses_threads_) {
    parallel_for(parts, fill);
  } else {
    for (size_t part = 0; part < parts; ++part) fill(part);
  }
  int64_t rows = rows_left;
  for (const ArrayPtr& column : waiting_) {
    if (!column || column->length() == 0 || column->length() > rows_left)
      throw CorruptFileError(
          formatted("row group {} does not have the rows that its footer records", index_));
    rows = std::min(rows, column->length());
  }
  std::vector<ArrayPtr> columns;
  for (ArrayPtr& column : waiting_) {
    const bool is_whole = column->length() == rows;
    columns.push_back(is_whole ? column : column->Slice(0, rows));
    column = is_whole ? nullptr : column->Slice(rows);
  }
  return columns;
}

void RowGroupColumns::fill_others(const Others& others) {
  if (waiting_[others.positions.front()]) return;
  const BatchPtr batch = decoded(others.batches->Next());
  if (!batch) return;
  check(batch->Validate());
  for (size_t i = 0; i < others.positions.size(); ++i) waiting_[others.positions[i]] = batch->columns().at(i);
}

}  // namespace bergy::data
