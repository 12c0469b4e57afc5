#include "sql/variants/encode.h"

#include <duckdb/function/scalar/variant_utils.hpp>

#include <algorithm>
#include <vector>

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/variant.h"
#include "sql/types.h"
#include "sql/variants/decode.h"

namespace bergy::sql {
namespace {

using duckdb::idx_t;
using duckdb::VariantLogicalType;
using duckdb::VariantUtils;
using variant::encode_primitive;
using variant::Primitive;

template <typename Number>
std::string encode_number(Primitive type, Number number) {
  return encode_primitive(type, little_endian(number));
}

std::string encode_decimal(Primitive type, uint32_t scale, std::string_view unscaled) {
  return encode_primitive(type, static_cast<char>(scale) + std::string(unscaled));
}

std::string encode_stored_decimal(const duckdb::VariantDecimalData& decimal) {
  const auto* bytes = reinterpret_cast<const char*>(decimal.value_ptr);
  switch (decimal.GetPhysicalType()) {
    case duckdb::PhysicalType::INT16:
      return encode_decimal(Primitive::kDecimal4, decimal.scale,
                            little_endian<int32_t>(duckdb::Load<int16_t>(decimal.value_ptr)));
    case duckdb::PhysicalType::INT32: return encode_decimal(Primitive::kDecimal4, decimal.scale, {bytes, 4});
    case duckdb::PhysicalType::INT64: return encode_decimal(Primitive::kDecimal8, decimal.scale, {bytes, 8});
    default: return encode_decimal(Primitive::kDecimal16, decimal.scale, {bytes, 16});
  }
}

/// An integer of a type that is wider than any of the encoding.
std::string encode_wide_integer(const std::string& text) {
  constexpr size_t kMostDigits = 38;
  const bool fits = text.size() - (text.starts_with('-') ? 1 : 0) <= kMostDigits;
  const std::optional<Decimal> number = fits ? parse_decimal(text) : std::nullopt;
  if (!number) throw InvalidInputError("a number in a variant has at most 38 digits");
  if (number->unscaled >= INT64_MIN && number->unscaled <= INT64_MAX)
    return encode_number(Primitive::kInt64, static_cast<int64_t>(number->unscaled));
  return encode_decimal(Primitive::kDecimal16, 0, little_endian(number->unscaled));
}

std::string encode_timestamp(Primitive type, int64_t ticks, int64_t factor = 1) {
  require_in_range(ticks, TypeKind::kTimestamp);
  if (__builtin_mul_overflow(ticks, factor, &ticks)) throw InvalidInputError("the time is out of range");
  return encode_number(type, ticks);
}

std::string encode_time(int64_t ticks, int64_t ticks_per_microsecond = 1) {
  if (ticks % ticks_per_microsecond != 0)
    throw InvalidInputError("a time of day in a variant has no nanoseconds; cast it to TIME");
  require_in_range(ticks / ticks_per_microsecond, TypeKind::kTime);
  return encode_number(Primitive::kTime, ticks / ticks_per_microsecond);
}

class RowEncoder {
 public:
  RowEncoder(const duckdb::UnifiedVariantVectorData& source, idx_t row) : source_(source), row_(row) {}

  EncodedVariant encode() {
    add(0, 0);
    EncodedVariant encoded{.metadata = dictionary_.encode()};
    if (std::max(size_, encoded.metadata.size()) >= size_t{INT32_MAX})
      throw InvalidInputError("a variant must be smaller than 2 GiB");
    encoded.value.reserve(size_);
    for (const std::string& piece : pieces_) encoded.value += piece;
    return encoded;
  }

 private:
  struct Item {
    std::string_view key;
    uint32_t value;
  };

  void add(uint32_t value, int depth) {
    if (depth > variant::kDeepest)
      throw InvalidInputError(formatted("it is nested more than {} levels deep", variant::kDeepest));
    const size_t place = pieces_.size();
    pieces_.emplace_back();
    const bool is_nested = VariantUtils::IsNestedType(source_, row_, value);
    std::string piece = is_nested ? add_items(value, depth) : primitive(value);
    size_ += piece.size();
    pieces_[place] = std::move(piece);
  }

  /// Returns the header that goes before them.
  std::string add_items(uint32_t value, int depth) {
    const bool is_object = source_.GetTypeId(row_, value) == VariantLogicalType::OBJECT;
    const size_t start = size_;
    std::vector<variant::Slot> slots;
    for (const Item& item : items_of(value, is_object)) {
      slots.push_back({item.key, is_object ? dictionary_.id_of(item.key) : 0, size_ - start});
      add(item.value, depth + 1);
    }
    return is_object ? variant::encode_object_header(slots, size_ - start)
                     : variant::encode_array_header(slots, size_ - start);
  }

  std::vector<Item> items_of(uint32_t value, bool is_object) const {
    const duckdb::VariantNestedData nested = VariantUtils::DecodeNestedData(source_, row_, value);
    std::vector<Item> items(nested.child_count);
    for (uint32_t i = 0; i < nested.child_count; ++i) {
      items[i].value = source_.GetValuesIndex(row_, nested.children_idx + i);
      if (!is_object) continue;
      const duckdb::string_t& key = source_.GetKey(row_, source_.GetKeysIndex(row_, nested.children_idx + i));
      items[i].key = {key.GetData(), key.GetSize()};
    }
    if (!is_object) return items;
    std::ranges::sort(items, {}, &Item::key);
    if (const auto repeated = std::ranges::adjacent_find(items, {}, &Item::key); repeated != items.end())
      throw InvalidInputError(formatted("the key '{}' appears twice", repeated->key));
    return items;
  }

  template <typename T>
  T load(uint32_t value) const {
    return duckdb::Load<T>(duckdb::const_data_ptr_cast(source_.GetData(row_).GetData()) +
                           source_.GetByteOffset(row_, value));
  }

  std::string primitive(uint32_t value) {
    using enum VariantLogicalType;
    const auto as_value = [&] { return VariantUtils::ConvertVariantToValue(source_, row_, value); };
    switch (const VariantLogicalType type = source_.GetTypeId(row_, value)) {
      case VARIANT_NULL: return encode_primitive(Primitive::kNull);
      case BOOL_TRUE: return encode_primitive(Primitive::kTrue);
      case BOOL_FALSE: return encode_primitive(Primitive::kFalse);
      case INT8: return encode_number(Primitive::kInt8, load<int8_t>(value));
      case INT16: return encode_number(Primitive::kInt16, load<int16_t>(value));
      case INT32: return encode_number(Primitive::kInt32, load<int32_t>(value));
      case INT64: return encode_number(Primitive::kInt64, load<int64_t>(value));
      case UINT8: return encode_number<int16_t>(Primitive::kInt16, load<uint8_t>(value));
      case UINT16: return encode_number<int32_t>(Primitive::kInt32, load<uint16_t>(value));
      case UINT32: return encode_number<int64_t>(Primitive::kInt64, load<uint32_t>(value));
      case UINT64:
        if (load<int64_t>(value) >= 0) return encode_number(Primitive::kInt64, load<int64_t>(value));
        [[fallthrough]];
      case INT128:
      case UINT128:
      case BIGNUM: return encode_wide_integer(as_value().ToString());
      case FLOAT: return encode_number(Primitive::kFloat, load<float>(value));
      case DOUBLE: return encode_number(Primitive::kDouble, load<double>(value));
      case DECIMAL: return encode_stored_decimal(VariantUtils::DecodeDecimalData(source_, row_, value));
      case VARCHAR:
      case BLOB: {
        const duckdb::string_t bytes = VariantUtils::DecodeStringData(source_, row_, value);
        return encode_primitive(type == BLOB ? Primitive::kBinary : Primitive::kString,
                                {bytes.GetData(), bytes.GetSize()});
      }
      case UUID: return encode_number(Primitive::kUuid, uuid_bytes(load<duckdb::hugeint_t>(value)));
      case DATE:
        require_in_range(load<int32_t>(value), TypeKind::kDate);
        return encode_number(Primitive::kDate, load<int32_t>(value));
      case TIME_MICROS: return encode_time(load<int64_t>(value));
      case TIME_NANOS: return encode_time(load<int64_t>(value), 1000);
      case TIMESTAMP_SEC: return encode_timestamp(Primitive::kTimestamp, load<int64_t>(value), 1'000'000);
      case TIMESTAMP_MILIS: return encode_timestamp(Primitive::kTimestamp, load<int64_t>(value), 1000);
      case TIMESTAMP_MICROS: return encode_timestamp(Primitive::kTimestamp, load<int64_t>(value));
      case TIMESTAMP_MICROS_TZ: return encode_timestamp(Primitive::kTimestampTz, load<int64_t>(value));
      case TIMESTAMP_NANOS:
        return encode_timestamp(zones_.has_zone(value) ? Primitive::kTimestampTzNs : Primitive::kTimestampNs,
                                load<int64_t>(value));
      default:
        throw InvalidInputError(
            formatted("a variant has no type for {}; cast it to another", as_value().type().ToString()));
    }
  }

  const duckdb::UnifiedVariantVectorData& source_;
  idx_t row_;
  variant::Dictionary dictionary_;
  /// Joined only at the end, so that no byte is copied once for each level above it.
  std::vector<std::string> pieces_;
  size_t size_ = 0;
  HiddenZones zones_{source_, row_};
};

}  // namespace

VariantEncoder::VariantEncoder(duckdb::Vector& variants, idx_t count) {
  duckdb::Vector::RecursiveToUnifiedFormat(variants, count, format_);
}

EncodedVariant VariantEncoder::encode(idx_t row) const {
  const duckdb::UnifiedVariantVectorData source(format_);
  return RowEncoder(source, row).encode();
}

}  // namespace bergy::sql
