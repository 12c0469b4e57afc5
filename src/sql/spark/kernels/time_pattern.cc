#include "sql/spark/kernels/time_pattern.h"

#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "sql/spark/kernels/kernel.h"

namespace bergy::sql::spark {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames = {"January",   "February", "March",    "April",
                                                          "May",       "June",     "July",     "August",
                                                          "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> kDayNames = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                       "Friday", "Saturday", "Sunday"};
constexpr std::array<std::string_view, 4> kQuarterNames = {"1st quarter", "2nd quarter", "3rd quarter",
                                                           "4th quarter"};
constexpr std::array<std::string_view, 2> kHalvesOfDay = {"AM", "PM"};

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// How often a letter may be repeated; 0 if it is not supported.
size_t most_repeats(char letter) {
  if (is_among(letter, "dHhKkms")) return 2;
  if (is_among(letter, "MLEQq")) return 4;
  if (is_among(letter, "XxZ")) return 5;
  return letter == 'a' ? 1 : letter == 'D' ? 3 : letter == 'y' ? 6 : letter == 'S' ? 9 : 0;
}

bool is_numeric_field(char letter, size_t count) {
  return is_among(letter, "ydDHhKkms") || (is_among(letter, "ML") && count <= 2);
}

/// The least and the most digits that Java reads for it.
std::pair<size_t, size_t> digits_of_field(char letter, size_t count) {
  if (letter == 'D' && count > 1) return {count, 3};
  return {count, count == 2 ? 2 : 19};
}

std::string offset_text(char letter, size_t count, int64_t offset) {
  if (letter == 'Z') return count == 5 ? offset_text('X', 5, offset) : offset_text('x', 2, offset);
  const int64_t seconds = std::abs(offset) / kMicrosPerSecond;
  const bool is_zero = seconds < (count >= 4 ? 1 : 60);
  if (is_zero && letter == 'X') return "Z";
  const char* colon = count == 3 || count == 5 ? ":" : "";
  std::string text = formatted("{}{:02}", offset < 0 && !is_zero ? '-' : '+', seconds / 3600);
  if (count > 1 || seconds / 60 % 60 != 0) text += formatted("{}{:02}", colon, seconds / 60 % 60);
  if (count >= 4 && seconds % 60 != 0) text += formatted("{}{:02}", colon, seconds % 60);
  return text;
}

bool accept_text(std::string_view& text, std::string_view expected) {
  const bool found = equals_ignoring_case(text.substr(0, expected.size()), expected);
  if (found) text.remove_prefix(expected.size());
  return found;
}

std::optional<int64_t> take_name(std::string_view& text, std::span<const std::string_view> names,
                                 size_t length) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (accept_text(text, names[i].substr(0, length))) return i;
  }
  return std::nullopt;
}

size_t count_digits(std::string_view text) {
  return std::min(text.size(), text.find_first_not_of("0123456789"));
}

/// In seconds.
std::optional<int64_t> take_offset(std::string_view& text, char letter, size_t count) {
  if (letter == 'Z') return count == 5 ? take_offset(text, 'X', 5) : take_offset(text, 'x', 2);
  if (letter == 'X' && accept_text(text, "Z")) return 0;
  const int sign = text.starts_with('-') ? -1 : 1;
  if (!accept_text(text, "+") && !accept_text(text, "-")) return std::nullopt;
  int64_t seconds = 0;
  for (size_t i = 0; i < 3; ++i) {
    std::string_view ahead = text;
    const bool is_there = (i < 2 || count >= 4) &&
                          (i == 0 || (count != 3 && count != 5) || accept_text(ahead, ":")) &&
                          count_digits(ahead) >= 2;
    if (!is_there && (i == 0 || (i == 1 && count > 1))) return std::nullopt;
    const int64_t number = is_there ? parse_integer(ahead.substr(0, 2)).value_or(0) : 0;
    if (number > 59) return std::nullopt;
    seconds = (seconds * 60) + number;
    if (is_there) text = ahead.substr(2);
  }
  return seconds > 18 * 3600 ? std::nullopt : std::optional(sign * seconds);
}

std::optional<int64_t> take_number(std::string_view& text, char letter, size_t count, size_t reserved) {
  const auto [least, most] = digits_of_field(letter, count);
  const bool is_padded_year = letter == 'y' && count >= 4;
  const bool is_negative = count != 2 && accept_text(text, "-");
  const bool has_plus = !is_negative && is_padded_year && accept_text(text, "+");
  const size_t there = count_digits(text);
  if (there < least) return std::nullopt;
  const size_t length = std::clamp(there - std::min(there, reserved), least, most);
  if (is_padded_year && !is_negative && has_plus != (length > count)) return std::nullopt;
  const std::optional<int64_t> number = parse_integer(text.substr(0, length));
  text.remove_prefix(length);
  if (!number || (is_negative && *number == 0)) return std::nullopt;
  return letter == 'y' && count == 2 ? 2000 + *number : is_negative ? -*number : *number;
}

/// The hour of the day, by whichever of the fields there are; nothing if they disagree or are out of range.
std::optional<int64_t> resolve_hour(const std::map<char, int64_t>& fields) {
  std::optional<int64_t> of_day;
  std::optional<int64_t> of_half;
  for (const auto& [letter, number] : fields) {
    if (!is_among(letter, "HkKh")) continue;
    const int64_t hours = is_among(letter, "Hk") ? 24 : 12;
    const int64_t first = is_among(letter, "kh") ? 1 : 0;
    std::optional<int64_t>& hour = hours == 24 ? of_day : of_half;
    if (number < first || number >= first + hours || hour.value_or(number % hours) != number % hours)
      return std::nullopt;
    hour = number % hours;
  }
  const bool has_half = fields.contains('a');
  const int64_t noon = has_half ? 12 * fields.at('a') : 0;
  if (!of_day) return of_half.value_or(0) + noon;
  const bool agrees =
      of_half.value_or(*of_day % 12) == *of_day % 12 && (!has_half || *of_day / 12 * 12 == noon);
  return agrees ? of_day : std::nullopt;
}

}  // namespace

TimePattern::TimePattern(std::string_view pattern) : pattern_(pattern) {
  int open_sections = 0;
  for (size_t i = 0; i < pattern.size();) {
    const char c = pattern[i];
    if (c == '\'') {
      const size_t start = i;
      std::string literal;
      for (++i; i < pattern.size() && (pattern[i] != '\'' || pattern.substr(i).starts_with("''")); ++i) {
        literal += pattern[i];
        if (pattern[i] == '\'') ++i;
      }
      if (i++ >= pattern.size())
        throw_invalid(formatted("the pattern '{}' has a quote that is never closed", pattern));
      parts_.push_back({.literal = i == start + 2 ? "'" : literal});
    } else if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_among(c, "#{}")) {
      const size_t count = std::min(pattern.find_first_not_of(c, i), pattern.size()) - i;
      if (count > most_repeats(c) || (c == 'Z' && count == 4))
        throw_unsupported(formatted("'{}' in the pattern '{}'", pattern.substr(i, count), pattern));
      parts_.push_back({c, count});
      i += count;
    } else {
      open_sections += (c == '[' ? 1 : 0) - (c == ']' ? 1 : 0);
      if (open_sections < 0)
        throw_invalid(formatted("the pattern '{}' has a ] that closes nothing", pattern));
      parts_.push_back(is_among(c, "[]") ? Part{c} : Part{.literal = {c}});
      ++i;
    }
  }
}

std::string TimePattern::format(int64_t local, std::optional<int64_t> offset) const {
  const int64_t days = day_of(local);
  const CivilDate date = civil_from_days(days);
  const int64_t seconds = floor_mod(local, kMicrosPerDay) / kMicrosPerSecond;
  const int64_t hour = seconds / 3600;
  const int quarter = (date.month + 2) / 3;
  std::string text;
  for (const Part& part : parts_) {
    const auto add_number = [&](int64_t number) {
      const std::string digits = std::to_string(number);
      text.append(part.count - std::min(part.count, digits.size()), '0').append(digits);
    };
    const auto add_name = [&](std::string_view name) { text += part.count == 4 ? name : name.substr(0, 3); };
    switch (part.letter) {
      case 'y':
        if (part.count != 2 && date.year < 0) text += '-';
        if (part.count >= 4 && date.year >= power_of_ten(static_cast<int>(part.count))) text += '+';
        add_number(part.count == 2 ? std::abs(date.year) % 100 : std::abs(date.year));
        break;
      case 'M':
      case 'L': part.count <= 2 ? add_number(date.month) : add_name(kMonthNames[date.month - 1]); break;
      case 'Q':
      case 'q':
        if (part.count <= 2) add_number(quarter);
        if (part.count > 2)
          text += part.count == 3 ? formatted("Q{}", quarter) : std::string(kQuarterNames[quarter - 1]);
        break;
      case 'd': add_number(date.day); break;
      case 'D': add_number(days - days_from_civil({date.year, 1, 1}) + 1); break;
      case 'E': add_name(kDayNames[weekday_of(days)]); break;
      case 'a': add_name(kHalvesOfDay[hour / 12]); break;
      case 'H': add_number(hour); break;
      case 'k': add_number(hour == 0 ? 24 : hour); break;
      case 'K': add_number(hour % 12); break;
      case 'h': add_number(((hour + 11) % 12) + 1); break;
      case 'm': add_number(seconds / 60 % 60); break;
      case 's': add_number(seconds % 60); break;
      case 'S':
        text += formatted("{:06}000", floor_mod(local, kMicrosPerSecond)).substr(0, part.count);
        break;
      case 'X':
      case 'x':
      case 'Z':
        if (!offset) throw_unsupported("an offset in the pattern for a TIMESTAMP_NTZ");
        text += offset_text(part.letter, part.count, *offset);
        break;
      default: text += part.literal;
    }
  }
  return text;
}

/// In `yyyyMMdd`, the year leaves four digits for the fields of fixed width that follow it at once.
size_t TimePattern::digits_reserved_after(size_t index) const {
  size_t reserved = 0;
  while (++index < parts_.size()) {
    const Part& part = parts_[index];
    const auto [least, most] = digits_of_field(part.letter, part.count);
    const bool is_fixed =
        part.letter == 'S' ? part.count == 1 : is_numeric_field(part.letter, part.count) && least == most;
    if (!is_fixed) break;
    reserved += part.count;
  }
  return reserved;
}

bool TimePattern::parse_part(size_t index, std::string_view& text, Fields& fields) const {
  const auto& [letter, count, literal] = parts_[index];
  if (letter == 0) return accept_text(text, literal);
  std::optional<int64_t> number;
  if (is_numeric_field(letter, count)) {
    number = take_number(text, letter, count, digits_reserved_after(index));
  } else if (letter == 'S') {
    std::string fraction(text.substr(0, std::min(count, count_digits(text))));
    text.remove_prefix(fraction.size());
    if (!fraction.empty()) number = parse_integer(fraction.append(6, '0').substr(0, 6));
  } else if (is_among(letter, "ML")) {
    number = take_name(text, kMonthNames, count == 4 ? std::string_view::npos : 3);
    if (number) ++*number;
  } else {
    number = letter == 'a' ? take_name(text, kHalvesOfDay, 2) : take_offset(text, letter, count);
  }
  const char field = letter == 'L' ? 'M' : is_among(letter, "xZ") ? 'X' : letter;
  return number && fields.emplace(field, *number).first->second == *number;
}

/// Leaves `index` at the section's end, whether or not the text fits.
bool TimePattern::parse_section(size_t& index, std::string_view& text, Fields& fields) const {
  bool fits = true;
  for (; index < parts_.size() && parts_[index].letter != ']'; ++index) {
    if (parts_[index].letter != '[') {
      fits = fits && parse_part(index, text, fields);
      continue;
    }
    std::string_view rest = text;
    Fields more = fields;
    if (parse_section(++index, rest, more)) {
      text = rest;
      fields = std::move(more);
    }
  }
  return fits;
}

std::optional<ParsedTime> TimePattern::parse(std::string_view text) const {
  if (std::ranges::any_of(parts_, [](const Part& part) { return is_among(part.letter, "EQq"); }))
    throw_invalid(formatted("the pattern '{}' can format a time, but not parse one", pattern_));
  Fields fields;
  size_t index = 0;
  if (!parse_section(index, text, fields) || !text.empty()) return std::nullopt;
  const auto field = [&](char letter, int64_t otherwise) {
    return fields.contains(letter) ? fields.at(letter) : otherwise;
  };
  const int64_t year = field('y', 1970);
  std::optional<int64_t> days = days_of_date(year, field('M', 1), field('d', 1));
  if (days && fields.contains('D')) {
    days = days_from_civil({year, 1, 1}) + std::clamp<int64_t>(fields.at('D'), 0, 400) - 1;
    const CivilDate date = civil_from_days(*days);
    if (date.year != year || date.month != field('M', date.month) || date.day != field('d', date.day))
      return std::nullopt;
  }
  const std::optional<int64_t> hour = resolve_hour(fields);
  const auto is_sixtieth = [&](char letter) { return field(letter, 0) >= 0 && field(letter, 0) < 60; };
  if (!days || !hour || !is_sixtieth('m') || !is_sixtieth('s')) return std::nullopt;
  const int64_t seconds = (*hour * 3600) + (field('m', 0) * 60) + field('s', 0);
  ParsedTime time{micros_at(*days, (seconds * kMicrosPerSecond) + field('S', 0))};
  if (fields.contains('X')) time.zone = Zone(offset_text('x', 5, fields.at('X') * kMicrosPerSecond));
  return time;
}

}  // namespace bergy::sql::spark
