#include "sql/dialect/parameters.h"

#include "sql/dialect/tokens.h"

namespace bergy::sql {
namespace {

bool starts_parameter(Tokens tokens, size_t i) {
  return tokens[i].is("?") || tokens[i].kind == TokenKind::kParameter || starts_colon_parameter(tokens, i);
}

}  // namespace

std::string replace_parameters(std::string_view text,
                               const std::function<std::string(const std::string& name)>& literal) {
  const std::vector<Token> tokens = tokenize(text);
  std::string replaced;
  size_t copied = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!starts_parameter(tokens, i)) continue;
    replaced += text.substr(copied, tokens[i].offset - copied);
    const std::string name = tokens[i].is(":") ? tokens[++i].text : tokens[i].text.substr(1);
    // The spaces keep it from joining the token on either side.
    replaced += ' ' + literal(name) + ' ';
    copied = tokens[i].offset + tokens[i].text.size();
  }
  return replaced.append(text.substr(copied));
}

size_t start_of_only_row(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  if (tokens.size() < 2 || !tokens[0].is("INSERT") || !tokens[1].is("INTO")) return 0;
  size_t row = 0;
  for (; row < tokens.size() && !tokens[row].is("VALUES"); ++row) {
    if (starts_parameter(tokens, row) || tokens[row].is_any("SELECT FROM WITH")) return 0;
  }
  if (++row >= tokens.size() || !tokens[row].is("(")) return 0;
  int depth = 0;
  for (size_t i = row; i < tokens.size(); ++i) {
    // A subquery may be meant to see the rows before.
    if (tokens[i].is_any("SELECT FROM")) return 0;
    depth += (tokens[i].opens() ? 1 : 0) - (tokens[i].closes() ? 1 : 0);
    if (depth == 0) return i + 1 == tokens.size() ? tokens[row].offset : 0;
  }
  return 0;
}

bool controls_transaction(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  return !tokens.empty() && tokens[0].is_any("BEGIN START COMMIT END ROLLBACK ABORT");
}

}  // namespace bergy::sql
