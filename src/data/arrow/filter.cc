#include "data/arrow/filter.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <string_view>
#include <vector>

#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/spatial.h"
#include "bergy/spec/values.h"
#include "data/read/columns/convert.h"

namespace bergy::data {
namespace {

using Comparison = std::function<RowMask(const arrow::Array&)>;

struct SqlLess {
  template <typename T>
  bool operator()(const T& left, const T& right) const {
    if constexpr (std::is_floating_point_v<T>) return !std::isnan(left) && !(left >= right);
    return left < right;
  }
};

// Quick, weak hashes, which are the same for values that SQL takes as equal.
uint64_t rough_hash(int64_t number) { return number; }
uint64_t rough_hash(Int128 number) { return static_cast<uint64_t>(number); }
uint64_t rough_hash(double number) {
  return number == 0 || std::isnan(number) ? 0 : std::bit_cast<uint64_t>(number);
}
uint64_t rough_hash(std::string_view bytes) {
  uint64_t hash = bytes.size();
  if (bytes.size() < 8) {
    for (const char byte : bytes) hash = (hash << 8) | static_cast<uint8_t>(byte);
    return hash;
  }
  for (const size_t start : {size_t{0}, (bytes.size() - 8) / 2, bytes.size() - 8})
    hash = std::rotl(hash, 23) ^ load_unaligned<uint64_t>(bytes.data() + start);
  return hash;
}

/// The values of an IN list. A bit for each of their hashes rules out most other values without a search.
template <typename T>
class ValueSet {
 public:
  explicit ValueSet(std::vector<T> sorted)
      : sorted_(std::move(sorted)),
        hash_bits_(std::min<int>(std::bit_width(sorted_.size()) + 8, 24)),
        hashes_(int64_t{1} << hash_bits_, false) {
    for (const T& value : sorted_) hashes_.set(slot_of(value));
  }

  bool contains(const T& value) const {
    return hashes_.has(slot_of(value)) &&
           std::binary_search(sorted_.begin(), sorted_.end(), value, SqlLess());
  }

 private:
  uint32_t slot_of(const T& value) const {
    return rough_hash(value) * 0x9E3779B97F4A7C15 >> (64 - hash_bits_);
  }

  std::vector<T> sorted_;
  int hash_bits_;
  RowMask hashes_;
};

/// `values_of(array)` gives a function from a row to its value.
template <typename ValuesOf, typename Test>
Comparison each_row(ValuesOf values_of, Test test) {
  return [values_of, test = std::move(test)](const arrow::Array& column) {
    const auto at = values_of(column);
    if constexpr (std::is_trivially_copyable_v<Test> && std::is_arithmetic_v<decltype(at(0))>) {
      return vectorized([at, test, length = column.length()] {
        return RowMask::where(length, [at, test](int64_t row) { return test(at(row)); });
      });
    } else {
      return RowMask::where(column.length(), [at, &test](int64_t row) { return test(at(row)); });
    }
  };
}

/// `literal` makes of a Value what `values_of` makes of a row.
template <typename ValuesOf, typename Literal>
Comparison compare_rows(const Filter& test, ValuesOf values_of, const Literal& literal) {
  using T = decltype(literal(Value()));
  std::vector<T> values;
  for (const Value& value : test.values) values.push_back(literal(value));
  const T first = values.empty() ? T() : values.front();
  const bool wanted = test.op == Op::kIn || test.op == Op::kLess || test.op == Op::kGreater;
  if (test.op == Op::kLess || test.op == Op::kGreaterEqual)
    return each_row(values_of, [=](T value) { return SqlLess()(value, first) == wanted; });
  if (test.op == Op::kGreater || test.op == Op::kLessEqual)
    return each_row(values_of, [=](T value) { return SqlLess()(first, value) == wanted; });
  if (values.size() == 1 && !is_nan(test.values[0]))
    return each_row(values_of, [=](T value) { return (value == first) == wanted; });
  return each_row(values_of, [set = ValueSet<T>(std::move(values)), wanted](T value) {
    return set.contains(value) == wanted;
  });
}

template <typename Stored, typename Compared>
Comparison compare_numbers(const Filter& test) {
  const auto values_of = [](const arrow::Array& column) {
    const auto* bytes = column.data()->GetValues<uint8_t>(1, column.offset() * sizeof(Stored));
    return
        [bytes](int64_t row) -> Compared { return load_unaligned<Stored>(bytes + (row * sizeof(Stored))); };
  };
  return compare_rows(test, values_of, [](const Value& value) -> Compared {
    if constexpr (std::is_same_v<Compared, double>) {
      return value.as_double();
    } else if constexpr (std::is_same_v<Compared, Int128>) {
      return value.as_decimal().unscaled;
    } else {
      // No decimal that is stored in 64 bits reaches their ends.
      return value.is_decimal() ? std::clamp<Int128>(value.as_decimal().unscaled, INT64_MIN, INT64_MAX)
                                : value.as_integer();
    }
  });
}

template <typename Array>
Comparison compare_bytes(const Filter& test) {
  const auto values_of = [](const arrow::Array& column) {
    return [&array = static_cast<const Array&>(column)](int64_t row) { return array.GetView(row); };
  };
  if (test.is_spatial()) {
    return [box = Box::of(test.values), edges = edges_of(test.type),
            wanted = test.op == Op::kIntersectsExtent](const arrow::Array& column) {
      const auto& shapes = static_cast<const Array&>(column);
      return RowMask::where(column.length(), [&](int64_t row) {
        // A dictionary ends in an empty entry, which stands for NULL.
        const std::string_view shape = shapes.IsValid(row) ? shapes.GetView(row) : std::string_view();
        return !shape.empty() && extent_intersects(shape, edges, box) == wanted;
      });
    };
  }
  if (test.op == Op::kStartsWith || test.op == Op::kNotStartsWith) {
    const std::string_view prefix = test.values.at(0).as_bytes();
    const bool wanted = test.op == Op::kStartsWith;
    return each_row(values_of, [=](std::string_view value) { return value.starts_with(prefix) == wanted; });
  }
  return compare_rows(test, values_of, [](const Value& value) { return std::string_view(value.as_bytes()); });
}

Comparison comparison_for(const Filter& test, arrow::Type::type type) {
  using Id = arrow::Type;
  switch (type) {
    case Id::INT32:
    case Id::DECIMAL32:
    case Id::DATE32: return compare_numbers<int32_t, int64_t>(test);
    case Id::INT64:
    case Id::DECIMAL64:
    case Id::TIME64:
    case Id::TIMESTAMP: return compare_numbers<int64_t, int64_t>(test);
    case Id::FLOAT: return compare_numbers<float, double>(test);
    case Id::DOUBLE: return compare_numbers<double, double>(test);
    case Id::DECIMAL128: return compare_numbers<Int128, Int128>(test);
    case Id::STRING:
    case Id::BINARY: return compare_bytes<arrow::BinaryArray>(test);
    case Id::FIXED_SIZE_BINARY: return compare_bytes<arrow::FixedSizeBinaryArray>(test);
    case Id::BOOL:
      return [answers = std::array{passes(test, Value(false)), passes(test, Value(true))}](
                 const arrow::Array& column) {
        const auto& flags = static_cast<const arrow::BooleanArray&>(column);
        return RowMask::where(column.length(),
                              [&](int64_t row) { return answers[flags.Value(row) ? 1 : 0]; });
      };
    default:
      return [&test](const arrow::Array& column) {
        return RowMask::where(column.length(),
                              [&](int64_t row) { return passes(test, value_at(column, row, test.type)); });
      };
  }
}

}  // namespace

RowFilter::RowFilter(const Filter& filter)
    : filter_(&filter), children_(filter.children.begin(), filter.children.end()) {}

RowMask RowFilter::matches(int64_t length, const Columns& columns) {
  if (filter_->is_always() || filter_->is_never()) return {length, filter_->is_always()};
  if (children_.empty()) {
    ArrayPtr column = columns(filter_->field_id);
    // Of all promotions, only this one changes what a stored number means.
    if (column->type_id() == arrow::Type::DATE32 && is_timestamp(filter_->type))
      column = convert_primitive(column, filter_->type);
    return test(*column);
  }
  RowMask mask = children_.front().matches(length, columns);
  for (RowFilter& child : std::span(children_).subspan(1)) {
    if (filter_->op == Op::kOr) {
      mask |= child.matches(length, columns);
    } else if (!mask.is_empty()) {
      mask &= child.matches(length, columns);
    }
  }
  return mask;
}

RowMask RowFilter::test(const arrow::Array& column) {
  const int64_t length = column.length();
  const bool wants_nulls = filter_->op == Op::kIsNull;
  if (column.null_count() == length) return {length, wants_nulls};
  if (wants_nulls) {
    return column.null_count() == 0 ? RowMask(length, false)
                                    : RowMask::where(length, [&](int64_t row) { return column.IsNull(row); });
  }
  const bool is_dictionary = column.type_id() == arrow::Type::DICTIONARY;
  if (filter_->op != Op::kNotNull && !is_dictionary && compared_type_ != column.type_id()) {
    compare_ = comparison_for(*filter_, column.type_id());
    compared_type_ = column.type_id();
  }
  RowMask mask = filter_->op == Op::kNotNull ? RowMask(length, true)
                 : is_dictionary             ? test_dictionary(*column.data())
                                             : compare_(column);
  if (column.null_count() > 0) mask.intersect(column.null_bitmap_data(), column.offset());
  return mask;
}

RowMask RowFilter::test_dictionary(const arrow::ArrayData& column) {
  if (dictionary_ != column.dictionary) {
    const RowMask entries = test(*arrow::MakeArray(column.dictionary));
    dictionary_ = column.dictionary;
    entry_passes_.resize(entries.is_empty() ? 0 : dictionary_->length);
    for (size_t entry = 0; entry < entry_passes_.size(); ++entry) entry_passes_[entry] = entries.has(entry);
  }
  if (entry_passes_.empty()) return {column.length, false};
  return RowMask::where(
      column.length, [passes = entry_passes_.data(), entries = column.GetValues<uint32_t>(1)](int64_t row) {
        return passes[entries[row]];
      });
}

std::shared_ptr<arrow::BooleanArray> filter_mask(const Filter& filter, const Schema& schema,
                                                 const arrow::RecordBatch& batch) {
  const RowMask mask = RowFilter(filter).matches(
      batch.num_rows(), [&](int32_t field_id) { return column_of(batch, schema, field_id); });
  return std::make_shared<arrow::BooleanArray>(batch.num_rows(), mask.to_bitmap());
}

BatchPtr select_rows(const BatchPtr& batch, const std::shared_ptr<arrow::BooleanArray>& mask) {
  const int64_t kept = mask->true_count();
  if (kept == batch->num_rows()) return batch;
  if (kept == 0 || batch->num_columns() == 0) return batch->Slice(0, kept);
  return unwrap(arrow::compute::Filter(batch, mask)).record_batch();
}

}  // namespace bergy::data
