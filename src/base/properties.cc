#include "base/properties.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy {
namespace {

[[noreturn]] void throw_bad_value(std::string_view key, std::string_view value, std::string_view expected) {
  throw InvalidInputError(formatted("the property {} must be {}, not '{}'", key, expected, value));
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
  const std::string word = to_lower(trim(*text));
  if (word != "true" && word != "false") throw_bad_value(key, *text, "true or false");
  return word == "true";
}

int64_t integer_property(const Properties& properties, std::string_view key, int64_t fallback,
                         int64_t minimum) {
  const std::optional<std::string> text = find_property(properties, key);
  if (!text) return fallback;
  const std::optional<int64_t> number = parse_integer(trim(*text));
  if (!number) throw_bad_value(key, *text, "a whole number");
  if (*number < minimum) throw_bad_value(key, *text, formatted("at least {}", minimum));
  return *number;
}

double double_property(const Properties& properties, std::string_view key, double fallback) {
  const std::optional<std::string> text = find_property(properties, key);
  if (!text) return fallback;
  const std::string digits(trim(*text));
  const char* const end = digits.data() + digits.size();
  double number = 0;
  const auto parsed = std::from_chars(digits.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(number)) {
    throw_bad_value(key, *text, "a number");
  }
  return number;
}

std::optional<std::string> first_property(const Properties& properties,
                                          std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (auto value = find_property(properties, key); value && !value->empty()) return value;
  }
  return std::nullopt;
}

Properties properties_under(const Properties& properties, std::string_view prefix) {
  Properties found;
  for (const auto& [key, value] : properties) {
    if (key.starts_with(prefix)) found[key.substr(prefix.size())] = value;
  }
  return found;
}

Properties overlaid(Properties base, const Properties& top) {
  for (const auto& [key, value] : top) base[key] = value;
  return base;
}

bool is_secret_property(std::string_view key) {
  static constexpr auto kEndings = std::to_array<std::string_view>(
      {"secret-access-key", "session-token", "s3.sse.key", "oauth2.token", "gcs.encryption-key",
       "gcs.decryption-key", "account-key", "account.key", "client-secret", "adls.token", "adls.credential",
       "jdbc.password", "basic.password", "proxy.password", "client_secret", "header.authorization"});
  const std::string name = to_lower(key);
  return name == "token" || name == "credential" || name.starts_with("adls.sas-token.") ||
         name == "adls.sas-token" || name.starts_with("adls.connection-string") ||
         std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

}  // namespace bergy
