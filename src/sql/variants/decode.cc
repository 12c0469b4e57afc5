#include "sql/variants/decode.h"

#include <duckdb/common/serializer/varint.hpp>
#include <duckdb/common/types/uuid.hpp>
#include <duckdb/common/types/variant.hpp>

#include <array>
#include <optional>
#include <vector>

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "base/time/calendar.h"
#include "bergy/error.h"
#include "bergy/spec/variant.h"
#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy::sql {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::VariantLogicalType;
using duckdb::VariantVector;
using duckdb::Vector;
using variant::Primitive;

/// Gives a row `count` new elements, and returns where they start.
idx_t extend(Vector& list, idx_t row, idx_t count) {
  const idx_t first = ListVector::GetListSize(list);
  ListVector::Reserve(list, first + count);
  ListVector::SetListSize(list, first + count);
  FlatVector::GetData<duckdb::list_entry_t>(list)[row] = {first, count};
  return first;
}

Int128 read_unscaled(std::string_view bytes) {
  switch (bytes.size()) {
    case sizeof(int32_t): return read_little_endian<int32_t>(bytes);
    case sizeof(int64_t): return read_little_endian<int64_t>(bytes);
    default: return read_little_endian<Int128>(bytes);
  }
}

/// A row as DuckDB holds it: a list of values, whose bytes lie in one string, and a list of the children of
/// all its objects and arrays.
class RowDecoder {
 public:
  RowDecoder(std::string_view metadata, std::string_view value) : dictionary_(metadata) { add(value); }

  void write(Vector& out, idx_t row) const {
    Vector& keys = VariantVector::GetKeys(out);
    idx_t next = extend(keys, row, dictionary_.keys().size());
    Vector& texts = ListVector::GetEntry(keys);
    for (const std::string_view key : dictionary_.keys()) {
      FlatVector::GetData<duckdb::string_t>(texts)[next++] =
          duckdb::StringVector::AddStringOrBlob(texts, key.data(), key.size());
    }

    next = extend(VariantVector::GetChildren(out), row, children_.size());
    Vector& key_indexes = VariantVector::GetChildrenKeysIndex(out);
    auto* value_indexes = FlatVector::GetData<uint32_t>(VariantVector::GetChildrenValuesIndex(out));
    for (const Child& child : children_) {
      FlatVector::GetData<uint32_t>(key_indexes)[next] = child.key.value_or(0);
      if (!child.key) FlatVector::SetNull(key_indexes, next, true);
      value_indexes[next++] = child.value;
    }

    next = extend(VariantVector::GetValues(out), row, values_.size());
    auto* types = FlatVector::GetData<uint8_t>(VariantVector::GetValuesTypeId(out));
    auto* offsets = FlatVector::GetData<uint32_t>(VariantVector::GetValuesByteOffset(out));
    for (const Entry& entry : values_) {
      types[next] = static_cast<uint8_t>(entry.type);
      offsets[next++] = entry.offset;
    }

    Vector& data = VariantVector::GetData(out);
    FlatVector::GetData<duckdb::string_t>(data)[row] =
        duckdb::StringVector::AddStringOrBlob(data, data_.data(), data_.size());
  }

 private:
  struct Entry {
    VariantLogicalType type;
    uint32_t offset;
  };
  struct Child {
    std::optional<uint32_t> key;
    uint32_t value = 0;
  };

  void start(VariantLogicalType type) { values_.push_back({type, static_cast<uint32_t>(data_.size())}); }

  void put(VariantLogicalType type, std::string_view bytes) {
    start(type);
    data_ += bytes;
  }

  void put_varint(size_t number) {
    std::array<uint8_t, 10> bytes{};
    data_.append(reinterpret_cast<const char*>(bytes.data()), duckdb::VarintEncode(number, bytes.data()));
  }

  void add(std::string_view bytes) {
    const variant::Node node = variant::parse(bytes, dictionary_);
    if (node.kind == variant::Node::Kind::kPrimitive) return add_primitive(node.type, node.payload);
    const bool is_object = node.kind == variant::Node::Kind::kObject;
    start(is_object ? VariantLogicalType::OBJECT : VariantLogicalType::ARRAY);
    put_varint(node.slots.size());
    size_t next = children_.size();
    if (!node.slots.empty()) put_varint(next);
    children_.resize(next + node.slots.size());
    for (const variant::Slot& slot : node.slots) {
      if (is_object) children_[next].key = static_cast<uint32_t>(slot.id);
      children_[next++].value = static_cast<uint32_t>(values_.size());
      add(node.item(slot));
    }
  }

  /// The encoding has no precision, so it is the most for the size; or for a larger one, if a writer has
  /// used more digits than the size is meant for.
  void add_decimal(std::string_view payload) {
    struct Size {
      size_t bytes;
      uint8_t digits;
    };
    const auto scale = static_cast<uint8_t>(payload[0]);
    const Int128 unscaled = read_unscaled(payload.substr(1));
    for (const Size size : {Size{4, 9}, Size{8, 18}, Size{16, 38}}) {
      const duckdb::hugeint_t power = duckdb::Hugeint::POWERS_OF_TEN[size.digits];
      const Int128 limit = (Int128{power.upper} << 64) | power.lower;
      if (size.bytes < payload.size() - 1 || scale > size.digits || unscaled >= limit || unscaled <= -limit)
        continue;
      start(VariantLogicalType::DECIMAL);
      put_varint(size.digits);
      put_varint(scale);
      data_.append(reinterpret_cast<const char*>(&unscaled), size.bytes);
      return;
    }
    throw UnsupportedError("a variant has a decimal of more than 38 digits, which SQL cannot hold");
  }

  void add_time(VariantLogicalType type, TypeKind kind, std::string_view payload) {
    const int64_t ticks =
        kind == TypeKind::kDate ? read_little_endian<int32_t>(payload) : read_little_endian<int64_t>(payload);
    // DuckDB takes the ends of the range for infinities.
    const int64_t end = kind == TypeKind::kDate ? INT32_MAX : INT64_MAX;
    if (kind == TypeKind::kTime ? ticks < 0 || ticks >= kMicrosPerDay : ticks == end || ticks <= -end)
      throw UnsupportedError(formatted("a variant has a date or time that SQL cannot hold: {}", ticks));
    put(type, payload);
  }

  void add_primitive(Primitive type, std::string_view payload) {
    using enum VariantLogicalType;
    switch (type) {
      case Primitive::kNull: return start(VARIANT_NULL);
      case Primitive::kTrue: return start(BOOL_TRUE);
      case Primitive::kFalse: return start(BOOL_FALSE);
      case Primitive::kInt8: return put(INT8, payload);
      case Primitive::kInt16: return put(INT16, payload);
      case Primitive::kInt32: return put(INT32, payload);
      case Primitive::kInt64: return put(INT64, payload);
      case Primitive::kFloat: return put(FLOAT, payload);
      case Primitive::kDouble: return put(DOUBLE, payload);
      case Primitive::kDecimal4:
      case Primitive::kDecimal8:
      case Primitive::kDecimal16: return add_decimal(payload);
      case Primitive::kDate: return add_time(DATE, TypeKind::kDate, payload);
      case Primitive::kTime: return add_time(TIME_MICROS, TypeKind::kTime, payload);
      case Primitive::kTimestamp: return add_time(TIMESTAMP_MICROS, TypeKind::kTimestamp, payload);
      case Primitive::kTimestampTz: return add_time(TIMESTAMP_MICROS_TZ, TypeKind::kTimestampTz, payload);
      case Primitive::kTimestampNs: return add_time(TIMESTAMP_NANOS, TypeKind::kTimestampNs, payload);
      case Primitive::kTimestampTzNs:
        add_time(TIMESTAMP_NANOS, TypeKind::kTimestampTzNs, payload);
        return values_.push_back({TIMESTAMP_MICROS_TZ, values_.back().offset});
      case Primitive::kUuid:
        return put(UUID,
                   little_endian(duckdb::BaseUUID::FromBlob(duckdb::const_data_ptr_cast(payload.data()))));
      case Primitive::kString:
      case Primitive::kBinary:
        start(type == Primitive::kString ? VARCHAR : BLOB);
        put_varint(payload.size());
        data_ += payload;
    }
  }

  variant::Dictionary dictionary_;
  std::vector<Entry> values_;
  std::vector<Child> children_;
  std::string data_;
};

}  // namespace

bool HiddenZones::has_zone(uint32_t value) const {
  if (source_.GetTypeId(row_, value) != VariantLogicalType::TIMESTAMP_NANOS) return false;
  if (!offsets_) {
    offsets_.emplace();
    for (idx_t other = 0; other < source_.GetValuesListEntry(row_).length; ++other) {
      if (source_.GetTypeId(row_, other) == VariantLogicalType::TIMESTAMP_MICROS_TZ)
        offsets_->insert(source_.GetByteOffset(row_, other));
    }
  }
  return offsets_->contains(source_.GetByteOffset(row_, value));
}

bool HiddenZones::has_zone_within(uint32_t value) const {
  if (!duckdb::VariantUtils::IsNestedType(source_, row_, value)) return has_zone(value);
  const auto [count, first] = duckdb::VariantUtils::DecodeNestedData(source_, row_, value);
  for (uint32_t child = first; child < first + count; ++child) {
    if (has_zone_within(source_.GetValuesIndex(row_, child))) return true;
  }
  return false;
}

void decode_variant(std::string_view metadata, std::string_view value, Vector& out, idx_t row) {
  RowDecoder(metadata, value).write(out, row);
}

}  // namespace bergy::sql
