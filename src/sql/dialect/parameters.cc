#include "sql/dialect/parameters.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"

namespace bergy::sql {
namespace {

bool is_placeholder(const Token& token) { return token.kind == TokenKind::kParameter; }

}  // namespace

NumberedScript number_placeholders(std::string_view script, Dialect dialect) {
  const std::vector<Token> tokens = tokenize(script, dialect);
  NumberedScript numbered;
  std::unordered_map<std::string, size_t> numbers;
  size_t copied = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is("?") && !is_placeholder(tokens[i]) && !starts_colon_parameter(tokens, i)) continue;
    numbered.text += script.substr(copied, tokens[i].offset - copied);
    std::string name = tokens[i].is(":") ? tokens[++i].text : tokens[i].text.substr(1);
    if (name.empty()) name = std::to_string(numbers.size() + 1);
    const auto [entry, is_new] = numbers.emplace(name, numbers.size() + 1);
    if (is_new) numbered.names.push_back(std::move(name));
    // The spaces keep it from joining the token on either side.
    numbered.text += " $" + std::to_string(entry->second) + ' ';
    copied = tokens[i].offset + tokens[i].text.size();
  }
  numbered.text += script.substr(copied);
  return numbered;
}

std::optional<size_t> placeholder_index(const Token& token) {
  if (!is_placeholder(token)) return std::nullopt;
  const int64_t number = parse_integer(std::string_view(token.text).substr(1)).value_or(0);
  return number > 0 ? std::optional(static_cast<size_t>(number - 1)) : std::nullopt;
}

std::optional<size_t> start_of_only_row(Tokens statement) {
  if (!Cursor(statement).looking_at("INSERT INTO")) return std::nullopt;
  size_t row = 0;
  for (; row < statement.size() && !statement[row].is("VALUES"); ++row) {
    if (is_placeholder(statement[row]) || statement[row].is_any("SELECT FROM WITH")) return std::nullopt;
  }
  if (++row >= statement.size() || !statement[row].is("(")) return std::nullopt;
  int depth = 0;
  for (size_t i = row; i < statement.size(); ++i) {
    // A subquery may be meant to see the rows before.
    if (statement[i].is_any("SELECT FROM")) return std::nullopt;
    depth += (statement[i].opens() ? 1 : 0) - (statement[i].closes() ? 1 : 0);
    if (depth == 0) return i + 1 == statement.size() ? std::optional(row) : std::nullopt;
  }
  return std::nullopt;
}

bool inserts_bare_placeholders(Tokens statement) {
  const std::optional<size_t> row = start_of_only_row(statement);
  if (!row) return false;
  const Tokens cells = statement.subspan(*row + 1, statement.size() - *row - 2);
  return std::ranges::all_of(split_at_commas(cells), [](Tokens cell) {
    return cell.size() == 1 || std::ranges::none_of(cell, is_placeholder);
  });
}

bool is_query(Tokens statement) {
  Cursor cursor(statement);
  if (cursor.accept("EXPLAIN") && !cursor.accept_any("ANALYZE ANALYSE")) return !cursor.looking_at("(");
  if (cursor.looking_at("WITH") &&
      !cursor.take_until("INSERT DELETE UPDATE MERGE INTO SET SELECT FROM").back().closes())
    return false;
  return cursor.peek().is_any("SELECT FROM VALUES TABLE ( SHOW DESCRIBE DESC SUMMARIZE PIVOT UNPIVOT");
}

}  // namespace bergy::sql
