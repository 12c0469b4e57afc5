#include "data/arrow/filter.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>
#include <arrow/util/bitmap_generate.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string_view>
#include <vector>

#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/read/columns/convert.h"

namespace bergy::data {
namespace {

using Bits = std::shared_ptr<arrow::Buffer>;

template <typename Test>
Bits bits_where(int64_t length, const Test& test) {
  Bits bits = unwrap(arrow::AllocateEmptyBitmap(length));
  int64_t row = 0;
  arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, length, [&] { return test(row++); });
  return bits;
}

struct SqlLess {
  template <typename T>
  bool operator()(const T& left, const T& right) const {
    if constexpr (std::is_floating_point_v<T>) return !std::isnan(left) && !(left >= right);
    return left < right;
  }
};

/// `at` gives a row's value, and `literal` makes the same of a Value. NULL rows get any answer.
template <typename At, typename Literal>
Bits compare_rows(const Filter& test, int64_t length, const At& at, const Literal& literal) {
  std::vector<decltype(at(0))> values;
  for (const Value& value : test.values) values.push_back(literal(value));
  constexpr SqlLess less;
  if (test.op == Op::kIn || test.op == Op::kNotIn) {
    const bool wanted = test.op == Op::kIn;
    if (values.size() == 1 && !is_nan(test.values[0])) {
      return bits_where(length, [&, only = values[0]](int64_t row) { return (at(row) == only) == wanted; });
    }
    return bits_where(length, [&](int64_t row) {
      return std::binary_search(values.begin(), values.end(), at(row), less) == wanted;
    });
  }
  const typename decltype(values)::value_type bound = values.at(0);
  if (test.op == Op::kLess || test.op == Op::kGreaterEqual) {
    const bool wanted = test.op == Op::kLess;
    return bits_where(length, [&](int64_t row) { return less(at(row), bound) == wanted; });
  }
  const bool wanted = test.op == Op::kGreater;
  return bits_where(length, [&](int64_t row) { return less(bound, at(row)) == wanted; });
}

template <typename Stored, typename Compared>
Bits compare_numbers(const Filter& test, const arrow::Array& column) {
  const uint8_t* bytes = column.data()->buffers[1]->data() + (column.offset() * sizeof(Stored));
  const auto at = [bytes](int64_t row) -> Compared {
    Stored number;
    std::memcpy(&number, bytes + (row * sizeof number), sizeof number);
    return number;
  };
  return compare_rows(test, column.length(), at, [](const Value& value) -> Compared {
    if constexpr (std::is_same_v<Compared, double>) return value.as_double();
    if constexpr (std::is_same_v<Compared, Int128>) return value.as_decimal().unscaled;
    if constexpr (std::is_same_v<Compared, int64_t>) return value.as_integer();
  });
}

template <typename Array>
Bits compare_bytes(const Filter& test, const arrow::Array& column) {
  const auto at = [&array = static_cast<const Array&>(column)](int64_t row) { return array.GetView(row); };
  if (test.op == Op::kStartsWith || test.op == Op::kNotStartsWith) {
    const std::string_view prefix = test.values.at(0).as_bytes();
    const bool wanted = test.op == Op::kStartsWith;
    return bits_where(column.length(), [&](int64_t row) { return at(row).starts_with(prefix) == wanted; });
  }
  return compare_rows(test, column.length(), at,
                      [](const Value& value) { return std::string_view(value.as_bytes()); });
}

Bits compare_column(const Filter& test, const arrow::Array& column) {
  using Id = arrow::Type;
  switch (column.type_id()) {
    case Id::INT32:
    case Id::DATE32: return compare_numbers<int32_t, int64_t>(test, column);
    case Id::INT64:
    case Id::TIME64:
    case Id::TIMESTAMP: return compare_numbers<int64_t, int64_t>(test, column);
    case Id::FLOAT: return compare_numbers<float, double>(test, column);
    case Id::DOUBLE: return compare_numbers<double, double>(test, column);
    case Id::DECIMAL128: return compare_numbers<Int128, Int128>(test, column);
    case Id::STRING:
    case Id::BINARY: return compare_bytes<arrow::BinaryArray>(test, column);
    case Id::FIXED_SIZE_BINARY: return compare_bytes<arrow::FixedSizeBinaryArray>(test, column);
    default:
      return bits_where(column.length(),
                        [&](int64_t row) { return passes(test, value_at(column, row, test.type)); });
  }
}

Bits test_column(const Filter& test, const arrow::Array& column) {
  const int64_t length = column.length();
  if (test.op == Op::kIsNull || test.op == Op::kNotNull) {
    return bits_where(length, [&](int64_t row) { return column.IsNull(row) == (test.op == Op::kIsNull); });
  }
  if (column.null_count() == length) return unwrap(arrow::AllocateEmptyBitmap(length));
  Bits bits = compare_column(test, column);
  if (column.null_count() > 0) {
    arrow::internal::BitmapAnd(bits->data(), 0, column.null_bitmap_data(), column.offset(), length, 0,
                               bits->mutable_data());
  }
  return bits;
}

Bits evaluate(const Filter& filter, const Schema& schema, const arrow::RecordBatch& batch) {
  const int64_t length = batch.num_rows();
  if (filter.is_always() || filter.is_never())
    return bits_where(length, [&](int64_t) { return filter.is_always(); });
  if (filter.op != Op::kAnd && filter.op != Op::kOr) {
    ArrayPtr column = column_of(batch, schema, filter.field_id);
    // Of all promotions, only this one changes what a stored number means.
    if (column->type_id() == arrow::Type::DATE32 && is_timestamp(filter.type))
      column = convert_primitive(column, filter.type);
    return test_column(filter, *column);
  }
  Bits bits = evaluate(filter.children.at(0), schema, batch);
  for (const Filter& child : std::span(filter.children).subspan(1)) {
    const Bits other = evaluate(child, schema, batch);
    if (filter.op == Op::kAnd) {
      arrow::internal::BitmapAnd(bits->data(), 0, other->data(), 0, length, 0, bits->mutable_data());
    } else {
      arrow::internal::BitmapOr(bits->data(), 0, other->data(), 0, length, 0, bits->mutable_data());
    }
  }
  return bits;
}

}  // namespace

std::shared_ptr<arrow::BooleanArray> filter_mask(const Filter& filter, const Schema& schema,
                                                 const arrow::RecordBatch& batch) {
  return std::make_shared<arrow::BooleanArray>(batch.num_rows(), evaluate(filter, schema, batch));
}

BatchPtr select_rows(const BatchPtr& batch, const std::shared_ptr<arrow::BooleanArray>& mask) {
  const int64_t kept = mask->true_count();
  if (kept == batch->num_rows()) return batch;
  if (kept == 0 || batch->num_columns() == 0) return batch->Slice(0, kept);
  return unwrap(arrow::compute::Filter(batch, mask)).record_batch();
}

}  // namespace bergy::data
