#include "data/read/task_reader.h"

#include <arrow/api.h>

#include <utility>

#include "bergy/arrow/io.h"
#include "bergy/arrow/reading.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "data/arrow/filter.h"
#include "data/read/columns/column_selection.h"
#include "data/read/deletes/deletes.h"
#include "data/read/deletes/equality_deletes.h"
#include "data/read/file_rows.h"
#include "data/read/whole_batches.h"

namespace bergy {
namespace data {
namespace {

/// Calls `visit` with the place among `rows` of each position that lies in them.
template <typename Visit>
void for_each_row(const PositionSet& positions, RowRange rows, const Visit& visit) {
  for_each_position(positions, rows.first, rows.end(), [&](std::span<const uint64_t> run) {
    for (const uint64_t position : run) visit(static_cast<int64_t>(position) - rows.first);
  });
}

/// In each batch, it first finds the rows to keep, from the deletes and the filter's columns. It decodes the
/// other columns only if there are any, and only from the first to the last of them.
class TaskReader {
 public:
  TaskReader(std::shared_ptr<const ScanContext> context, ScanTask task, ReadRequest request, bool is_compact)
      : context_(std::move(context)),
        task_(std::move(task)),
        request_(std::move(request)),
        is_compact_(is_compact) {}

  std::optional<CompactBatch> next() {
    if (request_.filter.is_never()) return std::nullopt;
    if (!rows_) open();
    while (const std::optional<RowRange> rows = rows_->advance()) {
      try {
        const RowMask kept = rows_to_keep(*rows);
        if (!kept.is_empty()) return read_kept(*rows, kept);
      } catch (const BatchTooLarge&) {
        // The rows come again.
      } catch (const CorruptFileError&) {
        rethrow_for_file(task_.file,
                         *context_->table().metadata);  // A filter may be the first to parse a shape.
      }
    }
    return std::nullopt;
  }

 private:
  /// One of the filters that the request's filter joins with AND.
  struct Condition {
    const Filter* filter;
    RowFilter tester;
  };

  /// The file's columns are those requested, then those that only the filter needs, then the keys of equality
  /// deletes.
  void open() {
    deleted_ = position_deletes(*context_, task_);
    equality_ = std::make_unique<EqualityDeletes>(*context_, task_);
    const Filter& filter = request_.filter;
    std::vector<VariantPart> parts = add_used_parts(filtered_ = request_.schema);
    filtered_.fields = with_filter_fields(std::move(filtered_.fields), filter, *context_->table().metadata);
    Schema read = filtered_;
    read.fields.insert(read.fields.end(), equality_->key_fields().begin(), equality_->key_fields().end());
    rows_ = std::make_unique<FileRows>(
        *context_, task_.file, std::move(read),
        RowSelection{filter, request_.range, request_.only_positions, std::move(parts)});
    if (filter.is_always()) return;
    for (const Filter& part : filter.op == Op::kAnd ? std::span(filter.children) : std::span(&filter, 1))
      conditions_.push_back({&part, RowFilter(part)});
  }

  /// Gives the variant parts that the schema or the filter names, and sees that the schema has them all.
  std::vector<VariantPart> add_used_parts(Schema& schema) const {
    const std::vector<int32_t> tested = referenced_fields(request_.filter);
    std::vector<VariantPart> used;
    for (const VariantPart& part : request_.variant_parts) {
      if (std::ranges::count(schema.fields, part.id, &Field::id) == 0) {
        if (!std::ranges::binary_search(tested, part.id)) continue;
        schema.fields.push_back({.id = part.id, .type = part.column_type()});
      }
      used.push_back(part);
    }
    return used;
  }

  RowMask rows_to_keep(RowRange rows) {
    RowMask kept(rows.count, !request_.only_positions);
    if (request_.only_positions)
      for_each_row(*request_.only_positions, rows, [&](int64_t row) { kept.set(row); });
    if (shows_deleted_) marked_deleted_.emplace(rows.count, false);
    const auto apply_delete = [&](int64_t row) {
      marked_deleted_ ? marked_deleted_->set(row) : kept.clear(row);
    };
    for_each_row(*deleted_, rows, apply_delete);
    for (Condition& condition : conditions_) {
      if (kept.is_empty()) return kept;
      if (rows_->all_rows_pass(*condition.filter)) continue;
      kept &=
          condition.tester.matches(rows.count, [&](int32_t field_id) { return values_of(field_id, rows); });
    }
    if (equality_->empty() || kept.is_empty()) return kept;
    std::vector<ArrayPtr> keys;
    while (keys.size() < equality_->key_fields().size())
      keys.push_back(expand(rows_->column(filtered_.fields.size() + keys.size(), rows)));
    for (const uint32_t row : equality_->deleted_rows(std::move(keys))) apply_delete(row);
    return kept;
  }

  ArrayPtr values_of(int32_t field_id, RowRange rows) {
    const std::vector<const Field*> path = path_to_field(filtered_.fields, field_id);
    ArrayPtr column = rows_->column(path.at(0) - filtered_.fields.data(), rows);
    if (path.size() == 1) return column;
    const Schema alone{{*path[0]}};
    return column_of(*arrow::RecordBatch::Make(to_arrow_schema(alone), rows.count, {column}), alone,
                     field_id);
  }

  CompactBatch read_kept(RowRange rows, const RowMask& kept) {
    CompactBatch batch{kept.count(), std::vector<ArrayPtr>(request_.schema.fields.size())};
    const RowRange tested = rows;
    if (batch.length < rows.count && !batch.columns.empty()) {
      rows.first += kept.list_from_first(kept_rows_);
      rows.count = kept_rows_.back() + 1;
    }
    for_each_column(batch.columns.size(), !is_compact_ && rows_->deserves_threads(), [&](size_t index) {
      ArrayPtr& column = batch.columns[index];
      const bool is_mark = marked_deleted_ && request_.schema.fields[index].id == field_ids::kDeleted;
      if (!is_mark && rows_->is_constant(index)) {
        column = rows_->column(index, {rows.first, is_compact_ ? 1 : batch.length});
        if (is_compact_) column = repeat_first(column, batch.length);
        return;
      }
      const bool keeps_all = batch.length == rows.count;
      if (is_mark) {
        column = arrow::BooleanArray(tested.count, marked_deleted_->to_bitmap())
                     .Slice(rows.first - tested.first, rows.count);
        if (!keeps_all) column = take_rows(column, kept_rows_);
      } else {
        column = keeps_all ? rows_->column(index, rows) : rows_->column(index, rows, kept_rows_);
      }
      if (!is_compact_) column = expand(column);
    });
    return batch;
  }

  std::shared_ptr<const ScanContext> context_;
  ScanTask task_;
  ReadRequest request_;
  bool is_compact_;
  /// Asking for `_deleted` brings the deleted rows too.
  bool shows_deleted_ = request_.schema.find(field_ids::kDeleted) != nullptr;
  /// Of the batch that is being read.
  std::optional<RowMask> marked_deleted_;
  Schema filtered_;
  std::vector<Condition> conditions_;
  std::shared_ptr<const PositionSet> deleted_;
  std::unique_ptr<EqualityDeletes> equality_;
  std::unique_ptr<FileRows> rows_;
  std::vector<uint32_t> kept_rows_;
};

}  // namespace

std::shared_ptr<arrow::RecordBatchReader> read_task(std::shared_ptr<const ScanContext> context, ScanTask task,
                                                    ReadRequest request) {
  const std::shared_ptr<arrow::Schema> schema = to_arrow_schema(request.schema);
  const auto reader =
      std::make_shared<TaskReader>(std::move(context), std::move(task), std::move(request), false);
  return make_batch_reader(schema, [reader, schema] {
    std::optional<CompactBatch> batch = reader->next();
    return batch ? arrow::RecordBatch::Make(schema, batch->length, std::move(batch->columns)) : nullptr;
  });
}

CompactBatches read_compact(std::shared_ptr<const ScanContext> context, ScanTask task, Schema columns,
                            Filter filter, FileRange range, std::vector<VariantPart> variant_parts) {
  const auto reader = std::make_shared<TaskReader>(
      std::move(context), std::move(task),
      ReadRequest{std::move(columns), std::move(filter), range, nullptr, std::move(variant_parts)}, true);
  return [reader] { return reader->next(); };
}

}  // namespace data

BatchStream read_rows(std::shared_ptr<const ScanContext> context, ScanTask task, const Schema& columns,
                      Filter filter, FileRange range) {
  return data::to_batch_stream(
      columns, data::read_task(std::move(context), std::move(task), {columns, std::move(filter), range}));
}

}  // namespace bergy
