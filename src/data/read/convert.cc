#include "data/read/convert.h"

#include <arrow/api.h>
#include <arrow/compute/cast.h>

#include <format>
#include <optional>

#include "bergy/error.h"
#include "data/arrow_status.h"
#include "data/arrow_values.h"
#include "format/calendar.h"

namespace bergy::data {
namespace {

using Id = arrow::Type;
using ArrowType = std::shared_ptr<arrow::DataType>;

ArrayPtr cast(const ArrayPtr& array, const ArrowType& type) {
  return unwrap(arrow::compute::Cast(*array, type));
}

int64_t nanoseconds_per_unit(const arrow::DataType& type) {
  if (type.id() == Id::DATE32) return format::kMicrosPerDay * format::kNanosPerMicro;
  const auto unit = type.id() == Id::TIMESTAMP ? static_cast<const arrow::TimestampType&>(type).unit()
                                               : static_cast<const arrow::TimeType&>(type).unit();
  int64_t nanoseconds = 1;
  for (int finer = unit; finer < arrow::TimeUnit::NANO; ++finer) nanoseconds *= 1000;
  return nanoseconds;
}

/// Unlike Arrow's cast, it rounds down before 1970 too, and needs no zone files.
ArrayPtr change_unit(const ArrayPtr& stored, const ArrowType& type) {
  const int64_t from = nanoseconds_per_unit(*stored->type());
  const int64_t to = nanoseconds_per_unit(*type);
  if (from == to) return relabel(stored, type);
  const bool is_narrow = stored->type()->byte_width() == sizeof(int32_t);
  arrow::Int64Builder builder;
  check(builder.Reserve(stored->length()));
  for (int64_t row = 0; row < stored->length(); ++row) {
    if (stored->IsNull(row)) {
      builder.UnsafeAppendNull();
      continue;
    }
    int64_t value =
        is_narrow ? stored->data()->GetValues<int32_t>(1)[row] : stored->data()->GetValues<int64_t>(1)[row];
    if (from < to) {
      value = format::floor_div(value, to / from);
    } else if (__builtin_mul_overflow(value, from / to, &value)) {
      throw CorruptFileError(
          std::format("a stored {} is out of the range of {}", stored->type()->ToString(), type->ToString()));
    }
    builder.UnsafeAppend(value);
  }
  return relabel(unwrap(builder.Finish()), type);
}

ArrayPtr to_decimal(const ArrayPtr& stored, const Type& type, const ArrowType& target) {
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

}  // namespace bergy::data
