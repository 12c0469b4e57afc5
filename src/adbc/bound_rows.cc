#include "adbc/bound_rows.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "adbc/errors.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "bergy/spec/schemas.h"

namespace bergy::adbc {
namespace {

Schema numbered(const Schema& schema) {
  int32_t last_id = 0;
  return assign_fresh_ids(schema, last_id);
}

}  // namespace

BoundRows::BoundRows(data::BatchPtr batch) : layout_(batch->schema()), batch_(std::move(batch)) {}

BoundRows::BoundRows(std::shared_ptr<arrow::RecordBatchReader> stream)
    : layout_(stream->schema()), stream_(std::move(stream)) {}

std::vector<Field> BoundRows::fields() const { return data::from_arrow_schema(*layout_).fields; }

sql::Input BoundRows::input(Schema schema, const std::shared_ptr<arrow::Schema>& layout) {
  rows_read_ = 0;
  const auto self = shared_from_this();
  const auto open = [self, layout] {
    // It would look empty, and a replacement that is run again would empty the table.
    if (self->stream_ && self->is_used_up_.exchange(true))
      throw InvalidInputError("the bound stream has been read once already; bind another");
    const auto batches =
        self->stream_ ? self->stream_ : data::unwrap(arrow::RecordBatchReader::Make({self->batch_}));
    self->rows_read_ = 0;
    return data::to_batch_stream(data::make_batch_reader(layout, [self, layout, batches]() -> data::BatchPtr {
      const data::BatchPtr batch = data::next_batch(*batches);
      if (!batch) return nullptr;
      self->rows_read_ += batch->num_rows();
      return arrow::RecordBatch::Make(layout, batch->num_rows(), batch->columns());
    }));
  };
  return {std::move(schema), open, [self] { return self->is_used_up_.load(); }};
}

sql::Input BoundRows::as_input(Schema schema) { return input(std::move(schema), layout_); }

sql::ArgumentColumns BoundRows::as_arguments(const std::vector<std::string>& names, bool by_name) {
  const auto count = static_cast<size_t>(layout_->num_fields());
  if (names.size() != count)
    throw InvalidInputError(formatted("{} columns are bound, for {} parameters", count, names.size()));
  const auto is_named_column = [&](const std::string& name) {
    return !parse_integer(name) && layout_->GetFieldIndex(name) >= 0;
  };
  const bool goes_by_name = std::ranges::all_of(names, is_named_column);
  // Some named and some not is more likely a misspelling than an order.
  if (!goes_by_name &&
      ((by_name && !parse_integer(names.front())) || std::ranges::any_of(names, is_named_column))) {
    throw InvalidInputError(formatted("no column is bound for the parameter {}",
                                      *std::ranges::find_if_not(names, is_named_column)));
  }
  sql::ArgumentColumns arguments;
  arrow::FieldVector columns;
  for (size_t i = 0; i < count; ++i) {
    const int64_t column = goes_by_name ? layout_->GetFieldIndex(names[i])
                                        : parse_integer(names[i]).value_or(std::ssize(columns) + 1) - 1;
    if (column < 0 || std::cmp_greater_equal(column, count))
      throw InvalidInputError(formatted("no column is bound for the parameter {}", names[i]));
    arguments.columns_of.push_back({static_cast<size_t>(column)});
    // The caller's names may be empty, or all the same.
    columns.push_back(
        layout_->field(static_cast<int>(i))->WithName(formatted("parameter {}", i + 1))->WithNullable(true));
  }
  const auto layout = arrow::schema(std::move(columns));
  arguments.rows = input(numbered(data::from_arrow_schema(*layout)), layout);
  return arguments;
}

}  // namespace bergy::adbc
