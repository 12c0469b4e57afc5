#include "sync/postgres/rows/row_chunks.h"

#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include "base/files/spool.h"
#include "bergy/arrow/conform.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "bergy/engine/upserts.h"
#include "bergy/spec/schemas.h"

namespace bergy::syncing::postgres {
namespace {

/// What all the streams of one change share.
struct ChangeRows {
  std::vector<RowChunk> chunks;
  /// For each of the schema's first fields.
  std::vector<int> numbers;
  Schema schema;
  bool has_operations = false;
  bool has_gaps = false;
};

/// `ids` has the field id for each column's number; 0, which names no field, if it has been dropped.
data::ArrayPtr gaps_by_field_id(const arrow::ListArray& gaps, const std::map<int, int32_t>& ids) {
  const auto& numbers = static_cast<const arrow::Int32Array&>(*gaps.values());
  arrow::Int32Builder negated;
  for (const std::optional<int32_t> number : numbers) {
    const auto id = ids.find(*number);
    data::check(negated.Append(id == ids.end() ? 0 : -id->second));
  }
  return std::make_shared<arrow::ListArray>(data::to_arrow_type(gaps_field().type), gaps.length(),
                                            gaps.value_offsets(), data::unwrap(negated.Finish()));
}

data::BatchPtr with_present_columns(const RowChunk& chunk, const ChangeRows& all,
                                    const std::shared_ptr<arrow::Schema>& schema,
                                    const std::map<int, int32_t>& ids) {
  const data::BatchPtr rows = chunk.rows();
  const std::vector<int>& numbers = chunk.numbers();
  arrow::ArrayVector columns;
  for (const int number : all.numbers) {
    const Field& field = all.schema.fields[columns.size()];
    const std::shared_ptr<arrow::DataType>& type = schema->field(static_cast<int>(columns.size()))->type();
    const auto found = std::ranges::find(numbers, number);
    data::ArrayPtr values = found == numbers.end()
                                ? data::unwrap(arrow::MakeArrayOfNull(type, rows->num_rows()))
                                : rows->column(static_cast<int>(found - numbers.begin()));
    if (!values->type()->Equals(type)) values = data::conform(values, field, field.name);
    columns.push_back(std::move(values));
  }
  const int last = rows->num_columns() - 1;
  if (all.has_operations) columns.push_back(rows->column(last - 1));
  if (all.has_gaps)
    columns.push_back(gaps_by_field_id(static_cast<const arrow::ListArray&>(*rows->column(last)), ids));
  return arrow::RecordBatch::Make(schema, rows->num_rows(), std::move(columns));
}

BatchStream stream_of(const std::shared_ptr<const ChangeRows>& all, const Schema& stored) {
  std::map<int, int32_t> ids;
  for (size_t index = 0; all->has_gaps && index < all->numbers.size(); ++index)
    ids[all->numbers[index]] = require_field(stored, all->schema.fields[index].name).id;
  const std::shared_ptr<arrow::Schema> schema = data::to_arrow_schema(all->schema);
  const auto next = [all, schema, ids, index = size_t{0}]() mutable {
    return index < all->chunks.size() ? with_present_columns(all->chunks[index++], *all, schema, ids)
                                      : nullptr;
  };
  return data::to_batch_stream(all->schema, data::make_batch_reader(schema, next));
}

}  // namespace

RowChunk::RowChunk(std::vector<int> numbers, data::BatchPtr rows, bool has_gaps)
    : numbers_(std::move(numbers)),
      rows_(std::move(rows)),
      schema_(rows_->schema()),
      row_count_(rows_->num_rows()),
      has_gaps_(has_gaps) {}

data::BatchPtr RowChunk::rows() const {
  if (rows_) return rows_;
  const std::shared_ptr<arrow::Buffer> bytes = data::unwrap(arrow::AllocateBuffer(spilled_->size()));
  spilled_->read_at(0, bytes->mutable_span_as<char>());
  arrow::io::BufferReader reader(bytes);
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return data::unwrap(
      arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, {.use_threads = false}, &reader));
}

void RowChunk::spill() {
  if (!rows_) return;
  spilled_ = spool(
      std::string_view(*data::unwrap(arrow::ipc::SerializeRecordBatch(*rows_, {.use_threads = false}))));
  rows_ = nullptr;
}

void give_rows(TableChange& change, TableChange::Kind kind, const SourceTable& table,
               std::vector<RowChunk> chunks) {
  const auto all = std::make_shared<ChangeRows>(std::move(chunks));
  change.kind = kind;
  for (const RowChunk& chunk : all->chunks) {
    change.row_count += chunk.row_count();
    all->has_gaps |= chunk.has_gaps();
  }
  for (const Column& column : table.columns) {
    all->numbers.push_back(column.number);
    all->schema.fields.push_back({.name = column.name, .type = column.type.iceberg_type()});
  }
  all->has_operations = kind == TableChange::Kind::kUpsert;
  if (all->has_operations) {
    change.keys = table.key_names();
    all->schema.fields.push_back({.name = std::string(kSyncOperationColumn), .type = types::string()});
  }
  if (all->has_gaps) all->schema.fields.push_back(gaps_field());
  if (change.row_count > 0) change.rows = [all](const Schema& stored) { return stream_of(all, stored); };
}

}  // namespace bergy::syncing::postgres
