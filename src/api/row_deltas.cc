#include "bergy/engine/row_deltas.h"

#include <array>

#include "api/access.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "data/write/columns.h"
#include "rows/write/row_changes.h"

namespace bergy {
namespace {

enum : uint8_t { kFileColumn, kPositionColumn, kRowIdColumn, kChangeColumn, kFirstValueColumn };

void apply_change(rows::RowChanges& sink, RowChange change, const arrow::RecordBatch& batch) {
  const rows::TargetRows targets{batch.column(kFileColumn), batch.column(kPositionColumn),
                                 batch.column(kRowIdColumn)};
  if (change == RowChange::kDelete) return sink.remove(targets);
  if (change == RowChange::kKeep) return sink.keep(targets);
  if (batch.num_columns() == kFirstValueColumn)
    throw InvalidInputError("a row that a row delta inserts or updates needs its values");
  std::vector<int> values;
  for (int i = kFirstValueColumn; i < batch.num_columns(); ++i) values.push_back(i);
  const auto new_rows = data::unwrap(batch.SelectColumns(values));
  change == RowChange::kInsert ? sink.insert(new_rows) : sink.update(targets, new_rows);
}

void apply_changes(rows::RowChanges& sink, const data::BatchPtr& batch) {
  if (batch->num_columns() < kFirstValueColumn ||
      batch->column(kChangeColumn)->type_id() != arrow::Type::INT32)
    throw InvalidInputError(
        "the rows of a row delta must start with _file, _pos, _row_id and _change, an int");
  const auto changes = std::static_pointer_cast<arrow::Int32Array>(batch->column(kChangeColumn));
  std::array<std::vector<int32_t>, 4> rows_of;
  for (int32_t row = 0; row < changes->length(); ++row) {
    if (changes->IsNull(row)) continue;
    const auto change = static_cast<size_t>(changes->Value(row));
    if (change >= rows_of.size()) throw InvalidInputError("_change has a value that is no RowChange");
    rows_of[change].push_back(row);
  }
  for (size_t change = 0; change < rows_of.size(); ++change) {
    const std::vector<int32_t>& rows = rows_of[change];
    if (rows.empty()) continue;
    apply_change(sink, static_cast<RowChange>(change),
                 std::ssize(rows) == batch->num_rows() ? *batch : *data::take(*batch, rows));
  }
}

}  // namespace

WriteResult delete_matching(Transaction& transaction, const Filter& filter, const WriteOptions& options) {
  return rows::delete_where(api::internal(transaction), filter, options);
}

WriteResult truncate_table(Transaction& transaction, const WriteOptions& options) {
  return rows::truncate(api::internal(transaction), options);
}

struct RowDelta::Impl {
  table::Transaction& transaction;
  RowCommand command;
  WriteOptions options;
  /// At snapshot isolation, what the query reads is no conflict.
  std::optional<table::ReadLog::Pause> unlogged;
  std::optional<rows::RowChanges> sink;

  rows::RowChanges& begun() { return sink ? *sink : throw InvalidInputError("the row delta has not begun"); }
};

RowDelta::RowDelta(Transaction& transaction, RowCommand command, WriteOptions options)
    : impl_(std::make_unique<Impl>(api::internal(transaction), command, std::move(options))) {
  const TableState& table = state_of(transaction);
  if (isolation_of(*table.metadata, rows::property_name(command)) == Isolation::kSnapshot)
    impl_->unlogged.emplace(*table.reads);
}
RowDelta::~RowDelta() = default;

std::vector<Field> RowDelta::leading_columns() {
  return {{.name = "_file", .type = types::string()},
          {.name = "_pos", .type = types::int64()},
          {.name = "_row_id", .type = types::int64()},
          {.name = "_change", .type = types::int32()}};
}

void RowDelta::begin(Filter scanned) {
  impl_->sink.emplace(impl_->transaction, impl_->command, std::move(scanned), impl_->options);
}

void RowDelta::write(BatchStream rows) {
  const auto reader = data::to_reader(std::move(rows));
  while (const data::BatchPtr batch = data::next_batch(*reader)) apply_changes(impl_->begun(), batch);
}

WriteResult RowDelta::finish() {
  const WriteResult result = impl_->begun().finish();
  impl_->unlogged.reset();
  return result;
}

}  // namespace bergy
