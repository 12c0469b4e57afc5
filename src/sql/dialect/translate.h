// Turns Spark's SQL into DuckDB's, token by token.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "sql/dialect/tokens.h"

namespace bergy::sql {

/// Gives what DuckDB calls a table whose name has several parts.
using TableNamer = std::function<std::string(const Name&)>;

/// Rewrites a statement, a query or an expression from Spark's spelling to DuckDB's: table names,
/// time travel, backticks, types and literals. What DuckDB already takes is left as it was typed.
std::string translate(Tokens tokens, const TableNamer& name_table);

/// A statement in DuckDB's spelling, with the way back to what was typed.
struct Translation {
  std::string sql;
  /// For each piece that was rewritten or copied, in order: its offset in `sql`, and its first token's index.
  std::vector<std::pair<size_t, size_t>> origins;
};
Translation translate_with_origins(Tokens tokens, const TableNamer& name_table);

/// As `translate`, for what follows a FROM.
std::string translate_tables(Tokens tokens, const TableNamer& name_table);

/// Puts `alias.` before the expression's unqualified columns, outside subqueries.
std::vector<Token> qualify(Tokens tokens, const std::function<bool(const std::string&)>& is_column,
                           const std::string& alias);

/// Takes `AS alias` or `alias` after a table; empty if there is none.
std::string read_alias(Cursor& cursor);

/// Takes a snapshot's id, or the name of a branch or tag in quotes.
std::string read_version(Cursor& cursor);

}  // namespace bergy::sql
