// Reads numbers, plain or with grouping and currency signs, and tells if a double would keep them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bergy/types.h"

namespace bergy::ingest {

inline constexpr size_t kMostDecimalDigits = 38;
/// So many digits always come back as they were.
inline constexpr size_t kDigitsInADouble = 15;

inline bool is_numeric_type(const Type& type) {
  using enum TypeKind;
  const TypeKind kind = type.kind();
  return kind == kInt || kind == kLong || kind == kFloat || kind == kDouble || kind == kDecimal;
}

/// The parts of a number such as `-12.50` or `1e-7`.
struct Number {
  bool is_negative = false;
  /// Written as `007` or `+49`, which identifiers and telephone numbers are, and quantities are not.
  bool is_padded = false;
  std::string_view whole;
  std::string_view fraction;
  /// From the `e` on.
  std::string_view exponent;
};

std::optional<Number> scan_number(std::string_view text);
/// NaN or an infinity.
bool is_non_finite(std::string_view text);
/// Whether the nearest double prints as the same digits.
bool survives_as_double(std::string_view text, const Number& number);
/// Such as `1.234`, which is a thousand and more where the decimal mark is a comma.
bool may_be_grouped(const Number& number);

/// A number as people write it: `1.234,5`, `$1,234.50`, `(12)`, `12-`, `15%`.
struct LocalNumber {
  /// As `scan_number` takes it.
  std::string plain;
  /// Points at a constant. With `%`, the number has been divided by 100.
  std::string_view currency;
};

/// Nothing unless the digits are grouped in threes, or as in India.
std::optional<LocalNumber> scan_local_number(std::string_view text, char decimal_mark);
/// With either mark.
bool is_local_number(std::string_view text);

}  // namespace bergy::ingest
