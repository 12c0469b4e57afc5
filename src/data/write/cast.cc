// Converts a primitive column to a field's type, and refuses a value that would not survive.
#include "bergy/arrow/conform.h"
#include "data/write/columns.h"

#include <arrow/compute/api.h>
#include <arrow/util/utf8.h>
#include <parquet/geospatial/statistics.h>

#include <cmath>

#include "base/float_digits.h"
#include "base/formatted.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/types.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"

namespace bergy::data {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;
using Id = arrow::Type;

constexpr size_t kLongestQuotedValue = 60;
constexpr int kMostDigits = 38;

bool is_text(Id::type id) { return arrow::is_string(id) || id == Id::STRING_VIEW; }

bool is_bytes(Id::type id) {
  return arrow::is_binary(id) || id == Id::BINARY_VIEW || id == Id::FIXED_SIZE_BINARY;
}

bool is_number(Id::type id) { return arrow::is_numeric(id) || arrow::is_decimal(id) || id == Id::HALF_FLOAT; }

bool is_calendar(Id::type id) { return id == Id::DATE32 || id == Id::DATE64 || id == Id::TIMESTAMP; }

/// Whether some values of the one type are values of the other. Arrow would also read a number as a date.
bool is_convertible(Id::type from, Id::type to) {
  if (is_text(from)) return true;
  if (to == Id::STRING) return is_number(from) || (is_bytes(from) && from != Id::FIXED_SIZE_BINARY);
  if (to == Id::TIME64) return from == Id::TIME32 || from == Id::TIME64;
  if (is_number(to)) return is_number(from);
  if (is_calendar(to)) return is_calendar(from);
  return is_bytes(to) ? is_bytes(from) : from == to;
}

// The conversions below return null if any value does not fit.

ArrayPtr try_cast(const ArrayPtr& values, const TypePtr& type) {
  if (!values || values->type()->Equals(*type)) return values;
  auto result = arrow::compute::Cast(*values, type, arrow::compute::CastOptions::Safe());
  return result.status().IsInvalid() ? nullptr : unwrap(std::move(result));
}

/// For the casts in which Arrow cuts or wraps a value without a word.
ArrayPtr reversible_cast(const ArrayPtr& values, const TypePtr& type) {
  if (!values || values->type()->Equals(*type)) return values;
  const ArrayPtr result = try_cast(values, type);
  const ArrayPtr back = try_cast(result, values->type());
  return back && back->Equals(*values) ? result : nullptr;
}

template <typename TextAt>
ArrayPtr parse_each(const arrow::Array& values, const Type& type, const TextAt& text_at) {
  std::vector<Value> parsed(values.length());
  try {
    for (int64_t row = 0; row < values.length(); ++row) {
      if (values.IsValid(row)) parsed[row] = parse_value(text_at(row), type);
    }
  } catch (const InvalidInputError&) {
    return nullptr;
  }
  return array_of(parsed, type);
}

ArrayPtr parse_texts(const ArrayPtr& values, const Type& type) {
  const auto texts = std::static_pointer_cast<arrow::StringArray>(try_cast(values, arrow::utf8()));
  return texts ? parse_each(*texts, type, [&](int64_t row) { return texts->GetView(row); }) : nullptr;
}

/// Prints each number and reads it as the other type. By its shortest digits the double 0.1 is the decimal
/// 0.10, and a decimal becomes the nearest double, which Arrow's arithmetic can miss.
ArrayPtr convert_by_digits(const ArrayPtr& values, const Type& type) {
  const Id::type from = values->type_id();
  Type given = from == Id::FLOAT ? types::float32() : types::float64();
  if (arrow::is_decimal(from)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*values->type());
    const bool is_storable = from == Id::DECIMAL128 && decimal.scale() >= 0 && decimal.scale() <= kMostDigits;
    if (!is_storable) return parse_texts(values, type);
    given = types::decimal(kMostDigits, decimal.scale());
  }
  return parse_each(*values, type, [&](int64_t row) {
    const Value number = value_at(*values, row, given);
    if (!number.is_double()) return to_text(number, given);
    return from == Id::FLOAT ? shortest_digits(static_cast<float>(number.as_double()))
                             : shortest_digits(number.as_double());
  });
}

TypePtr without_zone(const TypePtr& type) {
  if (type->id() != Id::TIMESTAMP) return type;
  return arrow::timestamp(static_cast<const arrow::TimestampType&>(*type).unit());
}

/// Zones are dropped first, so that every timestamp counts as UTC.
ArrayPtr convert_calendar(const ArrayPtr& values, const TypePtr& target) {
  const ArrayPtr result =
      reversible_cast(relabel(values, without_zone(values->type())), without_zone(target));
  return result ? relabel(result, target) : nullptr;
}

ArrayPtr round_to_floats(const ArrayPtr& values) {
  ArrayPtr result = try_cast(values, arrow::float32());
  const auto& doubles = static_cast<const arrow::DoubleArray&>(*values);
  const auto& floats = static_cast<const arrow::FloatArray&>(*result);
  for (int64_t row = 0; row < values->length(); ++row) {
    if (std::isinf(floats.Value(row)) && !std::isinf(doubles.Value(row)) && doubles.IsValid(row)) return {};
  }
  return result;
}

/// Arrow refuses all integers beyond 2^53, although a double holds some of them.
ArrayPtr integers_to_floating(const ArrayPtr& values, const TypePtr& target) {
  if (ArrayPtr result = try_cast(values, target)) return result;
  const ArrayPtr nearest =
      unwrap(arrow::compute::Cast(*values, target, arrow::compute::CastOptions::Unsafe()));
  const ArrayPtr back = try_cast(nearest, values->type());
  return back && back->Equals(*values) ? nearest : nullptr;
}

ArrayPtr convert_decimals(const ArrayPtr& values, const Type& type, const TypePtr& target) {
  const auto& given = static_cast<const arrow::DecimalType&>(*values->type());
  if (given.id() != Id::DECIMAL128 && given.precision() <= kMostDigits) {
    const ArrayPtr usual = try_cast(values, arrow::decimal128(given.precision(), given.scale()));
    return usual ? convert_decimals(usual, type, target) : nullptr;
  }
  // Arrow rescales by looking powers of ten up in a table, which ends at 10^38.
  const bool is_usual = given.id() == Id::DECIMAL128 && given.scale() >= 0 && given.scale() <= kMostDigits;
  if (is_usual && target->id() == Id::DECIMAL128) return reversible_cast(values, target);
  if (is_usual && arrow::is_integer(target->id())) return try_cast(values, target);
  return convert_by_digits(values, type);
}

ArrayPtr convert(const ArrayPtr& values, const Type& type, const TypePtr& target) {
  const Id::type from = values->type_id();
  const Id::type to = target->id();
  if (values->type()->Equals(*target)) return values;
  if (from == Id::HALF_FLOAT) return convert(try_cast(values, arrow::float32()), type, target);
  if (is_text(from) && to != Id::STRING && !is_bytes(to)) return parse_texts(values, type);
  if (is_text(from) && type.kind() == TypeKind::kUuid) return parse_texts(values, type);
  if (is_calendar(to)) return convert_calendar(values, target);
  if (from == Id::DOUBLE && to == Id::FLOAT) return round_to_floats(values);
  if (arrow::is_decimal(from)) return convert_decimals(values, type, target);
  if (to == Id::DECIMAL128 && arrow::is_floating(from)) return convert_by_digits(values, type);
  if (to == Id::DECIMAL128)
    return reversible_cast(try_cast(values, arrow::decimal128(kMostDigits, 0)), target);
  if (arrow::is_integer(from) && arrow::is_floating(to)) return integers_to_floating(values, target);
  return try_cast(values, target);
}

bool is_utf8(const arrow::StringArray& strings) {
  if (strings.length() == 0 || strings.total_values_length() == 0) return true;
  // Valid as a whole, and no value starts inside a character.
  const uint8_t* bytes = strings.raw_data();
  const int32_t end = strings.value_offset(strings.length());
  arrow::util::InitializeUTF8();
  bool valid = arrow::util::ValidateUTF8(bytes + strings.value_offset(0), strings.total_values_length());
  for (int64_t row = 0; row < strings.length(); ++row) {
    const int32_t start = strings.value_offset(row);
    valid &= start == end || (bytes[start] & 0xc0) != 0x80;
  }
  return valid || strings.ValidateUTF8().ok();  // The bytes under a NULL may be anything.
}

bool all_within(const arrow::Array& values, Int128 lowest, Int128 highest) {
  bool within = true;
  const Validity valid(values);
  visit_values(values, [&]<typename Get>(Get get) {
    if constexpr (std::is_same_v<ValueOf<Get>, Int128> || std::is_same_v<ValueOf<Get>, int64_t>) {
      for (int64_t row = 0, rows = values.length(); row < rows; ++row) {
        if ((get(row) < lowest || get(row) > highest) && valid(row)) within = false;
      }
    }
  });
  return within;
}

/// Arrow's types promise these things, but nothing checks the arrays that others make.
bool holds_only_valid_values(const arrow::Array& values, const Type& type) {
  switch (type.kind()) {
    case TypeKind::kString: return is_utf8(static_cast<const arrow::StringArray&>(values));
    case TypeKind::kTime: return all_within(values, 0, kMicrosPerDay - 1);
    case TypeKind::kDecimal: {
      const Int128 highest = power_of_ten(type.precision()) - 1;
      return all_within(values, -highest, highest);
    }
    case TypeKind::kGeometry:
    case TypeKind::kGeography: {
      parquet::geospatial::GeoStatistics shapes;
      shapes.Update(values);
      return shapes.is_valid();
    }
    default: return true;
  }
}

ArrayPtr try_convert(const ArrayPtr& values, const Type& type, const TypePtr& target) {
  ArrayPtr result = convert(values, type, target);
  return result && holds_only_valid_values(*result, type) ? result : nullptr;
}

std::string describe_first(const arrow::Array& values) {
  const auto scalar = unwrap(values.GetScalar(0));
  if (!is_text(values.type_id()) && !is_bytes(values.type_id())) return scalar->ToString();
  const std::string_view bytes = static_cast<const arrow::BaseBinaryScalar&>(*scalar).view();
  const bool readable = is_text(values.type_id()) && is_valid_utf8(bytes);
  const std::string_view shown =
      readable ? utf8_prefix(bytes, kLongestQuotedValue) : bytes.substr(0, kLongestQuotedValue / 2);
  const std::string_view more = shown.size() < bytes.size() ? "..." : "";
  return readable ? formatted("'{}{}'", shown, more) : formatted("x'{}{}'", to_hex(shown), more);
}

[[noreturn]] void refuse_value(ArrayPtr values, const Type& type, const TypePtr& target,
                               const std::string& name) {
  while (values->length() > 1) {
    const ArrayPtr half = values->Slice(0, values->length() / 2);
    values = try_convert(half, type, target) ? values->Slice(half->length()) : half;
  }
  std::string_view reason;
  if (type.kind() == TypeKind::kString) reason = ": it is not valid UTF-8";
  if (type.kind() == TypeKind::kGeometry || type.kind() == TypeKind::kGeography) reason = ": it is not WKB";
  throw InvalidInputError(formatted("the value {} does not fit column '{}' of type {}{}",
                                    describe_first(*values), name, type.to_string(), reason));
}

}  // namespace

ArrayPtr cast_exactly(const ArrayPtr& values, const Type& type, const std::string& name) {
  const TypePtr target = to_arrow_type(type);
  if (type.kind() == TypeKind::kUnknown || !is_convertible(values->type_id(), target->id())) {
    refuse_type(*values->type(), type, name);
  }
  ArrayPtr result = try_convert(values, type, target);
  if (!result) refuse_value(values, type, target, name);
  return result;
}

void refuse_type(const arrow::DataType& given, const Type& type, const std::string& name) {
  throw InvalidInputError(formatted("column '{}' is of type {}, and cannot take values of type {}", name,
                                    type.to_string(), given.ToString()));
}

}  // namespace bergy::data
