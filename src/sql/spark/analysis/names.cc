// Finds what a name in an expression stands for, by Spark's rules.
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "sql/spark/analysis/function_table.h"
#include "sql/spark/syntax/respell.h"

namespace bergy::sql::spark {
namespace {

void keep_only_match(std::optional<Typed>& found, const Typed& candidate) {
  if (found && !found->node->Equals(*candidate.node))
    throw InvalidInputError(formatted("the name {} is ambiguous; put its table's before it", candidate.name));
  found = candidate;
}

/// The column that `parts[position]` names, with the name of its table before that.
std::optional<Typed> column_at(const Scope& scope, const duckdb::vector<std::string>& parts,
                               size_t position) {
  std::optional<Typed> found;
  for (const bool hidden : {false, true}) {
    for (const Column& column : scope.columns) {
      if (position >= parts.size() || column.is_hidden != hidden ||
          !equals_ignoring_case(column.value.name, parts[position]))
        continue;
      if (position == 0 ? !column.needs_table : equals_ignoring_case(column.table, parts[position - 1]))
        keep_only_match(found, column.value);
    }
    if (found) break;
  }
  return found;
}

std::optional<Typed> alias_named(const Scope& scope, const std::string& name) {
  std::optional<Typed> found;
  for (const Typed& alias : scope.aliases) {
    if (equals_ignoring_case(alias.name, name)) keep_only_match(found, alias);
  }
  return found;
}

/// Also gives how many of the parts it took. The others are fields.
std::optional<std::pair<Typed, size_t>> find_in_scope(Analyzer& analyzer, const Scope& scope,
                                                      const duckdb::vector<std::string>& parts) {
  if (const auto column = column_at(scope, parts, 1)) return std::pair(*column, 2);
  std::optional<Typed> found = scope.prefers_aliases ? alias_named(scope, parts[0]) : std::nullopt;
  const auto is_key = [&](const Typed& column) {
    return std::ranges::any_of(scope.keys,
                               [&](const auto& key) { return key.second.node->Equals(*column.node); });
  };
  if (!found || !scope.keys.empty()) {
    if (const auto column = column_at(scope, parts, 0); column && (!found || is_key(*column)))
      return std::pair(*column, 1);
  }
  if (!found) found = alias_named(scope, parts[0]);
  if (found) {
    analyzer.duck("row($1, $1)", LogicalType::INVALID,
                  {*found});  // Refuses one that would be computed anew, as `rand()`.
    return std::pair(*found, 1);
  }
  // After the names of a catalog and a namespace.
  for (size_t position = 2; position < parts.size(); ++position) {
    if (const auto column = column_at(scope, parts, position)) return std::pair(*column, position + 1);
  }
  return std::nullopt;
}

/// As in Spark, a struct that is NULL becomes one of NULLs.
Typed without_field(Analyzer& analyzer, const Typed& whole, const std::string& unwanted) {
  Arguments fields;
  for (const auto& [name, type] : duckdb::StructType::GetChildTypes(whole.type)) {
    if (!equals_ignoring_case(name, unwanted)) fields.push_back(analyzer.field(whole, name));
  }
  if (fields.empty()) refuse("EXCEPT of every field of " + whole.name);
  Typed rest = make_struct(analyzer, fields);
  rest.name = rest.text = whole.name;
  return rest;
}

}  // namespace

std::optional<Typed> find_column(Analyzer& analyzer, const duckdb::vector<std::string>& parts,
                                 const Scope& scope) {
  const auto found = find_in_scope(analyzer, scope, parts);
  if (!found) return scope.outer == nullptr ? std::nullopt : find_column(analyzer, parts, *scope.outer);
  auto [value, taken] = *found;
  value.name = value.text = parts[taken - 1];
  value.is_literal = false;
  for (; taken < parts.size(); ++taken) value = analyzer.field(value, parts[taken]);
  return value;
}

void throw_no_such_column(const duckdb::vector<std::string>& parts, const Scope& scope) {
  std::vector<std::string> names;
  for (const Column& column : scope.columns) names.push_back(column.value.name);
  const std::optional<std::string> closest = closest_name(parts.back(), names);
  throw InvalidInputError(
      formatted("there is no column {}{}", join(parts, "."),
                closest && parts.size() == 1 ? formatted("; did you mean {}?", *closest) : ""));
}

Typed Analyzer::field(const Typed& container, const std::string& name) {
  Typed result;
  if (container.is(LogicalTypeId::STRUCT)) {
    const auto& fields = duckdb::StructType::GetChildTypes(container.type);
    const auto found = std::ranges::find_if(
        fields, [&](const auto& each) { return equals_ignoring_case(each.first, name); });
    if (found == fields.end()) throw InvalidInputError(formatted("{} has no field {}", container.text, name));
    result = duck("struct_extract($1, $2)", found->second, {container, literal(Datum(found->first))});
  } else if (container.is(LogicalTypeId::LIST) &&
             duckdb::ListType::GetChildType(container.type).id() == LogicalTypeId::STRUCT) {
    const Typed element =
        field({container.node, duckdb::ListType::GetChildType(container.type), container.text}, name);
    result = duck("list_transform($1, lambda e: struct_extract(e, $2))", LogicalType::LIST(element.type),
                  {container, literal(Datum(name))});
  } else if (container.is(LogicalTypeId::MAP)) {
    result = call("element_at", {container, literal(Datum(name))});
  } else {
    throw InvalidInputError(
        formatted("{} is a {}, and has no field {}", container.text, spark_name(container.type), name));
  }
  result.name = name;
  result.text = container.text + "." + name;
  return result;
}

Arguments Analyzer::star(const Parsed& parsed, const Scope& scope) {
  const duckdb::StarExpression everything;
  const auto& star = parsed.GetExpressionClass() == duckdb::ExpressionClass::STAR
                         ? parsed.Cast<duckdb::StarExpression>()
                         : everything;
  if (star.columns || star.expr || !star.replace_list.empty() || !star.rename_list.empty())
    refuse(star.ToString());
  Arguments values;
  for (const Column& column : scope.columns) {
    const bool is_meant = star.relation_name.empty() ? !column.needs_table
                                                     : equals_ignoring_case(column.table, star.relation_name);
    if (is_meant && !column.is_hidden) values.push_back(column.value);
  }
  if (values.empty()) {
    const std::optional<Typed> whole = find_column(*this, {star.relation_name}, scope);
    if (!whole || !whole->is(LogicalTypeId::STRUCT))
      throw InvalidInputError(formatted("{} stands for no columns", star.ToString()));
    for (const auto& [name, type] : duckdb::StructType::GetChildTypes(whole->type))
      values.push_back(field(*whole, name));
  }
  Arguments originals = values;
  for (const duckdb::QualifiedColumnName& excluded : star.exclude_list) {
    duckdb::vector<std::string> parts{excluded.catalog, excluded.schema, excluded.table, excluded.column};
    parts.erase(parts.begin(), std::ranges::find_if_not(parts, &std::string::empty));
    const std::optional<Typed> column = find_column(*this, parts, scope);
    if (!column) throw_no_such_column(parts, scope);
    const auto position_of = [&](const Typed& wanted) {
      return std::ranges::find_if(originals,
                                  [&](const Typed& each) { return each.node->Equals(*wanted.node); }) -
             originals.begin();
    };
    if (const auto position = position_of(*column); position < std::ssize(values)) {
      values.erase(values.begin() + position);
      originals.erase(originals.begin() + position);
      continue;
    }
    parts.pop_back();
    const std::optional<Typed> owner = parts.empty() ? std::nullopt : find_column(*this, parts, scope);
    if (!owner || !owner->is(LogicalTypeId::STRUCT) || position_of(*owner) == std::ssize(values))
      refuse("EXCEPT of anything but a column of the *, or a field directly in one,");
    Typed& rest = values[position_of(*owner)];
    rest = without_field(*this, rest, excluded.column);
  }
  return values;
}

}  // namespace bergy::sql::spark
