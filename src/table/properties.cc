#include "table/properties.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>

#include "bergy/error.h"
#include "format/text.h"

namespace bergy::table {
namespace {

[[noreturn]] void throw_bad_value(std::string_view key, std::string_view value, std::string_view expected) {
  throw InvalidInputError(std::format("the table property {} must be {}, not '{}'", key, expected, value));
}

}  // namespace

std::optional<std::string> find_property(const Properties& properties, std::string_view key) {
  const auto found = properties.find(key);
  if (found == properties.end()) return std::nullopt;
  return found->second;
}

std::string string_property(const Properties& properties, std::string_view key, std::string_view fallback) {
  return find_property(properties, key).value_or(std::string(fallback));
}

bool bool_property(const Properties& properties, std::string_view key, bool fallback) {
  const std::optional<std::string> text = find_property(properties, key);
  if (!text) return fallback;
  const std::string word = format::to_lower(format::trim(*text));
  if (word != "true" && word != "false") throw_bad_value(key, *text, "true or false");
  return word == "true";
}

int64_t integer_property(const Properties& properties, std::string_view key, int64_t fallback,
                         int64_t minimum) {
  const std::optional<std::string> text = find_property(properties, key);
  if (!text) return fallback;
  const std::optional<int64_t> number = format::parse_integer(format::trim(*text));
  if (!number) throw_bad_value(key, *text, "a whole number");
  if (*number < minimum) throw_bad_value(key, *text, std::format("at least {}", minimum));
  return *number;
}

double double_property(const Properties& properties, std::string_view key, double fallback) {
  const std::optional<std::string> text = find_property(properties, key);
  if (!text) return fallback;
  const std::string digits(format::trim(*text));
  const char* const end = digits.data() + digits.size();
  double number = 0;
  const auto parsed = std::from_chars(digits.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(number)) {
    throw_bad_value(key, *text, "a number");
  }
  return number;
}

}  // namespace bergy::table
