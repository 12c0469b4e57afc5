#include "data/read/columns/convert.h"

#include <arrow/api.h>
#include <arrow/compute/cast.h>

#include <algorithm>
#include <optional>

#include "base/formatted.h"
#include "base/time/calendar.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"

namespace bergy::data {
namespace {

using Id = arrow::Type;
using ArrowType = std::shared_ptr<arrow::DataType>;

ArrayPtr cast(const ArrayPtr& array, const ArrowType& type) {
  return unwrap(arrow::compute::Cast(*array, type));
}

int64_t nanoseconds_per_unit(const arrow::DataType& type) {
  if (type.id() == Id::DATE32) return kMicrosPerDay * kNanosPerMicro;
  const auto unit = type.id() == Id::TIMESTAMP ? static_cast<const arrow::TimestampType&>(type).unit()
                                               : static_cast<const arrow::TimeType&>(type).unit();
  int64_t nanoseconds = 1;
  for (int finer = unit; finer < arrow::TimeUnit::NANO; ++finer) nanoseconds *= 1000;
  return nanoseconds;
}

/// The value of a date, time or timestamp in its own unit.
int64_t units_at(const arrow::Array& times, int64_t row) {
  return times.type()->byte_width() == sizeof(int32_t) ? times.data()->GetValues<int32_t>(1)[row]
                                                       : times.data()->GetValues<int64_t>(1)[row];
}

/// Unlike Arrow's cast, it rounds down before 1970 too, and needs no zone files.
ArrayPtr change_unit(const ArrayPtr& stored, const ArrowType& type) {
  const int64_t from = nanoseconds_per_unit(*stored->type());
  const int64_t to = nanoseconds_per_unit(*type);
  if (from == to) return relabel(stored, type);
  arrow::Int64Builder builder;
  check(builder.Reserve(stored->length()));
  for (int64_t row = 0; row < stored->length(); ++row) {
    if (stored->IsNull(row)) {
      builder.UnsafeAppendNull();
      continue;
    }
    int64_t value = units_at(*stored, row);
    if (from < to) {
      value = floor_div(value, to / from);
    } else if (__builtin_mul_overflow(value, from / to, &value)) {
      throw CorruptFileError(
          formatted("a stored {} is out of the range of {}", stored->type()->ToString(), type->ToString()));
    }
    builder.UnsafeAppend(value);
  }
  return relabel(unwrap(builder.Finish()), type);
}

ArrayPtr to_decimal(const ArrayPtr& stored, const Type& type, const ArrowType& target) {
  // No integer type of Iceberg's holds these, so a new table gives them a decimal.
  if (stored->type_id() == Id::UINT64) return cast(cast(stored, arrow::decimal128(20, 0)), target);
  if (!arrow::is_decimal(stored->type_id())) return nullptr;
  const auto& decimal = static_cast<const arrow::DecimalType&>(*stored->type());
  const bool is_widening = decimal.scale() == type.scale() && decimal.precision() <= type.precision();
  return is_widening && decimal.id() == Id::DECIMAL128 ? relabel(stored, target) : cast(stored, target);
}

ArrayPtr to_bytes(const ArrayPtr& stored, const ArrowType& target) {
  const bool is_variable = arrow::is_binary_like(stored->type_id());
  if (!is_variable && stored->type_id() != Id::FIXED_SIZE_BINARY) return nullptr;
  return is_variable && arrow::is_binary_like(target->id()) ? relabel(stored, target) : cast(stored, target);
}

}  // namespace

ArrayPtr convert_primitive(const ArrayPtr& stored, const Type& type) {
  const ArrowType target = to_arrow_type(type);
  const Id::type from = stored->type_id();
  if (stored->type()->Equals(*target)) return stored;
  if (from == Id::NA) return unwrap(arrow::MakeArrayOfNull(target, stored->length()));
  switch (target->id()) {
    case Id::INT32:
    case Id::INT64: return arrow::is_integer(from) ? cast(stored, target) : nullptr;
    case Id::FLOAT:
    case Id::DOUBLE: return from == Id::FLOAT || from == Id::HALF_FLOAT ? cast(stored, target) : nullptr;
    case Id::DECIMAL128: return to_decimal(stored, type, target);
    case Id::DATE32: return from == Id::INT32 ? relabel(stored, target) : nullptr;
    case Id::TIME64:
      if (from == Id::INT64) return relabel(stored, target);
      return from == Id::TIME32 || from == Id::TIME64 ? change_unit(stored, target) : nullptr;
    case Id::TIMESTAMP:
      if (from == Id::INT64) return relabel(stored, target);
      return from == Id::TIMESTAMP || from == Id::DATE32 ? change_unit(stored, target) : nullptr;
    case Id::STRING:
    case Id::BINARY:
    case Id::FIXED_SIZE_BINARY: return to_bytes(stored, target);
    default: return nullptr;
  }
}

bool always_converts(const arrow::DataType& stored, const Type& type) {
  const ArrowType target = to_arrow_type(type);
  const Id::type from = stored.id();
  if (from == Id::NA || stored.Equals(*target)) return true;
  switch (target->id()) {
    case Id::INT32:
    case Id::INT64: return arrow::is_integer(from) && stored.bit_width() < target->bit_width();
    case Id::DOUBLE: return from == Id::FLOAT;
    case Id::DECIMAL128: {
      const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&stored);
      return decimal != nullptr && decimal->scale() == type.scale() &&
             decimal->precision() <= type.precision();
    }
    case Id::TIMESTAMP:
      return from == Id::TIMESTAMP && nanoseconds_per_unit(stored) == nanoseconds_per_unit(*target);
    default: return false;
  }
}

bool cuts_nanoseconds(const arrow::Array& stored, const Type& type) {
  const ArrowType target = to_arrow_type(type);
  const bool has_unit = stored.type_id() == Id::TIMESTAMP || stored.type_id() == Id::TIME64;
  if (!has_unit || stored.type_id() != target->id()) return false;
  const int64_t ratio = nanoseconds_per_unit(*target) / nanoseconds_per_unit(*stored.type());
  for (int64_t row = 0; ratio > 1 && row < stored.length(); ++row) {
    if (stored.IsValid(row) && units_at(stored, row) % ratio != 0) return true;
  }
  return false;
}

std::optional<int64_t> earliest_day(const arrow::Array& stored) {
  std::optional<int64_t> least;
  for (int64_t row = 0; row < stored.length(); ++row) {
    if (stored.IsValid(row)) least = std::min(least.value_or(INT64_MAX), units_at(stored, row));
  }
  const int64_t units_per_day = nanoseconds_per_unit(*arrow::date32()) / nanoseconds_per_unit(*stored.type());
  return least ? std::optional(floor_div(*least, units_per_day)) : std::nullopt;
}

}  // namespace bergy::data
