#include "sql/wording.h"

#include <duckdb/parser/query_error_context.hpp>

#include <algorithm>
#include <map>
#include <utility>

#include "base/formatted.h"
#include "base/text.h"

namespace bergy::sql {
namespace {

thread_local const TypedStatement* running_statement = nullptr;

/// DuckDB suggests the function that is spelt most alike, such as `sin` for `size`.
std::optional<std::string_view> counterpart_of_spark_function(const std::string& name) {
  static const std::map<std::string, std::string_view> kCounterparts = {
      {"array_join", "array_to_string(list, separator)"},
      {"array_max", "list_max(list)"},
      {"array_min", "list_min(list)"},
      {"collect_list", "list(value)"},
      {"collect_set", "list(DISTINCT value)"},
      {"date_format", "strftime(time, '%Y-%m-%d')"},
      {"explode", "unnest(list)"},
      {"from_unixtime", "to_timestamp(seconds)"},
      {"get_json_object", "json_extract_string(json, path)"},
      {"nvl", "coalesce(value, other)"},
      {"percentile", "quantile_cont(value, fraction)"},
      {"percentile_approx", "approx_quantile(value, fraction)"},
      {"size", "len(list), or cardinality(map)"},
      {"sort_array", "list_sort(list)"},
      {"to_date", "CAST(value AS DATE), or strptime(text, format)"},
      {"unix_timestamp", "epoch(time)"}};
  const auto found = kCounterparts.find(to_lower(name));
  return found == kCounterparts.end() ? std::nullopt : std::optional(found->second);
}

std::string with_better_hint(std::string message) {
  constexpr std::string_view kBeforeName = "Function with name ";
  constexpr std::string_view kStutter = "Candidate bindings: : ";
  if (const size_t at = message.find(kStutter); at != std::string::npos)
    message.erase(at + kStutter.size() - 2, 2);
  const size_t before = message.find(kBeforeName);
  const size_t end = message.find(" does not exist!");
  if (before == std::string::npos || end == std::string::npos || end < before + kBeforeName.size())
    return message;
  const std::string name = message.substr(before + kBeforeName.size(), end - before - kBeforeName.size());
  const std::optional<std::string_view> counterpart = counterpart_of_spark_function(name);
  if (!counterpart) return message;
  return formatted("there is no function {}, since the functions are DuckDB's; use {}", name, *counterpart);
}

}  // namespace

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
  std::string message = with_better_hint(whole.substr(0, quote));
  const auto position = error.ExtraInfo().find("position");
  if (quote == std::string::npos || running_statement == nullptr || position == error.ExtraInfo().end())
    return message;
  return running_statement->pointing_at(std::stoull(position->second), message);
}

}  // namespace bergy::sql
