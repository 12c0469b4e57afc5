#include "ingest/records/record_write.h"

#include <arrow/api.h>

#include <unordered_map>

#include "bergy/arrow/conform.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "bergy/engine/transactions.h"
#include "ingest/feed.h"
#include "ingest/names.h"
#include "ingest/records/record_cells.h"
#include "ingest/table_changes.h"

namespace bergy::ingest {
namespace {

using FieldIds = std::unordered_map<int32_t, int32_t>;

void find_changed_ids(const std::vector<Field>& assumed, const std::vector<Field>& stored, FieldIds& ids) {
  const auto matches = match_names(names_of(stored), names_of(assumed));
  for (size_t i = 0; i < assumed.size(); ++i) {
    const Field& field = stored[matches[i].value()];
    if (field.id != assumed[i].id) ids[assumed[i].id] = field.id;
    find_changed_ids(assumed[i].type.fields(), field.type.fields(), ids);
  }
}

/// The column of gaps names fields by their ids, which a new field gets only from the table.
data::BatchPtr with_stored_ids(const data::BatchPtr& batch, const FieldIds& ids) {
  if (ids.empty()) return batch;
  const auto& gaps = static_cast<const arrow::ListArray&>(*batch->columns().back());
  const auto& assumed = static_cast<const arrow::Int32Array&>(*gaps.values());
  arrow::Int32Builder stored;
  for (int64_t i = 0; i < assumed.length(); ++i) {
    const int32_t gap = assumed.Value(i);
    const auto found = ids.find(std::abs(gap));
    data::check(stored.Append(found == ids.end() ? gap : (gap < 0 ? -found->second : found->second)));
  }
  const std::shared_ptr<arrow::ArrayData> renumbered = gaps.data()->Copy();
  renumbered->child_data = {data::unwrap(stored.Finish())->data()};
  arrow::ArrayVector columns = batch->columns();
  columns.back() = arrow::MakeArray(renumbered);
  return arrow::RecordBatch::Make(batch->schema(), batch->num_rows(), std::move(columns));
}

BatchStream stream_as(const Schema& schema, const std::vector<data::BatchPtr>& batches, const FieldIds& ids) {
  const std::shared_ptr<arrow::Schema> wanted = data::to_arrow_schema(schema);
  auto next = [&batches, &ids, schema, wanted, taken = size_t{0}]() mutable -> data::BatchPtr {
    if (taken == batches.size()) return nullptr;
    const bool has_gaps = has_gaps_column(schema);
    data::BatchPtr batch = has_gaps ? with_stored_ids(batches[taken], ids) : batches[taken];
    ++taken;
    if (batch->schema()->Equals(*wanted, true)) return batch;
    return has_gaps ? data::conform_with_gaps(*batch, schema) : data::conform(*batch, schema);
  };
  return data::to_batch_stream(data::make_batch_reader(wanted, std::move(next)));
}

}  // namespace

Schema record_schema(const Schema& table, const std::optional<UpsertOptions>& upsert, bool has_events) {
  if (!upsert) return table;
  Schema schema = feed_schema(table, *upsert, has_events, [] { return std::vector<Field>(); });
  // The upsert would refuse the whole batch for a row without an order.
  for (Field& field : schema.fields) field.required |= !has_events && field.name == upsert->ordering_column;
  return schema;
}

UpsertOptions removal_by(const UpsertOptions& upsert) {
  return {.keys = upsert.keys, .operation_column = std::string(kRecordOperationColumn)};
}

void RecordWrite::stage(Transaction& transaction, const WriteOptions& options) const {
  merge_schema(transaction, columns.fields);
  const Schema table = state_of(transaction).metadata->schema();
  FieldIds ids;
  find_changed_ids(columns.fields, table.fields, ids);
  if (!upsert) {
    transaction.append(stream_as(table, rows, ids), options);
    return;
  }
  if (!rows.empty()) {
    WriteOptions own = options;
    if (!removed.empty()) own.progress = nullptr;
    upsert_rows(transaction, stream_as(record_schema(table, upsert, events != nullptr), rows, ids), *upsert,
                own, {.continues_input = true}, events.get());
  }
  if (removed.empty()) return;
  const UpsertOptions removal = removal_by(*upsert);
  upsert_rows(transaction, stream_as(record_schema(table, removal, false), removed, ids), removal, options);
}

}  // namespace bergy::ingest
