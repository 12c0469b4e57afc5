#include "ingest/values/plain_value.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/shortcuts.h"
#include "base/time/calendar.h"
#include "ingest/read_options.h"
#include "ingest/values/numbers.h"

namespace bergy::ingest {
namespace {

using Form = PlainValue::Form;

/// A number that is not zero, without its sign, as `quotient` over 2 to the power of `shift`.
struct BinaryFraction {
  explicit BinaryFraction(PlainValue number) : divisor(kPowersOfTen[number.fraction_digits]) {
    const auto digits = static_cast<uint64_t>(std::abs(number.value));
    shift = 62 + std::countl_zero(digits) - std::countl_zero(divisor);
    dividend = static_cast<__uint128_t>(digits) << shift;
    const auto whole = static_cast<uint64_t>(dividend / divisor);
    // It has nine bits more than a double, or ten. With a remainder in the last, it rounds as the exact one.
    quotient = static_cast<double>(whole | (static_cast<__uint128_t>(whole) * divisor != dividend ? 1 : 0));
  }

  uint64_t divisor;
  int shift;
  __uint128_t dividend;
  double quotient;
};

/// Three numbers of two digits with `mark` between them, as in `26-03-04` and `14:05:09`.
struct ThreePairs {
  ThreePairs(const char* at, uint64_t mark) {
    const uint64_t digits = eight_bytes_at(at) ^ (0x3030'0030'3000'3030 | (mark << 16) | (mark << 40));
    // A byte gets its high bit unless it is at most 9, or 0 in the place of a mark.
    is_valid = (((digits + 0x7676'7f76'767f'7676) | digits) & 0x8080'8080'8080'8080) == 0;
    const uint64_t pairs = (digits * 10) + (digits >> 8);
    first = static_cast<uint8_t>(pairs);
    second = static_cast<uint8_t>(pairs >> 24);
    third = static_cast<uint8_t>(pairs >> 48);
  }

  bool is_valid;
  int first;
  int second;
  int third;
};

/// 100 unless they are digits.
int two_digits_at(const char* at) {
  return is_digit(at[0]) && is_digit(at[1]) ? ((at[0] - '0') * 10) + (at[1] - '0') : 100;
}

/// `zone` is empty, or such as `Z`, `+01` or `-03:30`.
PlainValue in_zone(int64_t micros, std::string_view zone) {
  if (zone.empty()) return {micros, Form::kLocalTimestamp};
  if (zone == "Z") return {micros, Form::kUtcTimestamp};
  const bool has_minutes = zone.size() == 6 && zone[3] == ':';
  if ((zone[0] != '+' && zone[0] != '-') || (zone.size() != 3 && !has_minutes)) return {};
  const int hours = two_digits_at(&zone[1]);
  const int minutes = has_minutes ? two_digits_at(&zone[4]) : 0;
  if (hours > 17 || minutes > 59) return {};
  const int64_t offset = ((hours * 60) + minutes) * (zone[0] == '-' ? -60 : 60) * kMicrosPerSecond;
  return {micros - offset, offset == 0 ? Form::kUtcTimestamp : Form::kOffsetTimestamp};
}

}  // namespace

bool reads_plain_values(const ReadOptions& options) {
  // A number is never taken for such a word.
  const auto is_plain = [](const std::string& word) {
    return word == "true" || word == "false" || scan_plain(word).form >= Form::kDate;
  };
  return is_enabled(Shortcut::kSinglePassLoad) && std::ranges::none_of(options.null, is_plain);
}

double to_double(PlainValue number) {
  // Where both are exact, so is the rounding of their quotient.
  if (std::abs(number.value) <= int64_t{1} << 53)
    return static_cast<double>(number.value) / static_cast<double>(kPowersOfTen[number.fraction_digits]);
  const BinaryFraction fraction(number);
  return std::ldexp(number.value < 0 ? -fraction.quotient : fraction.quotient, -fraction.shift);
}

bool surely_survives_as_double(PlainValue number) {
  if (size_t{number.whole_digits} + number.fraction_digits <= kDigitsInADouble) return true;
  if (number.value == 0) return false;
  // It does if the double is nearer than half a unit of the last digit.
  const BinaryFraction fraction(number);
  const __uint128_t kept =
      static_cast<__uint128_t>(static_cast<uint64_t>(fraction.quotient)) * fraction.divisor;
  const __uint128_t error = std::max(kept, fraction.dividend) - std::min(kept, fraction.dividend);
  return 2 * error < __uint128_t{1} << fraction.shift;
}

PlainValue scan_plain_moment(std::string_view text) {
  constexpr size_t kDateSize = 10;
  constexpr size_t kSizeWithSeconds = 19;
  constexpr int kDigitsOfMicros = 6;
  if (text.size() != kDateSize && text.size() < kSizeWithSeconds) return {};
  const int century = two_digits_at(text.data());
  const ThreePairs date(&text[2], '-');
  const std::chrono::year_month_day day =
      std::chrono::year((century * 100) + date.first) / date.second / date.third;
  if (century > 99 || !date.is_valid || !day.ok()) return {};
  const int64_t days = std::chrono::sys_days(day).time_since_epoch().count();
  if (text.size() == kDateSize) return {days, Form::kDate};

  const ThreePairs time(&text[kDateSize + 1], ':');
  if ((text[kDateSize] != ' ' && text[kDateSize] != 'T') || !time.is_valid || time.first > 23 ||
      time.second > 59 || time.third > 59)
    return {};
  int64_t micros =
      (days * kMicrosPerDay) + (((((time.first * 60) + time.second) * 60) + time.third) * kMicrosPerSecond);
  const char* at = text.data() + kSizeWithSeconds;
  const char* const end = text.data() + text.size();
  if (at != end && *at == '.') {
    const char* const first = ++at;
    const uint64_t fraction = take_digits(at, end, 0);
    if (at == first || at - first > kDigitsOfMicros) return {};
    micros += static_cast<int64_t>(fraction) * kPowersOfTen[kDigitsOfMicros - (at - first)];
  }
  return in_zone(micros, {at, end});
}

}  // namespace bergy::ingest
