// Quotes a text for a CSV file where it needs that.
#pragma once

#include <string>
#include <string_view>

namespace bergy {

/// The text as one field of a CSV file, in quotes if it needs them.
inline std::string csv_field(std::string_view text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return std::string(text);
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace bergy
