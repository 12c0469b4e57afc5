#include "sql/values/decimal_division.h"

#include <duckdb/main/extension/extension_loader.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bergy/spec/values.h"

namespace bergy::sql {
namespace {

using duckdb::DecimalType;
using duckdb::hugeint_t;
using duckdb::LogicalType;
using Magnitude = __uint128_t;

constexpr int kDigitsOfQuotient = 38;
constexpr int kFewestPlaces = 6;
constexpr int kUsualPlaces = 18;

enum class Quotient : uint8_t { kRounded, kFloored };

Magnitude magnitude_of(hugeint_t number) {
  const Int128 value = (Int128{number.upper} << 64) | number.lower;
  return value < 0 ? -value : value;
}

/// `dividend / divisor`, with the point moved to the right by `places`, which may be negative.
hugeint_t divide_unscaled(hugeint_t dividend, hugeint_t divisor, int places, Quotient kind) {
  static const auto limit = static_cast<Magnitude>(power_of_ten(kDigitsOfQuotient));
  const Magnitude by = magnitude_of(divisor);
  if (by == 0) throw duckdb::InvalidInputException("a decimal is divided by zero");
  Magnitude quotient = magnitude_of(dividend) / by;
  Magnitude rest = magnitude_of(dividend) % by;
  for (; places > 0 && quotient < limit / 10; --places) {
    // Ten times the rest may overflow, so it is added up.
    const Magnitude addend = std::exchange(rest, 0);
    quotient *= 10;
    for (int i = 0; i < 10; ++i) {
      rest += addend;
      if (rest < by) continue;
      rest -= by;
      ++quotient;
    }
  }
  bool is_exact = rest == 0;
  for (; places < 0; ++places, quotient /= 10) is_exact = is_exact && quotient % 10 == 0;
  const bool is_negative = (dividend.upper < 0) != (divisor.upper < 0);
  if (kind == Quotient::kRounded ? rest >= by - rest : is_negative && !is_exact) ++quotient;
  if (places > 0 || quotient >= limit)
    throw duckdb::OutOfRangeException("the quotient of two decimals has over 38 digits");
  const Int128 result = is_negative ? -static_cast<Int128>(quotient) : static_cast<Int128>(quotient);
  return {static_cast<int64_t>(result >> 64), static_cast<uint64_t>(result)};
}

template <Quotient kKind>
void run_division(duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
  duckdb::Vector& left = arguments.data[0];
  duckdb::Vector& right = arguments.data[1];
  if (result.GetType().IsFloating()) {
    duckdb::BinaryExecutor::Execute<double, double, double>(
        left, right, result, arguments.size(),
        [](double a, double b) { return kKind == Quotient::kFloored ? std::floor(a / b) : a / b; });
    return;
  }
  const int places = DecimalType::GetScale(result.GetType()) - DecimalType::GetScale(left.GetType()) +
                     DecimalType::GetScale(right.GetType());
  duckdb::BinaryExecutor::Execute<hugeint_t, hugeint_t, hugeint_t>(
      left, right, result, arguments.size(),
      [&](hugeint_t a, hugeint_t b) { return divide_unscaled(a, b, places, kKind); });
}

template <Quotient kKind>
duckdb::unique_ptr<duckdb::FunctionData> bind_division(
    duckdb::ClientContext& /*context*/, duckdb::ScalarFunction& function,
    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& arguments) {
  std::array<uint8_t, 2> widths{};
  std::array<uint8_t, 2> scales{};
  for (size_t i = 0; i < widths.size(); ++i) {
    const LogicalType& type = arguments[i]->return_type;
    if (type.IsFloating()) {
      function.arguments[0] = function.arguments[1] = function.return_type = LogicalType::DOUBLE;
      return nullptr;
    }
    if (!type.GetDecimalProperties(widths[i], scales[i]))
      throw duckdb::BinderException("%s takes numbers, and not %s", function.name, type.ToString());
    function.arguments[i] = LogicalType::DECIMAL(kDigitsOfQuotient, scales[i]);
  }
  const int room = kDigitsOfQuotient - (widths[0] - scales[0] + scales[1]);
  const int scale = std::max<int>(scales[0], std::clamp(room, kFewestPlaces, kUsualPlaces));
  function.return_type = LogicalType::DECIMAL(kDigitsOfQuotient, kKind == Quotient::kFloored ? 0 : scale);
  return nullptr;
}

template <Quotient kKind>
void register_division(duckdb::DatabaseInstance& database, const char* name) {
  duckdb::ScalarFunction function(name, {LogicalType::ANY, LogicalType::ANY}, LogicalType::ANY,
                                  run_division<kKind>, bind_division<kKind>);
  function.SetFallible();
  duckdb::ExtensionLoader(database, "bergy").RegisterFunction(function);
}

}  // namespace

void register_decimal_division(duckdb::DatabaseInstance& database) {
  register_division<Quotient::kRounded>(database, "decimal_divide");
  register_division<Quotient::kFloored>(database, "decimal_floor_divide");
}

}  // namespace bergy::sql
