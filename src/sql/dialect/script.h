// Splits SQL text into statements, and tells whether the last one is finished.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/dialect/dialect.h"

namespace bergy::sql {

struct Statement {
  /// Without its semicolon.
  std::string text;
  /// The line of its script on which it starts, from 1; 0 to keep lines out of messages.
  int line = 0;
  /// For a statement that a program wrote, whatever the session is set to.
  std::optional<Dialect> dialect;
};

/// Cuts at semicolons outside quotes and comments, and drops empty statements. It never throws:
/// an unclosed quote makes the rest one statement, which fails when it is run.
std::vector<Statement> split_script(std::string_view script, Dialect dialect = Dialect::kBergy);

/// Whether a shell may run the text: it ends with a semicolon, or holds only comments and space.
bool is_complete(std::string_view script, Dialect dialect = Dialect::kBergy);

}  // namespace bergy::sql
