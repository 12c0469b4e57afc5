// Respells the tokens of Spark's SQL that DuckDB's grammar would refuse, or read as something else.
#pragma once

#include <string_view>
#include <vector>

#include "sql/dialect/tokens.h"

namespace bergy::sql::spark {

/// Begins the names that hide Spark's types, literals and some of its functions from DuckDB's parser.
inline constexpr std::string_view kMark = "spark:";
/// Ends the name of a function that had IGNORE NULLS.
inline constexpr std::string_view kIgnoresNulls = " ignore nulls";
/// DuckDB's parse tree does not keep LATERAL, so `LATERAL (q)` selects all of `q` under this alias.
inline constexpr std::string_view kLateralAlias = "spark:lateral";
/// In bergy's own dialect, gives the rows of the generator that its first argument names, as a list.
inline constexpr const char* kGeneratedRows = "__bergy_spark_rows";

enum class Piece : uint8_t { kStatement, kQueryOrExpression, kTables };

struct Respelt {
  std::vector<Token> tokens;
  /// For each, the index of the typed token that it stands for.
  std::vector<size_t> origins;
};

/// If the tokens are in bergy's dialect, this changes only forms of Spark's that mean nothing to DuckDB.
Respelt respell(Tokens tokens, Piece piece);

/// Puts the names in place of each `IDENTIFIER('a.b')`.
std::vector<Token> with_identifiers_resolved(Tokens tokens);

/// Writes tokens, and notes where they came from.
class TokenWriter {
 public:
  explicit TokenWriter(Tokens typed) : typed_(typed) {}

  /// What follows stands for this token, which is one of the typed ones.
  void at(const Token& typed) { origin_ = &typed - typed_.data(); }
  void add(Token token);
  /// Words and symbols, separated by spaces.
  void add_words(std::string_view words);
  void add_name(std::string_view name) { add({TokenKind::kQuotedName, quote_name(name), " "}); }
  void add_string(std::string_view text) { add({TokenKind::kString, quote_string(text), " "}); }

  Respelt result;

 private:
  Tokens typed_;
  size_t origin_ = 0;
};

struct LateralView {
  bool is_outer = false;
  std::string generator;
  Tokens arguments;
  std::string alias;
  std::vector<std::string> columns;

  /// Reads what follows LATERAL VIEW.
  explicit LateralView(Cursor& cursor);
  /// The join's words, and what follows the table that it joins.
  void write_start(TokenWriter& out) const;
  void write_end(TokenWriter& out) const;
};

Respelt respell_borrowed_forms(Tokens tokens);
/// The last step of `respell` in Spark's dialect.
Respelt spell_out_joins(const Respelt& respelt, bool starts_with_table);

}  // namespace bergy::sql::spark
