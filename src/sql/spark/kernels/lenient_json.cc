#include "sql/spark/kernels/lenient_json.h"

#include <unicode/unistr.h>

#include <cmath>

#include "base/formatted.h"
#include "base/text.h"
#include "sql/spark/kernels/number_text.h"

namespace bergy::sql::spark {
namespace {

constexpr int kMostJsonDepth = 1000;
constexpr std::string_view kEscapeLetters = "btnfr\"\\/'";
constexpr std::string_view kEscapedCharacters = "\b\t\n\f\r\"\\/'";

class JsonReader {
 public:
  JsonReader(std::string_view text, JsonLeniency leniency) : rest_(text), leniency_(leniency) {}

  bool read(JsonNode& node, int depth) {
    using Kind = JsonNode::Kind;
    skip_space();
    if (rest_.empty() || depth > kMostJsonDepth) return false;
    if (rest_.front() == '"' || rest_.front() == '\'') {
      node.kind = Kind::kString;
      return read_string(node.text);
    }
    if (rest_.front() != '{' && rest_.front() != '[') return read_word(node, depth);
    const bool is_object = accept('{') || !accept('[');
    node.kind = is_object ? Kind::kObject : Kind::kArray;
    while (!accept(is_object ? '}' : ']')) {
      if (!node.members.empty() && !accept(',')) return false;
      JsonNode& member = node.members.emplace_back();
      if ((is_object && (!read_string(member.name) || !accept(':'))) || !read(member, depth + 1))
        return false;
    }
    return true;
  }

 private:
  void skip_space() { rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n"))); }
  bool accept(char c) {
    skip_space();
    const bool found = rest_.starts_with(c);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  bool read_string(std::string& text) {
    const char quote = accept('"') ? '"' : accept('\'') ? '\'' : '\0';
    while (quote != '\0' && !rest_.empty() && rest_.front() != quote) {
      icu::UnicodeString units;
      for (std::optional<std::string> bytes;
           rest_.starts_with("\\u") && (bytes = from_hex(rest_.substr(2, 4))) && bytes->size() == 2;
           rest_.remove_prefix(6))
        units.append(static_cast<char16_t>((static_cast<uint8_t>((*bytes)[0]) << 8) |
                                           static_cast<uint8_t>((*bytes)[1])));
      if (units.length() > 0) {
        units.toUTF8String(text);
      } else if (rest_.front() == '\\') {
        const size_t escape = rest_.size() > 1 ? kEscapeLetters.find(rest_[1]) : std::string_view::npos;
        if (escape == std::string_view::npos) return false;
        text += kEscapedCharacters[escape];
        rest_.remove_prefix(2);
      } else {
        if (static_cast<uint8_t>(rest_.front()) < ' ' && !leniency_.allows_controls) return false;
        text += rest_.front();
        rest_.remove_prefix(1);
      }
    }
    return quote != '\0' && accept(quote);
  }

  static bool is_number(std::string_view word) {
    if (word.starts_with('-')) word.remove_prefix(1);
    const auto is_digit_at = [&](size_t i) { return i < word.size() && word[i] >= '0' && word[i] <= '9'; };
    const size_t point = word.find('.');
    return is_digit_at(0) && (word[0] != '0' || !is_digit_at(1)) &&
           (point == std::string_view::npos || is_digit_at(point + 1)) && DecimalDigits::parse(word);
  }

  bool read_word(JsonNode& node, int depth) {
    using Kind = JsonNode::Kind;
    node.text = rest_.substr(0, rest_.find_first_of(depth == 0 ? " \t\r\n" : " \t\r\n,]}"));
    rest_.remove_prefix(node.text.size());
    const std::string& word = node.text;
    if (word == "null") return true;
    node.kind = word == "true" || word == "false"                            ? Kind::kBoolean
                : word.find_first_not_of("-0123456789") == std::string::npos ? Kind::kInteger
                                                                             : Kind::kReal;
    return node.kind == Kind::kBoolean || is_number(word) ||
           (leniency_.allows_non_numbers && (word == "NaN" || word == "Infinity" || word == "+Infinity" ||
                                             word == "-Infinity" || word == "+INF" || word == "-INF"));
  }

  std::string_view rest_;
  JsonLeniency leniency_;
};

}  // namespace

std::optional<JsonNode> parse_json(std::string_view text, JsonLeniency leniency) {
  JsonNode root;
  return JsonReader(text, leniency).read(root, 0) ? std::optional(std::move(root)) : std::nullopt;
}

std::string json_text(const JsonNode& node) {
  using Kind = JsonNode::Kind;
  if (node.kind == Kind::kString) return json_string(node.text);
  if (node.kind == Kind::kReal) {
    const double number = parse_real(node.text, false).value();
    return std::isfinite(number) ? real_text(number, false) : json_string(real_text(number, false));
  }
  if (node.kind != Kind::kArray && node.kind != Kind::kObject) return node.text == "-0" ? "0" : node.text;
  std::vector<std::string> texts;
  for (const JsonNode& member : node.members)
    texts.push_back((node.kind == Kind::kObject ? json_string(member.name) + ":" : "") + json_text(member));
  return node.kind == Kind::kObject ? "{" + join(texts, ",") + "}" : "[" + join(texts, ",") + "]";
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (const size_t escape = kEscapedCharacters.substr(0, 7).find(c); escape != std::string_view::npos) {
      quoted.append("\\").append(1, kEscapeLetters[escape]);
    } else if (static_cast<uint8_t>(c) < ' ') {
      quoted += formatted("\\u{:04X}", int{c});
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

}  // namespace bergy::sql::spark
