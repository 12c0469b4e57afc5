#include "rows/feed/postgresql_rows.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/text.h"
#include "bergy/arrow/values.h"
#include "data/read/deletes/row_keys.h"

namespace bergy::rows {
namespace {

/// PostgreSQL moves values out of a row that has over 2 kB. This leaves room for its own bookkeeping.
constexpr size_t kLargeRowBytes = 1500;

/// What stands for a value that was not logged: NULL, false, 0, '' or 1970.
bool is_filler(const Value& value) {
  if (value.is_decimal()) return value.as_decimal().unscaled == 0;
  return value.is_null() || value == Value(false) || value == Value(0) || value == Value(0.0) ||
         value == Value("");
}

bool has_unchanged_mark(const Type& type) {
  constexpr std::array kMarked = {TypeKind::kString, TypeKind::kBinary, TypeKind::kInt,
                                  TypeKind::kLong,   TypeKind::kDate,   TypeKind::kUuid};
  if (type.kind() == TypeKind::kList) return std::ranges::count(kMarked, type.fields()[0].type.kind()) > 0;
  return type.kind() != TypeKind::kStruct;
}

}  // namespace

bool may_have_filler_for_key(const arrow::RecordBatch& batch, int64_t row, const Schema& table,
                             std::span<const int32_t> key_ids, std::span<const int32_t> other_ids) {
  const auto has_filler = [&](const Field& field) {
    const auto column = static_cast<int>(&field - table.fields.data());
    return !field.type.is_primitive() || is_filler(data::value_at(*batch.column(column), row, field.type));
  };
  const auto is_key = [&](const Field& field) { return std::ranges::count(key_ids, field.id) > 0; };
  return std::ranges::any_of(table.fields,
                             [&](const Field& field) { return is_key(field) && has_filler(field); }) &&
         std::ranges::any_of(table.fields, [&](const Field& field) {
           return !is_key(field) && std::ranges::count(other_ids, field.id) == 0 && !has_filler(field);
         });
}

std::vector<int> columns_with_doubtful_nulls(const Schema& table, const SourceLog& log) {
  std::vector<int> columns;
  for (int column = 0; log.is_postgresql && column < std::ssize(table.fields); ++column) {
    const Field& field = table.fields[column];
    const auto is_named = [&](const std::string& name) { return equals_ignoring_case(name, field.name); };
    if (!has_unchanged_mark(field.type) || std::ranges::any_of(log.unmarked_arrays, is_named))
      columns.push_back(column);
  }
  return columns;
}

bool may_be_stored_apart(const arrow::RecordBatch& batch, int64_t row, int column) {
  std::string bytes;
  const auto size_of = [&](int index) {
    data::encode_row(std::span(batch.columns()).subspan(index, 1), row, bytes);
    return bytes.size();
  };
  // The largest values go first, until the rest is small enough.
  const size_t own = size_of(column);
  size_t rest = 0;
  for (int other = 0; other < batch.num_columns(); ++other) rest += std::min(size_of(other), 2 * own);
  return batch.column(column)->IsValid(row) && rest >= kLargeRowBytes;
}

}  // namespace bergy::rows
