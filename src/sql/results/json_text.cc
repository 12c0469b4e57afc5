#include "sql/results/json_text.h"

#include "base/formatted.h"

namespace bergy::sql {

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      json += {'\\', c};
    } else if (c == '\n') {
      json += "\\n";
    } else if (static_cast<uint8_t>(c) < 0x20) {
      json += formatted("\\u{:04x}", static_cast<int>(c));
    } else {
      json += c;
    }
  }
  return json + '"';
}

std::string json_scalar(std::string text, const duckdb::LogicalType& type) {
  if (type.id() == duckdb::LogicalTypeId::BOOLEAN || type.IsJSONType()) return text;
  if (!type.IsNumeric()) return json_string(text);
  if (text.ends_with("nan")) return "\"NaN\"";
  if (text.ends_with("inf")) return text.starts_with('-') ? "\"-Infinity\"" : "\"Infinity\"";
  // A decimal with no whole digits prints as `.5`.
  if (const size_t digits = text.starts_with('-') ? 1 : 0; text[digits] == '.') text.insert(digits, "0");
  return text;
}

}  // namespace bergy::sql
