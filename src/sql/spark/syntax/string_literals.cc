#include "sql/spark/syntax/string_literals.h"

#include <unicode/unistr.h>

#include <charconv>
#include <optional>

namespace bergy::sql::spark {
namespace {

/// The number that the first `length` characters spell, if they do.
std::optional<uint32_t> leading_code(std::string_view text, size_t length, int base) {
  uint32_t code = 0;
  if (text.size() < length) return std::nullopt;
  const char* end = text.data() + length;
  return std::from_chars(text.data(), end, code, base).ptr == end ? std::optional(code) : std::nullopt;
}

}  // namespace

std::string string_value(std::string_view literal) {
  const char quote = literal.back();
  if (literal.front() != quote) return std::string(literal.substr(2, literal.size() - 3));
  // In Java's units, since two escapes may be the halves of one character.
  icu::UnicodeString value;
  std::string_view rest = literal.substr(1, literal.size() - 2);
  for (size_t mark = 0; (mark = rest.find_first_of(std::string{'\\', quote})) != std::string_view::npos;) {
    value += icu::UnicodeString::fromUTF8(rest.substr(0, mark));
    const bool is_escape = rest[mark] == '\\';
    rest.remove_prefix(mark + 1);
    const char c = rest.front();
    const size_t hex_digits = c == 'u' ? 4 : 8;
    size_t length = 1;
    if (const auto code =
            c == 'u' || c == 'U' ? leading_code(rest.substr(1), hex_digits, 16) : std::nullopt) {
      value.append(static_cast<UChar32>(*code));
      length += hex_digits;
    } else if (const auto octal = c == '0' || c == '1' ? leading_code(rest, 3, 8) : std::nullopt) {
      value.append(static_cast<UChar32>(*octal));
      length = 3;
    } else if (const size_t control = std::string_view("0bnrtZ").find(c); control != std::string_view::npos) {
      value.append(UChar32{"\0\b\n\r\t\x1A"[control]});
    } else if (c == '\\' || c == quote) {
      value.append(UChar32{c});
    } else {
      // The backslash stays before the wildcards of LIKE.
      if (is_escape && (c == '%' || c == '_')) value.append(UChar32{'\\'});
      length = 0;
    }
    rest.remove_prefix(length);
  }
  std::string bytes;
  return value.toUTF8String(bytes).append(rest);
}

std::string text_for_spark(Tokens tokens) {
  std::vector<Token> quoted(tokens.begin(), tokens.end());
  for (Token& token : quoted) {
    if (token.dialect == Dialect::kSpark) continue;
    if (token.kind == TokenKind::kQuotedName) token.text = display_name(token.value());
    if (token.kind != TokenKind::kString) continue;
    std::string text = "'";
    for (const char c : token.value()) text.append(c == '\\' || c == '\'' ? 1 : 0, '\\').append(1, c);
    token.text = text + "'";
  }
  return source_text(quoted);
}

}  // namespace bergy::sql::spark
