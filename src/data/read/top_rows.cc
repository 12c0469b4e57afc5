#include "bergy/engine/top_rows.h"

#include <arrow/api.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "bergy/arrow/io.h"
#include "bergy/arrow/values.h"
#include "bergy/engine/parquet_files.h"
#include "bergy/spec/file_ranges.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/read/columns/column_selection.h"
#include "data/read/task_reader.h"

namespace bergy {
namespace {

/// It decides only an order, so any bound will do. NULL if there is none.
Value outer_bound(const DataFile& file, const Field& field, Extreme extreme, const TableMetadata& metadata) {
  const auto side = [&](const ValueRange& range) {
    return extreme == Extreme::kLeast ? range.lower : range.upper;
  };
  const std::optional<ColumnStats> stats = file.stats.find(field.id);
  const Value bound = stats ? side(range_of(*stats, field.type, file.record_count)) : Value();
  return bound.is_null() ? side(proven_range(file, field, metadata)) : bound;
}

bool outdoes(const Value& one, const Value& other, Extreme extreme) {
  return extreme == Extreme::kLeast ? compare(one, other) < 0 : compare(one, other) > 0;
}

/// Passed by the rows at the file's bound. That of a string may be cut short and, if upper, rounded up.
Filter at_bound(const Value& bound, const Field& field, Extreme extreme) {
  if (!bound.is_bytes())
    return Filter::test(extreme == Extreme::kLeast ? Op::kLessEqual : Op::kGreaterEqual, field, {bound});
  const std::string& bytes = bound.as_bytes();
  if (extreme == Extreme::kLeast) return Filter::test(Op::kLessEqual, field, {bytes + '\xFF'});
  return Filter::test(Op::kGreaterEqual, field, {bytes.substr(0, std::max<size_t>(bytes.size(), 1) - 1)});
}

/// Adds up to `count` of the column's outermost values to `best`. To leave NaN out only weakens the boundary.
template <typename At, typename ToValue>
void add_outermost(const arrow::Array& column, Extreme extreme, size_t count, std::vector<Value>& best,
                   const At& at, const ToValue& to_value) {
  std::vector<decltype(at(0))> keys;
  keys.reserve(column.length());
  const bool has_nulls = column.null_count() > 0;
  for (int64_t row = 0, rows = column.length(); row < rows; ++row) {
    if (!has_nulls || column.IsValid(row)) keys.push_back(at(row));
  }
  if constexpr (std::is_floating_point_v<decltype(at(0))>)
    std::erase_if(keys, [](double key) { return std::isnan(key); });
  const auto kept = static_cast<ptrdiff_t>(std::min(count, keys.size()));
  const auto first = extreme == Extreme::kLeast ? keys.begin() : keys.end() - kept;
  std::nth_element(keys.begin(), extreme == Extreme::kLeast ? first + kept : first, keys.end());
  std::transform(first, first + kept, std::back_inserter(best), to_value);
}

template <typename Stored>
auto number_reader(const arrow::Array& column) {
  return [bytes = column.data()->buffers[1]->data() + (column.offset() * sizeof(Stored))](int64_t row) {
    Stored number;
    std::memcpy(&number, bytes + (row * sizeof number), sizeof number);
    return number;
  };
}

void add_outermost(const arrow::Array& column, const Type& type, Extreme extreme, size_t count,
                   std::vector<Value>& best) {
  if (column.null_count() == column.length()) return;
  const auto add = [&](const auto& at, const auto& to_value) {
    add_outermost(column, extreme, count, best, at, to_value);
  };
  const auto integer = [](int64_t key) { return Value(key); };
  const auto real = [](double key) { return Value(key); };
  switch (column.type_id()) {
    case arrow::Type::INT32:
    case arrow::Type::DATE32: return add(number_reader<int32_t>(column), integer);
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP: return add(number_reader<int64_t>(column), integer);
    case arrow::Type::FLOAT: return add(number_reader<float>(column), real);
    case arrow::Type::DOUBLE: return add(number_reader<double>(column), real);
    case arrow::Type::DECIMAL128:
      return add(number_reader<Int128>(column),
                 [&](Int128 key) { return Value(Decimal{key, type.scale()}); });
    case arrow::Type::STRING:
      return add([&](int64_t row) { return static_cast<const arrow::StringArray&>(column).GetView(row); },
                 [](std::string_view key) { return Value(std::string(key)); });
    default: return;
  }
}

}  // namespace

void sort_by_bounds(std::span<const ScanTask*> tasks, const Field& field, Extreme extreme,
                    const TableMetadata& metadata) {
  using Bounded = std::pair<Value, const ScanTask*>;
  std::vector<Bounded> bounded;
  for (const ScanTask* task : tasks)
    bounded.emplace_back(outer_bound(task->file, field, extreme, metadata), task);
  // Where bounds do not tell, newer files are the likelier to have greater values.
  if (extreme == Extreme::kGreatest) std::ranges::reverse(bounded);
  std::ranges::stable_sort(bounded, [&](const Bounded& one, const Bounded& other) {
    return !one.first.is_null() && (other.first.is_null() || outdoes(one.first, other.first, extreme));
  });
  std::ranges::transform(bounded, tasks.begin(), &Bounded::second);
}

std::vector<FileRange> split_from_extreme(const ScanContext& context, const DataFile& file,
                                          const Field& field, Extreme extreme, int64_t target_bytes) {
  std::vector<FileRange> ranges = split_file(file, target_bytes);
  if (ranges.size() == 1) return ranges;
  int64_t offset = extreme == Extreme::kLeast ? 0 : ranges.back().begin;
  const Value bound = outer_bound(file, field, extreme, *context.table().metadata);
  if (!bound.is_null() && file.format == FileFormat::kParquet) {
    for (const RowGroup& group :
         read_parquet_layout(context, file, at_bound(bound, field, extreme)).row_groups) {
      if (!group.may_match) continue;
      offset = group.offset;
      if (extreme == Extreme::kLeast) break;
    }
  }
  std::ranges::stable_sort(ranges, {}, [&](const FileRange& range) {
    return range.contains(offset) ? 0 : std::abs(range.begin - offset);
  });
  return ranges;
}

Value find_boundary(const std::shared_ptr<const ScanContext>& context, const ScanTask& task,
                    std::span<const FileRange> ranges, const Filter& filter, const Field& field,
                    Extreme extreme, size_t count) {
  const Schema schema{
      data::with_filter_fields({}, Filter::test(Op::kNotNull, field), *context->table().metadata)};
  std::vector<Value> best;
  for (const FileRange range : ranges) {
    const auto batches = data::read_task(context, task, {schema, filter, range});
    while (const data::BatchPtr batch = data::next_batch(*batches)) {
      add_outermost(*data::column_of(*batch, schema, field.id), field.type, extreme, count, best);
      if (best.size() < count) continue;
      std::ranges::nth_element(
          best, best.begin() + static_cast<ptrdiff_t>(count - 1),
          [&](const Value& one, const Value& other) { return outdoes(one, other, extreme); });
      best.resize(count);
    }
    if (best.size() == count) return best.back();
  }
  return {};
}

}  // namespace bergy
