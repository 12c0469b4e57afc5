// JSON as Spark's parser takes it, which no JSON library does: with single quotes, and anything after the
// value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bergy::sql::spark {

struct JsonNode {
  enum class Kind : uint8_t { kNull, kBoolean, kInteger, kReal, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  /// A string's value, or a word or a number as it was written.
  std::string text;
  /// Of a member of an object.
  std::string name;
  std::vector<JsonNode> members;
};

struct JsonLeniency {
  /// Such as a line break in a string.
  bool allows_controls = false;
  /// `NaN` and `Infinity`.
  bool allows_non_numbers = false;
};

/// Nothing if the text does not start with a value.
std::optional<JsonNode> parse_json(std::string_view text, JsonLeniency leniency);
/// Without spaces, and with each fraction as Java prints a double.
std::string json_text(const JsonNode& node);
std::string json_string(std::string_view text);

}  // namespace bergy::sql::spark
