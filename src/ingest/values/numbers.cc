#include "ingest/values/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/cursor.h"
#include "base/text_patterns.h"
#include "bergy/spec/value_text.h"

namespace bergy::ingest {
namespace {

constexpr std::array<std::string_view, 6> kCurrencySigns{"$", "€", "£", "¥", "₹", "%"};

/// With the spaces around it.
std::string_view take_currency(Cursor& cursor) {
  for (const std::string_view sign : kCurrencySigns) {
    Cursor ahead = cursor;
    ahead.take_space();
    if (!ahead.take_word(sign)) continue;
    for (cursor = ahead; ahead.take_space();) cursor = ahead;
    return sign;
  }
  return {};
}

bool take_minus(Cursor& cursor) { return cursor.take('-') || cursor.take_word("\u2212"); }

/// Appends the digits before the decimal mark. Returns false if they are grouped wrongly.
bool take_groups(Cursor& cursor, char group_mark, std::string& plain) {
  const std::string_view first = cursor.digits();
  plain += first;
  size_t last_size = 3;
  for (Cursor ahead = cursor;
       ahead.take(group_mark) || ahead.take_space() || ahead.take('\'') || ahead.take_word("\u2019");
       cursor = ahead) {
    const bool is_comma = cursor.rest().starts_with(',');
    const std::string_view group = ahead.digits();
    if (group.empty()) break;
    if (first.empty() || first.size() > 3 || first[0] == '0') return false;
    const bool has_thousands = plain.size() > first.size() + 1 && last_size == 3;
    if (group.size() != 3 && (group.size() != 2 || !is_comma || first.size() > 2 || has_thousands))
      return false;
    plain += group;
    last_size = group.size();
  }
  return last_size == 3;
}

/// Spares most text the cost of a closer look.
bool may_be_local_number(std::string_view text) {
  return std::ranges::none_of(text, [](char c) { return is_letter(c) && c != 'e' && c != 'E'; }) &&
         std::ranges::any_of(text, [](char c) { return is_digit(c) || c == '-'; });
}

}  // namespace

std::optional<Number> scan_number(std::string_view text) {
  Cursor cursor(text);
  Number number;
  number.is_negative = cursor.take('-');
  const bool has_plus = !number.is_negative && cursor.take('+');
  number.whole = cursor.digits();
  if (cursor.take('.')) {
    number.fraction = cursor.digits();
    if (number.fraction.empty()) return std::nullopt;
  } else if (number.whole.empty()) {
    return std::nullopt;
  }
  number.is_padded =
      (has_plus && number.fraction.empty()) || (number.whole.size() > 1 && number.whole[0] == '0');
  number.exponent = cursor.rest();
  if (cursor.take('e') || cursor.take('E')) {
    if (!cursor.take('-')) cursor.take('+');
    if (cursor.digits().empty()) return std::nullopt;
  }
  if (!cursor.at_end()) return std::nullopt;
  return number;
}

bool is_non_finite(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text == "NaN" || text == "nan" || text == "Infinity" || text == "infinity" || text == "Inf" ||
         text == "inf";
}

bool survives_as_double(std::string_view text, const Number& number) {
  if (number.exponent.empty() && number.whole.size() + number.fraction.size() <= kDigitsInADouble)
    return true;
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return false;

  const std::string digits = significant_digits(text);
  std::array<char, 64> buffer{};
  const auto [end, error] = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                          std::chars_format::scientific, static_cast<int>(digits.size()) - 1);
  return error == std::errc() && significant_digits({buffer.data(), end}) == digits;
}

bool may_be_grouped(const Number& number) {
  return number.fraction.size() == 3 && number.exponent.empty() && !number.whole.empty() &&
         number.whole.size() <= 3 && number.whole[0] != '0';
}

std::optional<LocalNumber> scan_local_number(std::string_view text, char decimal_mark) {
  if (!may_be_local_number(text)) return std::nullopt;
  Cursor cursor(text);
  LocalNumber number{.currency = take_currency(cursor)};
  const bool has_brackets = cursor.take('(');
  bool is_negative = has_brackets || take_minus(cursor);
  const bool has_plus = !is_negative && cursor.take('+');
  if (number.currency.empty()) number.currency = take_currency(cursor);
  // Accountants write a zero as `$ -`.
  if (cursor.at_end() && is_negative && !has_brackets && !number.currency.empty())
    return LocalNumber{"0", number.currency};

  if (!take_groups(cursor, decimal_mark == '.' ? ',' : '.', number.plain)) return std::nullopt;
  if (cursor.take(decimal_mark)) number.plain.append(".").append(cursor.digits());
  if (cursor.take_word("e")) {
    number.plain += cursor.take('-') ? "e-" : (cursor.take('+') ? "e+" : "e");
    number.plain += cursor.digits();
  }

  if (!is_negative && !has_plus) is_negative = take_minus(cursor);
  if (number.currency.empty()) number.currency = take_currency(cursor);
  if ((has_brackets && !cursor.take(')')) || !cursor.at_end()) return std::nullopt;
  if (is_negative || has_plus) number.plain.insert(0, 1, is_negative ? '-' : '+');
  if (!scan_number(number.plain)) return std::nullopt;
  if (number.currency != "%") return number;
  const std::optional<Decimal> percent = parse_decimal(number.plain);
  if (!percent) return std::nullopt;
  return LocalNumber{to_text(Decimal{percent->unscaled, percent->scale + 2}, Type()), number.currency};
}

bool is_local_number(std::string_view text) {
  return scan_local_number(text, '.') || scan_local_number(text, ',');
}

}  // namespace bergy::ingest
