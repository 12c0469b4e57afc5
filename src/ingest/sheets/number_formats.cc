#include "ingest/sheets/number_formats.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/formatted.h"
#include "base/text.h"
#include "base/text_patterns.h"
#include "base/time/calendar.h"
#include "bergy/spec/value_text.h"
#include "ingest/values/moments.h"
#include "ingest/values/numbers.h"

namespace bergy::ingest {
namespace {

using FormatKind = NumberFormat::Kind;

/// The first section of the code in small letters, without its literal text, colours and locale.
std::string format_symbols(std::string_view code) {
  std::string symbols;
  for (size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    const char c = code[at];
    if (c == '\\' || c == '_' || c == '*') {
      ++at;
    } else if (c == '"' || c == '[') {
      const size_t end = std::min(code.find(c == '"' ? '"' : ']', at + 1), code.size());
      const std::string_view inside = code.substr(at + 1, end - at - 1);
      if (c == '[' && inside.find_first_not_of("hmsHMS") == std::string_view::npos) symbols += '[';
      at = end;
    } else {
      symbols += c;
    }
  }
  return to_lower(symbols);
}

/// Spreadsheets show 15 digits, which hides the noise of binary arithmetic: 0.1 + 0.2 is 0.3.
/// A number that needs them all keeps the rest too.
std::string number_text(double value) {
  constexpr size_t kMostDigitsWithoutNoise = 13;
  const std::string shown = formatted("{:.14e}", value);
  if (significant_digits(shown).size() <= kMostDigitsWithoutNoise) {
    std::from_chars(shown.data(), shown.data() + shown.size(), value);
  }
  if (value == 0) return "0";
  const bool is_ordinary = std::abs(value) >= 1e-9 && std::abs(value) < 1e15;
  std::array<char, 64> buffer{};
  const auto style = is_ordinary ? std::chars_format::fixed : std::chars_format::scientific;
  std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, style).ptr);
  std::ranges::replace(text, 'e', 'E');
  return text;
}

std::string clock_text(int64_t millis) {
  const int64_t seconds = millis / 1000;
  const std::string fraction = millis % 1000 == 0 ? "" : formatted(".{:03}", millis % 1000);
  return formatted("{:02}:{:02}:{:02}{}", seconds / 3600, seconds / 60 % 60, seconds % 60, fraction);
}

SheetValue moment_value(double serial, FormatKind kind, bool counts_from_1904) {
  constexpr double kMillisPerDay = 86'400'000;
  const std::optional<Moment> moment = serial_moment(serial, counts_from_1904);
  const bool is_span = kind == FormatKind::kDuration || (kind == FormatKind::kTime && serial < 0);
  if (is_span && std::abs(serial) < 1e7) {
    return {(serial < 0 ? "-" : "") + clock_text(std::llround(std::abs(serial) * kMillisPerDay)), true};
  }
  if (!moment) return {.text = "#DATE!", .is_error = true};
  const int64_t millis = *moment->nanos_of_day / 1'000'000;
  // In the 1900 system, day 0 is no date.
  if (serial >= 0 && serial < 1 && (kind == FormatKind::kTime || !counts_from_1904))
    return {clock_text(millis)};
  const std::string day = to_text(moment->days, types::date());
  return {kind == FormatKind::kDate && millis == 0 ? day : day + " " + clock_text(millis)};
}

}  // namespace

NumberFormat builtin_number_format(int64_t id) {
  const auto is_within = [&](int first, int last) { return id >= first && id <= last; };
  if (id == 22) return {FormatKind::kDateTime};
  if (id == 46) return {FormatKind::kDuration};
  if (is_within(18, 21) || is_within(32, 33) || is_within(45, 47)) return {FormatKind::kTime};
  // The later ones are for East Asian and Thai calendars.
  if (is_within(14, 17) || is_within(27, 36) || is_within(50, 58) || is_within(71, 81))
    return {FormatKind::kDate};
  return {};
}

NumberFormat parse_number_format(std::string_view code) {
  const std::string symbols = format_symbols(code);
  const auto has = [&](std::string_view any) { return symbols.find_first_of(any) != std::string::npos; };
  if (has("[")) return {FormatKind::kDuration};
  // Digits mean a number with a unit that is not in quotes, but for the fraction of a second.
  if (has("#?") || symbols.starts_with('0') || symbols.starts_with("general") ||
      symbols.starts_with("standard")) {
    const bool is_padded = code.size() > 1 && code.find_first_not_of('0') == std::string_view::npos;
    return {.padded_digits = is_padded ? code.size() : 0};
  }
  if (has("hs")) return {has("yd") ? FormatKind::kDateTime : FormatKind::kTime};
  return {has("ymd") ? FormatKind::kDate : FormatKind::kNumber};
}

SheetValue value_of_number(std::string_view stored, NumberFormat format, bool counts_from_1904) {
  const std::optional<Number> number = scan_number(stored);
  double value = 0;
  if (!number || std::from_chars(stored.data(), stored.data() + stored.size(), value).ec != std::errc()) {
    return {std::string(stored), true};
  }
  if (format.kind != FormatKind::kNumber) return moment_value(value, format.kind, counts_from_1904);
  // Programs write long identifiers with all their digits, which a double would lose.
  const bool is_digits = number->fraction.empty() && number->exponent.empty() && !number->is_padded;
  std::string text = is_digits ? std::string(stored) : number_text(value);
  if (format.padded_digits == 0 || text.find_first_not_of("0123456789") != std::string::npos) return {text};
  text.insert(0, format.padded_digits - std::min(format.padded_digits, text.size()), '0');
  return {text, true};
}

std::string without_noise(const std::string& text) {
  const std::optional<WrittenTime> dated = read_date_and_time(text);
  const std::optional<WrittenTime> time = dated ? dated : read_time_of_day(text);
  if (!time || text.find('.') == std::string::npos) return text;
  const auto micros = static_cast<int64_t>(floor_div<Int128>(time->utc_nanos() + 500'000, 1'000'000) * 1000);
  return to_text(micros,
                 !dated ? types::time() : (time->offset_seconds ? types::timestamptz() : types::timestamp()));
}

}  // namespace bergy::ingest
