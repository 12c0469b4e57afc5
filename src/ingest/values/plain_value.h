// Reads numbers, dates and timestamps as programs write them, by their shape alone. Most values are such.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/cursor.h"

namespace bergy::ingest {

struct ReadOptions;

/// What a text means if it is `-12.50`, `2026-03-04` or `2026-03-04T14:05:09.123+01:00`, with no space around
/// it. It only saves time: the general rules read any text, and read these in the same way.
struct PlainValue {
  enum class Form : uint8_t { kNone, kNumber, kDate, kLocalTimestamp, kUtcTimestamp, kOffsetTimestamp };

  /// A number's digits without the point; a date's days; a timestamp's microseconds, in UTC if it has a zone.
  int64_t value = 0;
  Form form = Form::kNone;
  uint8_t whole_digits = 0;
  uint8_t fraction_digits = 0;
};

/// False if the shortcut is off, or if the user has said that some plain value means NULL.
bool reads_plain_values(const ReadOptions& options);

/// Up to 18.
int64_t small_power_of_ten(int exponent);
/// The nearest one to a number.
double to_double(PlainValue number);
/// Whether that prints as the same digits. False leaves it open.
bool surely_survives_as_double(PlainValue number);

PlainValue scan_plain_moment(std::string_view text);

/// Eight characters, the first in the lowest byte.
inline uint64_t eight_bytes_at(const char* at) {
  uint64_t bytes = 0;
  std::memcpy(&bytes, at, sizeof(bytes));
  return std::endian::native == std::endian::little ? bytes : __builtin_bswap64(bytes);
}

/// Passes the digits at `at`, and gives `value` with them after its own. It wraps beyond 19 in all.
inline uint64_t take_digits(const char*& at, const char* end, uint64_t value) {
  constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
  while (end - at >= 8) {
    uint64_t digits = eight_bytes_at(at) ^ ('0' * kEachByte);
    if ((((digits + ((0x7f - 9) * kEachByte)) | digits) & (0x80 * kEachByte)) != 0) break;
    // Neighbours are joined into numbers of two, four and eight digits.
    digits = ((digits * 10) + (digits >> 8)) & 0x00ff'00ff'00ff'00ff;
    digits = ((digits * 100) + (digits >> 16)) & 0x0000'ffff'0000'ffff;
    value = (value * 100'000'000) + (((digits * 10'000) + (digits >> 32)) & 0xffff'ffff);
    at += 8;
  }
  for (; at != end && is_digit(*at); ++at) value = (value * 10) + static_cast<uint64_t>(*at - '0');
  return value;
}

/// The text is not empty. `007`, `+7`, `.5`, `-0` and `1e3` are left to the general rules.
inline PlainValue scan_plain_number(std::string_view text) {
  constexpr ptrdiff_t kMostDigits = 19;
  const bool is_negative = text[0] == '-';
  const char* const first = text.data() + (is_negative ? 1 : 0);
  const char* const end = text.data() + text.size();
  const char* at = first;
  uint64_t digits = take_digits(at, end, 0);
  const ptrdiff_t whole = at - first;
  ptrdiff_t fraction = 0;
  if (at != end) {
    if (*at++ != '.') return {};
    fraction = end - at;
    digits = take_digits(at, end, digits);
    if (at != end || fraction == 0) return {};
  }
  if (whole == 0 || (*first == '0' && whole > 1) || whole + fraction > kMostDigits || digits > INT64_MAX ||
      (is_negative && digits == 0))
    return {};
  const auto value = static_cast<int64_t>(digits);
  return {is_negative ? -value : value, PlainValue::Form::kNumber, static_cast<uint8_t>(whole),
          static_cast<uint8_t>(fraction)};
}

inline PlainValue scan_plain(std::string_view text) {
  if (text.empty() || (!is_digit(text[0]) && text[0] != '-')) return {};
  return text.size() > 4 && text[4] == '-' ? scan_plain_moment(text) : scan_plain_number(text);
}

}  // namespace bergy::ingest
