#include "base/text_patterns.h"

#include <algorithm>

#include "base/cursor.h"

namespace bergy {

std::optional<size_t> find_uuid(std::string_view text) {
  constexpr std::string_view kShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  const auto found = std::ranges::search(text, kShape, [](char c, char wanted) {
    return wanted == '-' ? c == '-' : is_digit(c) || (c >= 'a' && c <= 'f');
  });
  return found.empty() ? std::nullopt : std::optional<size_t>(found.begin() - text.begin());
}

std::string significant_digits(std::string_view number) {
  std::string digits;
  for (const char c : number) {
    if (c == 'e' || c == 'E') break;
    if (is_digit(c) && (c != '0' || !digits.empty())) digits += c;
  }
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits;
}

}  // namespace bergy
