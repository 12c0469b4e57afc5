// Cuts SQL text into tokens, quotes names and strings, and gives the parsers their cursor.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/dialect/dialect.h"

namespace bergy::sql {

enum class TokenKind : uint8_t {
  kWord,
  kQuotedName,  ///< In backticks, or in the double quotes that Spark has for strings.
  kString,
  kNumber,
  kParameter,  ///< `$name` or `$1`.
  kSymbol,
  kUnclosed,  ///< A quote or a comment that runs to the end of the text.
  kEnd,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  /// As it was typed.
  std::string text;
  /// The space and comments before it.
  std::string space;
  size_t offset = 0;
  /// What bergy adds to a statement, such as the value of a parameter, is always in its own.
  Dialect dialect = Dialect::kBergy;

  /// Whether it is this keyword, in any letter case, or this symbol.
  bool is(std::string_view spelling) const;
  /// `spellings` are separated by spaces.
  bool is_any(std::string_view spellings) const;
  bool is_name() const { return kind == TokenKind::kWord || kind == TokenKind::kQuotedName; }
  bool opens() const { return kind == TokenKind::kSymbol && is_any("( [ {"); }
  bool closes() const { return kind == TokenKind::kSymbol && is_any(") ] }"); }
  /// A name or a string without its quotes.
  std::string value() const;
};

using Tokens = std::span<const Token>;
/// The parts of `a.b.c`.
using Name = std::vector<std::string>;

/// In bergy's dialect, quotes and comments are DuckDB's, with backticks besides. A `SET dialect` in the text
/// holds for the statements after it. Never throws.
std::vector<Token> tokenize(std::string_view text, Dialect dialect = Dialect::kBergy);
/// The dialect that holds once the statement has run.
Dialect dialect_after(Tokens statement, Dialect before);
/// Throws InvalidInputError for an unclosed quote, comment or bracket.
void require_well_formed(Tokens tokens);
/// Whether token `i` is the colon of `:name`. Colons also slice lists, label struct fields and end lambda
/// parameters; there they touch what is before.
bool starts_colon_parameter(Tokens tokens, size_t i);
/// Replaces `$name` and `:name` by string tokens, so that a value can never be read as SQL.
std::vector<Token> bind_parameters(std::vector<Token> tokens,
                                   const std::map<std::string, std::string, std::less<>>& parameters);
/// The tokens as they were typed.
std::string source_text(Tokens tokens);

std::string quote_name(std::string_view name);
std::string quote_string(std::string_view text);
/// In backticks, unless it is a plain word. For text that people read.
std::string display_name(std::string_view name);
std::string display_name(const Name& name);

/// Reads tokens from left to right. What `expect`s something throws InvalidInputError if it is not there.
/// A `phrase` is keywords or symbols separated by spaces, such as `IF NOT EXISTS`.
class Cursor {
 public:
  explicit Cursor(Tokens tokens) : tokens_(tokens) {}

  bool at_end() const { return position_ >= tokens_.size(); }
  /// Past the end, a token of kind kEnd.
  const Token& peek(size_t ahead = 0) const;
  const Token& next();
  size_t position() const { return position_; }
  Tokens since(size_t position) const { return tokens_.subspan(position, position_ - position); }

  bool looking_at(std::string_view phrase) const;
  bool accept(std::string_view phrase);
  /// Accepts one token, if it is any of these.
  bool accept_any(std::string_view spellings);
  void expect(std::string_view phrase);
  void expect_end() const;

  std::string expect_identifier();
  Name expect_name();
  /// In single or, as Spark allows, double quotes.
  std::string expect_string();
  int64_t expect_integer();

  /// Takes tokens up to the first of `stops` that is outside brackets and CASE, or a closing bracket.
  Tokens take_until(std::string_view stops);
  /// The same, but at least one token.
  Tokens expect_expression(std::string_view stops);
  /// Takes `( ... )` and returns what is inside.
  Tokens expect_parenthesized();
  Tokens take_rest();

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  Tokens tokens_;
  size_t position_ = 0;
};

/// From text such as `sales.orders`. Throws InvalidInputError.
Name parse_name(std::string_view text);

/// Outside brackets. No tokens are no items.
std::vector<Tokens> split_at_commas(Tokens tokens);

/// Calls `read` for each item of `a, b` or `(a, b)`.
template <typename Read>
void read_list(Cursor& cursor, const Read& read) {
  const bool parenthesized = cursor.accept("(");
  read();
  while (cursor.accept(",")) read();
  if (parenthesized) cursor.expect(")");
}

}  // namespace bergy::sql
