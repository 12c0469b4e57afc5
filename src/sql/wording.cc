#include "sql/wording.h"

#include <duckdb/parser/query_error_context.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace bergy::sql {
namespace {

thread_local const TypedStatement* running_statement = nullptr;

std::string without_stutter(std::string message) {
  constexpr std::string_view kStutter = "Candidate bindings: : ";
  if (const size_t at = message.find(kStutter); at != std::string::npos)
    message.erase(at + kStutter.size() - 2, 2);
  return message;
}

/// The function that has no form for a variant among its arguments, if that is the error.
std::optional<std::string> function_given_variant(const duckdb::ErrorData& error) {
  const auto& details = error.ExtraInfo();
  const auto call = details.find("call");
  const auto name = details.find("name");
  if (call == details.end() || name == details.end() || call->second.find("VARIANT") == std::string::npos ||
      name->second.starts_with("variant_"))
    return std::nullopt;
  return name->second;
}

}  // namespace

std::string cannot_take_variants(const std::string& function) {
  return function +
         " cannot take variants; cast them to their type first, as in v.price::DOUBLE or v.tags::VARCHAR[]";
}

TypedStatement::TypedStatement(Tokens tokens, int line, const TableNamer& name_table)
    : tokens_(tokens),
      line_(line),
      translation_(translate_with_origins(tokens, name_table)),
      outer_(std::exchange(running_statement, this)) {}

TypedStatement::~TypedStatement() { running_statement = outer_; }

std::string TypedStatement::pointing_at(size_t offset, const std::string& message) const {
  const auto& origins = translation_.origins;
  const auto after = std::ranges::upper_bound(origins, offset, {}, &std::pair<size_t, size_t>::first);
  if (after == origins.begin()) return message;
  const size_t index = std::prev(after)->second;
  // With these blank lines, the line that DuckDB names is the script's.
  const std::string lines_above(std::max(line_, 1) - 1, '\n');
  const size_t typed_offset = source_text(tokens_.first(index + 1)).size() - tokens_[index].text.size();
  return duckdb::QueryErrorContext::Format(lines_above + source_text(tokens_), message,
                                           lines_above.size() + typed_offset);
}

std::string reworded(const duckdb::ErrorData& error) {
  const std::string& whole = error.RawMessage();
  const size_t quote = whole.find("\n\nLINE ");
  std::string message = without_stutter(whole.substr(0, quote));
  if (const auto function = function_given_variant(error)) message = cannot_take_variants(*function);
  const auto position = error.ExtraInfo().find("position");
  if (quote == std::string::npos || running_statement == nullptr || position == error.ExtraInfo().end())
    return message;
  return running_statement->pointing_at(std::stoull(position->second), message);
}

}  // namespace bergy::sql
