#include "sql/dialect/script.h"

#include <algorithm>

#include "sql/dialect/tokens.h"

namespace bergy::sql {

std::vector<Statement> split_script(std::string_view script, Dialect dialect) {
  const std::vector<Token> tokens = tokenize(script, dialect);
  std::vector<Statement> statements;
  int line = 1;
  size_t counted = 0;
  for (auto first = tokens.begin(); first != tokens.end();) {
    const auto end = std::find_if(first, tokens.end(), [](const Token& token) { return token.is(";"); });
    if (first != end) {
      line += static_cast<int>(std::ranges::count(script.substr(counted, first->offset - counted), '\n'));
      counted = first->offset;
      statements.push_back({source_text(Tokens(first, end)), line});
    }
    first = end == tokens.end() ? end : end + 1;
  }
  return statements;
}

bool is_complete(std::string_view script, Dialect dialect) {
  const std::vector<Token> tokens = tokenize(script, dialect);
  return tokens.empty() || tokens.back().is(";");
}

}  // namespace bergy::sql
