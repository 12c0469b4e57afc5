// Reads numbers, dates and timestamps as programs write them, by their shape alone. Most values are such.
#pragma once

#include <array>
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

inline constexpr auto kPowersOfTen = [] {
  std::array<int64_t, 19> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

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
[[gnu::always_inline]] inline uint64_t take_digits(const char*& at, const char* end, uint64_t value) {
  constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
  while (end - at >= 8) {
    uint64_t digits = eight_bytes_at(at) ^ ('0' * kEachByte);
    // The first byte that is over 9 gets its high bit.
    const int count =
        std::countr_zero(((digits + ((0x7f - 9) * kEachByte)) | digits) & (0x80 * kEachByte)) / 8;
    if (count == 0) return value;
    digits <<= 8 * (8 - count);
    // Neighbours are joined into numbers of two, four and eight digits.
    digits = ((digits * 10) + (digits >> 8)) & 0x00ff'00ff'00ff'00ff;
    digits = ((digits * 100) + (digits >> 16)) & 0x0000'ffff'0000'ffff;
    digits = ((digits * 10'000) + (digits >> 32)) & 0xffff'ffff;
    value = (value * static_cast<uint64_t>(kPowersOfTen[count])) + digits;
    at += count;
    if (count < 8) return value;
  }
  for (; at != end && is_digit(*at); ++at) value = (value * 10) + static_cast<uint64_t>(*at - '0');
  return value;
}

/// Passes the number at `at`, which is not `end`. `007`, `+7`, `.5` and `-0` are left to the general rules.
[[gnu::always_inline]] inline PlainValue take_plain_number(const char*& at, const char* end) {
  constexpr ptrdiff_t kMostDigits = 19;
  const bool is_negative = *at == '-';
  const char* const first = at += is_negative ? 1 : 0;
  uint64_t digits = take_digits(at, end, 0);
  const ptrdiff_t whole = at - first;
  if (whole == 0 || (*first == '0' && whole > 1)) return {};
  ptrdiff_t fraction = 0;
  if (at != end && *at == '.') {
    digits = take_digits(++at, end, digits);
    fraction = at - first - whole - 1;
    if (fraction == 0) return {};
  }
  if (whole + fraction > kMostDigits || digits > INT64_MAX || (is_negative && digits == 0)) return {};
  const auto value = static_cast<int64_t>(digits);
  return {is_negative ? -value : value, PlainValue::Form::kNumber, static_cast<uint8_t>(whole),
          static_cast<uint8_t>(fraction)};
}

[[gnu::always_inline]] inline PlainValue scan_plain(std::string_view text) {
  if (text.empty() || (!is_digit(text[0]) && text[0] != '-')) return {};
  if (text.size() > 4 && text[4] == '-') return scan_plain_moment(text);
  const char* at = text.data();
  const char* const end = at + text.size();
  const PlainValue number = take_plain_number(at, end);
  return at == end ? number : PlainValue();
}

}  // namespace bergy::ingest
