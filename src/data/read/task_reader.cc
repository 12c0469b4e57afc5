#include "data/read/task_reader.h"

#include <arrow/api.h>
#include <arrow/util/bitmap_ops.h>

#include <utility>

#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "data/arrow/filter.h"
#include "data/read/columns/column_selection.h"
#include "data/read/deletes/deletes.h"
#include "data/read/deletes/equality_deletes.h"
#include "data/read/file_rows.h"

namespace bergy {
namespace data {
namespace {

/// Calls `visit` with the row in the batch of each position that lies in it.
template <typename Visit>
void for_each_row(const PositionSet& positions, const FileBatch& batch, const Visit& visit) {
  auto position = positions.begin();
  if (!position.move_equalorlarger(batch.first_row)) return;
  const auto first = static_cast<uint64_t>(batch.first_row);
  for (const auto end = positions.end(); position != end && std::cmp_less(*position - first, batch.length);
       ++position) {
    visit(static_cast<int64_t>(*position - first));
  }
}

/// Reads the requested columns, then those that only the filter needs, then the keys of equality deletes.
class TaskReader {
 public:
  TaskReader(std::shared_ptr<const ScanContext> context, ScanTask task, ReadRequest request)
      : context_(std::move(context)),
        task_(std::move(task)),
        request_(std::move(request)),
        output_schema_(to_arrow_schema(request_.schema)) {}

  const std::shared_ptr<arrow::Schema>& schema() const { return output_schema_; }

  BatchPtr next() {
    if (request_.filter.is_never()) return nullptr;
    if (!rows_) open();
    while (auto batch = rows_->next()) {
      const auto mask = rows_to_keep(*batch);
      batch->columns.resize(request_.schema.fields.size());
      BatchPtr result = arrow::RecordBatch::Make(output_schema_, batch->length, std::move(batch->columns));
      if (mask) result = select_rows(result, mask);
      if (result->num_rows() > 0) return result;
    }
    return nullptr;
  }

 private:
  void open() {
    deleted_ = position_deletes(*context_, task_);
    equality_ = std::make_unique<EqualityDeletes>(*context_, task_);
    filtered_.fields =
        with_filter_fields(request_.schema.fields, request_.filter, *context_->table().metadata);
    filtered_schema_ = to_arrow_schema(filtered_);
    Schema read = filtered_;
    read.fields.insert(read.fields.end(), equality_->key_fields().begin(), equality_->key_fields().end());
    rows_ =
        std::make_unique<FileRows>(*context_, task_.file, std::move(read),
                                   RowSelection{request_.filter, request_.range, request_.only_positions});
  }

  /// Null for all of them.
  std::shared_ptr<arrow::BooleanArray> rows_to_keep(const FileBatch& batch) const {
    if (request_.filter.is_always() && !request_.only_positions && deleted_->isEmpty() && equality_->empty())
      return nullptr;
    const auto keys = batch.columns.begin() + std::ssize(filtered_.fields);
    const BatchPtr filtered = arrow::RecordBatch::Make(filtered_schema_, batch.length,
                                                       arrow::ArrayVector(batch.columns.begin(), keys));
    auto mask = filter_mask(request_.filter, filtered_, *filtered);
    uint8_t* keep = mask->values()->mutable_data();
    if (request_.only_positions) {
      const auto listed = unwrap(arrow::AllocateEmptyBitmap(batch.length));
      for_each_row(*request_.only_positions, batch,
                   [&](int64_t row) { arrow::bit_util::SetBit(listed->mutable_data(), row); });
      arrow::internal::BitmapAnd(keep, 0, listed->data(), 0, batch.length, 0, keep);
    }
    for_each_row(*deleted_, batch, [keep](int64_t row) { arrow::bit_util::ClearBit(keep, row); });
    if (equality_->empty()) return mask;
    for (const uint32_t row : equality_->deleted_rows({keys, batch.columns.end()}))
      arrow::bit_util::ClearBit(keep, row);
    return mask;
  }

  std::shared_ptr<const ScanContext> context_;
  ScanTask task_;
  ReadRequest request_;
  std::shared_ptr<arrow::Schema> output_schema_;
  Schema filtered_;
  std::shared_ptr<arrow::Schema> filtered_schema_;
  std::shared_ptr<const PositionSet> deleted_;
  std::unique_ptr<EqualityDeletes> equality_;
  std::unique_ptr<FileRows> rows_;
};

}  // namespace

std::shared_ptr<arrow::RecordBatchReader> read_task(std::shared_ptr<const ScanContext> context, ScanTask task,
                                                    ReadRequest request) {
  const auto reader = std::make_shared<TaskReader>(std::move(context), std::move(task), std::move(request));
  return make_batch_reader(reader->schema(), [reader] { return reader->next(); });
}

}  // namespace data

BatchStream read_rows(std::shared_ptr<const ScanContext> context, ScanTask task, const Schema& columns,
                      Filter filter, FileRange range) {
  return data::to_batch_stream(
      columns, data::read_task(std::move(context), std::move(task), {columns, std::move(filter), range}));
}

}  // namespace bergy
