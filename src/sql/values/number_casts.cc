#include "sql/values/number_casts.h"

#include <duckdb/common/operator/cast_operators.hpp>
#include <duckdb/function/cast/cast_function_set.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "base/float_digits.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"

namespace bergy::sql {
namespace {

using duckdb::DecimalType;
using duckdb::hugeint_t;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::PhysicalType;
using duckdb::Vector;

template <typename Float, typename Stored>
bool cast_float_to_decimal(Vector& source, Vector& result, idx_t count, duckdb::CastParameters& parameters) {
  const LogicalType& type = result.GetType();
  const int precision = DecimalType::GetWidth(type);
  const int scale = DecimalType::GetScale(type);
  bool all_cast = true;
  const auto cast = [&](Float number, duckdb::ValidityMask& validity, idx_t row) -> Stored {
    const std::optional<Int128> unscaled = unscaled_of(number, precision, scale);
    if (!unscaled) {
      duckdb::HandleCastError::AssignError(
          formatted("Could not cast value {} to {}", duckdb::Value::CreateValue(number).ToString(),
                    type.ToString()),
          parameters);
      validity.SetInvalid(row);
      all_cast = false;
      return 0;
    }
    if constexpr (std::is_same_v<Stored, hugeint_t>) {
      return {static_cast<int64_t>(*unscaled >> 64), static_cast<uint64_t>(*unscaled)};
    } else {
      return static_cast<Stored>(*unscaled);
    }
  };
  duckdb::UnaryExecutor::ExecuteWithNulls<Float, Stored>(source, result, count, cast);
  return all_cast;
}

template <typename Float, typename Stored>
bool cast_decimal_to_float(Vector& source, Vector& result, idx_t count,
                           duckdb::CastParameters& /*parameters*/) {
  const int scale = DecimalType::GetScale(source.GetType());
  duckdb::UnaryExecutor::Execute<Stored, Float>(source, result, count, [&](Stored stored) {
    if constexpr (std::is_same_v<Stored, hugeint_t>) {
      return nearest_to<Float>((Int128{stored.upper} << 64) | stored.lower, scale);
    } else {
      return nearest_to<Float>(stored, scale);
    }
  });
  return true;
}

template <typename Float>
duckdb::BoundCastInfo bind_number_cast(duckdb::BindCastInput& /*input*/, const LogicalType& source,
                                       const LogicalType& target) {
  if (!is_cast_by_digits(source, target)) return nullptr;
  const bool to_decimal = target.id() == LogicalTypeId::DECIMAL;
  const auto stored_as = [&]<typename Stored>(Stored /*any*/) -> duckdb::cast_function_t {
    if (to_decimal) return cast_float_to_decimal<Float, Stored>;
    return cast_decimal_to_float<Float, Stored>;
  };
  switch ((to_decimal ? target : source).InternalType()) {
    case PhysicalType::INT16: return stored_as(int16_t{0});
    case PhysicalType::INT32: return stored_as(int32_t{0});
    case PhysicalType::INT64: return stored_as(int64_t{0});
    default: return stored_as(hugeint_t(0));
  }
}

}  // namespace

template <typename Float>
std::optional<Int128> unscaled_of(Float number, int precision, int scale) {
  if (!std::isfinite(number)) return std::nullopt;
  const std::string printed = shortest_digits(number);
  const std::string_view text = printed;
  const size_t mark = text.find('e');
  const Decimal digits = parse_decimal(text.substr(0, mark)).value();
  const int64_t exponent = parse_integer(text.substr(mark + 1)).value();
  const int shift = scale - digits.scale + static_cast<int>(exponent);
  Int128 size = digits.unscaled < 0 ? -digits.unscaled : digits.unscaled;
  if (size == 0 || shift < -kDigitsOfWidestDecimal) return 0;
  if (shift < 0) size = (size + (power_of_ten(-shift) / 2)) / power_of_ten(-shift);
  const int zeros = std::max(shift, 0);
  if (zeros > precision || size >= power_of_ten(precision - zeros)) return std::nullopt;
  return (number < 0 ? -size : size) * power_of_ten(zeros);
}

template std::optional<Int128> unscaled_of(float, int, int);
template std::optional<Int128> unscaled_of(double, int, int);

template <typename Float>
Float nearest_to(Int128 unscaled, int scale) {
  // Both numbers are then exact, and so their quotient is the nearest.
  constexpr Int128 kExact = Int128{1} << std::numeric_limits<Float>::digits;
  constexpr int kLargestExactPower = std::is_same_v<Float, float> ? 10 : 22;
  const Int128 size = unscaled < 0 ? -unscaled : unscaled;
  if (size <= kExact && scale <= kLargestExactPower)
    return static_cast<Float>(static_cast<int64_t>(unscaled)) / static_cast<Float>(power_of_ten(scale));

  // Printed in two halves, which is many times quicker than `to_text`.
  constexpr int kHalf = kDigitsOfWidestDecimal / 2;
  const Int128 high = size / power_of_ten(kHalf);
  auto low = static_cast<uint64_t>(size - (high * power_of_ten(kHalf)));
  std::array<char, 48> text{};
  char* end = std::to_chars(text.begin(), text.end(), static_cast<uint64_t>(high)).ptr + kHalf;
  for (int place = 1; place <= kHalf; ++place, low /= 10)
    *(end - place) = static_cast<char>('0' + (low % 10));
  *end = 'e';
  end = std::to_chars(end + 1, text.end(), -scale).ptr;
  Float nearest = 0;
  std::from_chars(text.data(), end, nearest);
  return unscaled < 0 ? -nearest : nearest;
}

template float nearest_to(Int128, int);
template double nearest_to(Int128, int);

bool is_cast_by_digits(const LogicalType& source, const LogicalType& target) {
  if (source.IsFloating()) return target.id() == LogicalTypeId::DECIMAL;
  if (source.id() != LogicalTypeId::DECIMAL || !target.IsFloating()) return false;
  // With no more digits than the float holds, DuckDB's one division gives the nearest.
  return DecimalType::GetWidth(source) > (target.id() == LogicalTypeId::FLOAT
                                              ? std::numeric_limits<float>::digits10
                                              : std::numeric_limits<double>::digits10);
}

void add_number_casts(duckdb::DBConfig& config) {
  duckdb::CastFunctionSet& casts = config.GetCastFunctions();
  const LogicalType any_decimal(LogicalTypeId::DECIMAL);
  const auto add = [&](const LogicalType& floating, duckdb::bind_cast_function_t bind) {
    casts.RegisterCastFunction(floating, any_decimal, bind);
    casts.RegisterCastFunction(any_decimal, floating, bind,
                               casts.ImplicitCastCost(nullptr, LogicalType::DECIMAL(1, 0), floating));
  };
  add(LogicalType::FLOAT, bind_number_cast<float>);
  add(LogicalType::DOUBLE, bind_number_cast<double>);
}

}  // namespace bergy::sql
