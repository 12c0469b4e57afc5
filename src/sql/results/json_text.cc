#include "sql/results/json_text.h"

namespace bergy::sql {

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
