#include "sql/views.h"

#include <algorithm>
#include <format>
#include <set>

#include "bergy/error.h"
#include "format/text.h"

namespace bergy::sql {
namespace {

/// Spark's statements around DuckDB's expressions.
constexpr std::string_view kDialect = "bergy";
/// The query's own names for its columns. A `*` in it finds more, or others, once its table has evolved.
constexpr const char* kColumnNames = "bergy.query-column-names";

}  // namespace

ViewDefinition define_view(const CreateView& create, std::vector<Field> columns,
                           Namespace default_namespace) {
  if (!create.columns.empty() && create.columns.size() != columns.size()) {
    throw InvalidInputError(std::format("the view names {} columns, but its query has {}",
                                        create.columns.size(), columns.size()));
  }
  std::vector<std::string> names;
  std::set<std::string> distinct;
  for (size_t i = 0; i < columns.size(); ++i) {
    names.push_back(quote_name(columns[i].name));
    distinct.insert(format::to_lower(columns[i].name));
    if (create.columns.empty()) continue;
    columns[i].name = create.columns[i].name;
    columns[i].doc = create.columns[i].doc;
  }
  Properties properties = create.properties;
  properties[kColumnNames] = distinct.size() == names.size() ? format::join(names, ",") : "";
  return {.schema = {std::move(columns)},
          .queries = {{source_text(create.query), std::string(kDialect)}},
          .default_namespace = std::move(default_namespace),
          .properties = std::move(properties)};
}

const ViewQuery& closest_query(const ViewDefinition& view) {
  for (const std::string_view dialect : {kDialect, std::string_view("duckdb"), std::string_view("spark")}) {
    for (const ViewQuery& query : view.queries) {
      if (format::equals_ignoring_case(query.dialect, dialect)) return query;
    }
  }
  if (view.queries.empty()) throw UnsupportedError("the view has no query in SQL");
  return view.queries.front();
}

std::string query_of(const ViewDefinition& view, const TableNamer& name_table) {
  const ViewQuery& query = closest_query(view);
  std::vector<Token> tokens = tokenize(query.sql);
  while (!tokens.empty() && tokens.back().is(";")) tokens.pop_back();
  require_well_formed(tokens);
  for (Token& token : tokens) {
    // In Spark these are strings, and DuckDB would take one for a column if it could.
    if (format::equals_ignoring_case(query.dialect, "spark") && token.text.starts_with('"')) {
      token = {TokenKind::kString, quote_string(token.value()), token.space};
    }
  }

  std::vector<std::string> columns;
  const auto names = view.properties.find(kColumnNames);
  if (query.dialect == kDialect && names != view.properties.end()) {
    for (const Token& name : tokenize(names->second)) {
      if (name.is_name()) columns.push_back(quote_name(name.value()));
    }
  }
  if (columns.size() != view.schema.fields.size()) {
    columns.clear();
    while (columns.size() < view.schema.fields.size())
      columns.push_back(std::format("#{}", columns.size() + 1));
  }
  return std::format("SELECT {} FROM ({})", format::join(columns, ", "), translate(tokens, name_table));
}

Properties visible_properties(const ViewDefinition& view) {
  Properties properties = view.properties;
  properties.erase(kColumnNames);
  return properties;
}

}  // namespace bergy::sql
