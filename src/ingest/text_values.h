#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ingest/read_options.h"

namespace bergy::ingest {

inline constexpr size_t kMostDecimalDigits = 38;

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
/// `1.234,5` as `1234.5`, given the mark `,`. Nothing unless the groups are of three digits.
std::optional<std::string> to_plain_number(std::string_view text, char decimal_mark);
/// Such as `1.234`, which is a thousand and more where the decimal mark is a comma.
bool may_be_grouped(const Number& number);

/// `true` or `false` in any letter case.
std::optional<bool> scan_boolean(std::string_view text);

/// A date, perhaps with a time of day and a zone.
struct Moment {
  int64_t days = 0;
  std::optional<int64_t> nanos_of_day;
  std::optional<int64_t> offset_seconds;
};

/// Takes dates that start with the year, and others if `order` says how to read them.
std::optional<Moment> scan_moment(std::string_view text, DateOrder order);
/// Nanoseconds since midnight.
std::optional<int64_t> scan_time(std::string_view text);

/// Advice for a date that `order` is not enough to read, such as `01/02/2024`; nothing for other text.
std::optional<std::string> date_advice(std::string_view text, DateOrder order);

}  // namespace bergy::ingest
