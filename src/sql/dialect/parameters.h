// Finds a statement's placeholders, and what else a driver must know before it runs one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/dialect/tokens.h"

namespace bergy::sql {

struct NumberedScript {
  /// Its only placeholders are `$1`, `$2` and so on. Quotes and comments are as they were.
  std::string text;
  /// For each of those: the name of `:name` or `$name`, or the position of `?` or `$3`, from 1, in digits.
  std::vector<std::string> names;
};

NumberedScript number_placeholders(std::string_view script, Dialect dialect = Dialect::kBergy);

/// From 0, if the token is one of a NumberedScript's placeholders.
std::optional<size_t> placeholder_index(const Token& token);

/// For `INSERT INTO ... VALUES (...)` with one row, which has all its placeholders, the token at which that
/// row starts. Such a statement can take many rows at once.
std::optional<size_t> start_of_only_row(Tokens statement);
/// Whether it is such a statement, and each placeholder is a whole cell. Its rows can then come as columns.
bool inserts_bare_placeholders(Tokens statement);

/// Whether it can only read, even if it is mistyped further on.
bool is_query(Tokens statement);

}  // namespace bergy::sql
