#include "sql/session/completion.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/scans.h"
#include "bergy/error.h"

namespace bergy::sql {
namespace {

constexpr std::string_view kKeywords =
    "ADD ALTER AND AS BEGIN BETWEEN BIGINT BINARY BOOLEAN BRANCH BY CALL CASE CAST COLUMN COMMENT COMMIT "
    "COPY CREATE DATE DECIMAL DEFAULT DELETE DESCRIBE DISTINCT DOUBLE DROP DROPPED ELSE END EXISTS "
    "EXPLAIN FIELD FROM GROUP HAVING IDENTIFIER IF INSERT INT INTO JOIN LEFT LIKE LIMIT LOCATION "
    "MAINTENANCE MATCHED MERGE NAMESPACE NAMESPACES NOT NULL OR ORDER ORDERED OVERWRITE PARTITION "
    "PARTITIONED PURGE RENAME REPLACE ROLLBACK RUNS SELECT SET SHOW SOURCE STRING TABLE TABLES TAG "
    "TBLPROPERTIES THEN TIMESTAMP TIMESTAMPTZ TRUNCATE UNDROP UNION UPDATE USE USING VALUES VERSION VIEW "
    "VIEWS WHEN WHERE WITH WRITE";

using Candidates = std::set<std::string>;

void add_contents(Workspace& workspace, const Namespace& parent, const std::string& prefix,
                  Candidates& candidates) {
  Catalog& catalog = workspace.catalog();
  if (!workspace.sees_namespace(parent)) return;
  for (const Identifier& table : unless_forbidden([&] { return workspace.list_tables(parent); }))
    candidates.insert(prefix + display_name(table.name));
  for (const Identifier& view : unless_forbidden([&] { return catalog.list_views(parent); }))
    candidates.insert(prefix + display_name(view.name));
}

/// What may follow `qualifier.`, if that is a namespace or a table.
void add_members(Workspace& workspace, const std::string& qualifier, Candidates& candidates) {
  const Name name = parse_name(qualifier);
  add_contents(workspace, workspace.namespace_named(name), qualifier + ".", candidates);
  if (!workspace.sees_table(workspace.table_named(name))) return;
  for (const std::string& suffix : metadata_table_names()) candidates.insert(qualifier + "." + suffix);
}

/// The columns of every table that the text names.
void add_columns(Workspace& workspace, std::string_view text, const std::string& prefix,
                 Candidates& candidates) {
  const std::vector<Token> tokens = tokenize(text);
  for (Cursor cursor(tokens); !cursor.at_end();) {
    if (!cursor.next().is_any("FROM JOIN INTO UPDATE TABLE USING") || !cursor.peek().is_name()) continue;
    const Identifier table = workspace.table_named(cursor.expect_name());
    if (!workspace.sees_table(table)) continue;
    const TableState state = workspace.state_of(table);
    for (const Field& field : state.metadata->schema().fields)
      candidates.insert(prefix + display_name(field.name));
  }
}

}  // namespace

std::vector<std::string> complete(Workspace& workspace, std::string_view text, std::string_view word,
                                  std::span<const std::string> others) {
  const std::string typed = to_lower(word);
  const size_t dot = word.rfind('.');
  const std::string prefix(word.substr(0, dot + 1));
  Candidates candidates(others.begin(), others.end());
  for (const Token& keyword : tokenize(kKeywords)) {
    candidates.insert(!word.empty() && word == typed ? to_lower(keyword.text) : keyword.text);
  }
  try {
    add_contents(workspace, workspace.current_namespace(), "", candidates);
    for (const Namespace& name : workspace.namespaces_below({})) candidates.insert(display_name(name.levels));
    if (!prefix.empty()) add_members(workspace, prefix.substr(0, dot), candidates);
    add_columns(workspace, text, prefix, candidates);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Half-typed names and damaged tables just offer less; running the statement reports them.
  }
  std::vector<std::string> matches;
  std::ranges::copy_if(candidates, std::back_inserter(matches),
                       [&](const std::string& candidate) { return to_lower(candidate).starts_with(typed); });
  return matches;
}

}  // namespace bergy::sql
