#include "rows/feed/order_values.h"

#include <arrow/array.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/cursor.h"
#include "base/formatted.h"
#include "base/time/calendar.h"
#include "base/time/time_text.h"
#include "bergy/spec/value_text.h"
#include "data/write/columns.h"

namespace bergy::rows {
namespace {

using Form = OrderKind::Form;

constexpr int kMostDigits = 38;

/// The first byte of an order.
enum Rank : char { kNegativeInfinity, kNegative, kPositive, kInfinity, kNan };

bool are_digits(std::string_view text) { return std::ranges::all_of(text, is_digit); }

template <typename Integer>
void append_big_endian(std::string& order, Integer number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  order.append(bytes.rbegin(), bytes.rend());
}

/// More digits before the point make a greater number. Text of one length keeps its order in this form.
void encode_digits(std::string_view whole, std::string_view fraction, bool is_negative, std::string& order) {
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size()));
  fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  order = {kPositive, static_cast<char>(std::min<size_t>(whole.size(), UINT8_MAX))};
  if (whole.size() >= UINT8_MAX) append_big_endian(order, whole.size());
  order.append(whole).append(fraction);
  if (!is_negative || (whole.empty() && fraction.empty())) return;
  order.push_back('\0');
  for (char& byte : order) byte = static_cast<char>(~byte);
  order.front() = kNegative;
}

/// False unless it is digits, with an optional sign and point.
bool encode_plain_number(std::string_view text, std::string& order) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = text.substr(std::min(whole.size() + 1, text.size()));
  if ((whole.empty() && fraction.empty()) || !are_digits(whole) || !are_digits(fraction)) return false;
  encode_digits(whole, fraction, is_negative, order);
  return true;
}

OrderKind encode_integer(int64_t number, std::string& order) {
  std::array<char, 20> text;
  encode_plain_number({text.data(), std::to_chars(text.begin(), text.end(), number).ptr}, order);
  return {Form::kNumber};
}

OrderKind encode_double(double number, std::string& order) {
  std::array<char, 400> text;  // The least double has 324 digits after the point.
  const char* end = std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr;
  if (std::isnan(number)) {
    order = {kNan};
  } else if (!encode_plain_number({text.data(), end}, order)) {
    order = {number < 0 ? kNegativeInfinity : kInfinity};
  }
  return {Form::kNumber};
}

OrderKind encode_time(Int128 nanos, std::string& order) {
  order = {nanos < 0 ? kNegative : kPositive};
  append_big_endian(order, nanos);
  return {Form::kTime};
}

/// Such as `31.12.2026`.
bool starts_with_day_or_month(std::string_view text) {
  constexpr size_t kYearAt = 6;
  return text.size() >= kYearAt + 2 && text[2] == text[kYearAt - 1] &&
         std::string_view("/.-").find(text[2]) != std::string_view::npos && are_digits(text.substr(0, 2));
}

OrderKind encode_text(std::string_view text, std::string& order) {
  if (encode_plain_number(text, order)) return {Form::kNumber};
  if (const auto time = read_date_and_time(text)) return encode_time(time->utc_nanos(), order);
  encode_digits(text, "", false, order);
  if (text.find(' ') != std::string_view::npos || starts_with_day_or_month(text)) return {Form::kProse};
  const bool is_hexadecimal =
      !text.empty() && text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
  return {is_hexadecimal ? Form::kHexadecimal : Form::kText, std::ssize(text)};
}

OrderKind encode_bytes(std::string_view bytes, std::string& order) {
  order.assign(1, kPositive).append(bytes);
  return {Form::kBytes};
}

}  // namespace

std::string OrderKind::describe() const {
  switch (form) {
    case Form::kNumber: return "numbers";
    case Form::kTime: return "times";
    case Form::kBytes: return "bytes";
    case Form::kProse: return "text with spaces, or dates that do not start with the year";
    default: return formatted("text of length {}", width);
  }
}

std::optional<OrderKind> common_kind(OrderKind one, OrderKind other) {
  if (one.form > other.form) std::swap(one, other);
  if (other.form == Form::kProse) return std::nullopt;
  const bool agree = one.form == Form::kNone || one == other ||
                     (one.form == Form::kNumber && other.form == Form::kHexadecimal) ||
                     (one.form == Form::kHexadecimal && other == OrderKind{Form::kText, one.width});
  return agree ? std::optional(other) : std::nullopt;
}

OrderKind encode_order(const arrow::Array& values, int64_t row, std::string& order) {
  order.clear();
  if (values.IsNull(row)) return {};
  const arrow::Type::type type = values.type_id();
  OrderKind kind;
  data::visit_values(values, [&](auto get) {
    using Element = data::ValueOf<decltype(get)>;
    const Element value = get(row);
    if constexpr (std::is_same_v<Element, std::string_view>) {
      kind = type == arrow::Type::STRING ? encode_text(value, order) : encode_bytes(value, order);
    } else if constexpr (std::is_floating_point_v<Element>) {
      kind = encode_double(value, order);
    } else if constexpr (std::is_same_v<Element, Int128>) {
      const int scale = static_cast<const arrow::Decimal128Type&>(*values.type()).scale();
      kind = encode_text(to_text(Decimal{value, scale}, types::decimal(kMostDigits, scale)), order);
    } else if (type == arrow::Type::DATE32) {
      kind = encode_time(Int128{value} * kMicrosPerDay * kNanosPerMicro, order);
    } else if (type == arrow::Type::TIMESTAMP) {
      const auto unit = static_cast<const arrow::TimestampType&>(*values.type()).unit();
      kind = encode_time(Int128{value} * (unit == arrow::TimeUnit::NANO ? 1 : kNanosPerMicro), order);
    } else {
      kind = encode_integer(value, order);
    }
  });
  return kind;
}

}  // namespace bergy::rows
