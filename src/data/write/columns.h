// Small operations on canonical arrays that the writers share.
#pragma once

#include <arrow/api.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/arrow/values.h"

namespace bergy::data {

/// The indices must be in range.
ArrayPtr take(const ArrayPtr& values, std::span<const int32_t> indices);

/// The field of a struct, NULL also where the struct is.
ArrayPtr struct_field(const arrow::Array& parent, int index);
/// The fields of the struct that holds a variant.
const std::vector<Field>& variant_parts();

template <typename Number>
ArrayPtr number_array(std::vector<Number> values) {
  const auto length = static_cast<int64_t>(values.size());
  return std::make_shared<typename arrow::CTypeTraits<Number>::ArrayType>(
      length, arrow::Buffer::FromVector(std::move(values)));
}

/// Tells NULLs apart without a virtual call.
class Validity {
 public:
  explicit Validity(const arrow::Array& array)
      : bits_(array.null_count() > 0 ? array.null_bitmap_data() : nullptr),
        offset_(array.offset()),
        without_bits_(array.null_count() == 0) {}

  bool operator()(int64_t row) const {
    return bits_ == nullptr ? without_bits_ : arrow::bit_util::GetBit(bits_, offset_ + row);
  }

 private:
  const uint8_t* bits_;
  int64_t offset_;
  bool without_bits_;
};

/// Calls `visit(get)`, where `get(row)` is a bool, int32_t, int64_t, float, double, Int128 or string_view.
template <typename Visitor>
void visit_values(const arrow::Array& array, Visitor&& visit) {
  const auto numbers = [&]<typename Number>(Number) {
    const auto* bytes = array.data()->GetValues<char>(1, array.offset() * static_cast<int>(sizeof(Number)));
    visit([bytes](int64_t row) {
      Number number;  // Buffers from other libraries need not be aligned.
      std::memcpy(&number, bytes + (row * sizeof number), sizeof number);
      return number;
    });
  };
  switch (array.type_id()) {
    case arrow::Type::BOOL:
      return visit([&](int64_t row) { return static_cast<const arrow::BooleanArray&>(array).Value(row); });
    case arrow::Type::INT32:
    case arrow::Type::DATE32: return numbers(int32_t{});
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP: return numbers(int64_t{});
    case arrow::Type::FLOAT: return numbers(float{});
    case arrow::Type::DOUBLE: return numbers(double{});
    case arrow::Type::DECIMAL128: return numbers(Int128{});
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return visit([offsets = array.data()->GetValues<int32_t>(1),
                    bytes = array.data()->GetValues<char>(2, 0)](int64_t row) {
        return std::string_view(bytes + offsets[row], offsets[row + 1] - offsets[row]);
      });
    case arrow::Type::FIXED_SIZE_BINARY:
      return visit(
          [&](int64_t row) { return static_cast<const arrow::FixedSizeBinaryArray&>(array).GetView(row); });
    default: throw std::logic_error("not a canonical primitive type: " + array.type()->ToString());
  }
}

/// What the `get` of visit_values returns.
template <typename Getter>
using ValueOf = std::invoke_result_t<Getter, int64_t>;

}  // namespace bergy::data
