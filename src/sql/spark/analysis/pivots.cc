// PIVOT as a grouping with filtered aggregates, and UNPIVOT as a generator.
#include <duckdb/parser/parsed_expression_iterator.hpp>

#include "base/formatted.h"
#include "sql/spark/analysis/function_table.h"
#include "sql/spark/analysis/queries.h"

namespace bergy::sql::spark {
namespace {

void drop_columns_read_by(const Typed& reader, Arguments& columns) {
  duckdb::ParsedExpressionIterator::VisitExpression<duckdb::ColumnRefExpression>(
      *reader.node, [&](const duckdb::ColumnRefExpression& read) {
        std::erase_if(columns, [&](const Typed& column) { return column.node->Equals(read); });
      });
}

std::string heading_of(Analyzer& analyzer, const Typed& wanted) {
  const std::optional<Datum> text = analyzer.constant(analyzer.cast(wanted, LogicalType::VARCHAR));
  if (!text) refuse(formatted("{} as a value of PIVOT", wanted.text));
  return text->IsNull() ? "null" : text->ToString();
}

Relation pivot(Analyzer& analyzer, duckdb::PivotRef& parsed, Relation source, const Scope& scope) {
  const duckdb::PivotColumn& pivot = parsed.pivots.front();
  if (pivot.pivot_expressions.size() != 1) refuse("PIVOT on several columns");
  const Typed key = analyzer.operand(*pivot.pivot_expressions.front(), scope);
  Arguments values = source.values();
  drop_columns_read_by(key, values);
  // For such types Spark aggregates each key's rows first, and so has NULL, and no count of 0, for a key
  // without any.
  bool lacks_absent_keys = true;
  for (const Node& aggregate : parsed.aggregates) {
    const Typed value = analyzer.expression(*aggregate, scope);
    drop_columns_read_by(value, values);
    lacks_absent_keys = lacks_absent_keys && (is_number(value.type) || value.is(LogicalTypeId::BOOLEAN));
  }
  const Arguments groups = values;
  for (const duckdb::PivotColumnEntry& entry : pivot.entries) {
    const Typed wanted = analyzer.operand(*entry.expr, {});
    const Typed matches = compare(analyzer, duckdb::ExpressionType::COMPARE_NOT_DISTINCT_FROM, key,
                                  analyzer.cast(wanted, key.type));
    for (const Node& aggregate : parsed.aggregates) {
      const auto* function = aggregate->GetExpressionClass() == duckdb::ExpressionClass::FUNCTION
                                 ? &aggregate->Cast<duckdb::FunctionExpression>()
                                 : nullptr;
      const std::string name =
          function == nullptr ? "" : function->function_name.substr(function->function_name.find(':') + 1);
      if (!is_aggregate(name) || function->filter) refuse("a PIVOT of anything but plain aggregates");
      const bool ignores_nulls =
          !lacks_absent_keys && (name.starts_with("first") || name.starts_with("last"));
      Typed value = analyzer.call({name, read_arguments(analyzer, function->children, scope), &scope,
                                   function->distinct, ignores_nulls, matches});
      const std::string label = aggregate->GetAlias().empty() ? value.text : aggregate->GetAlias();
      if (lacks_absent_keys)
        value = analyzer.duck("CASE WHEN bool_or($1) THEN $2 END", value.type, {matches, value});
      value.name = (entry.alias.empty() ? heading_of(analyzer, wanted) : entry.alias) +
                   (parsed.aggregates.size() > 1 ? "_" + label : "");
      values.push_back(std::move(value));
    }
  }
  Query query = select_from(std::move(source.node), values);
  duckdb::GroupByNode& grouping = query.node->Cast<duckdb::SelectNode>().groups;
  for (const Typed& group : groups) {
    if (grouping.grouping_sets.empty()) grouping.grouping_sets.emplace_back();
    grouping.grouping_sets.front().insert(grouping.group_expressions.size());
    grouping.group_expressions.push_back(require_groupable(group).copy());
  }
  return as_relation(analyzer, std::move(query));
}

Relation unpivot(Analyzer& analyzer, duckdb::PivotRef& parsed, Relation source, const Scope& scope) {
  if (parsed.unpivot_names.size() != 1) refuse("UNPIVOT into several columns");
  Arguments kept = source.values();
  Arguments labels;
  Arguments values;
  for (const duckdb::PivotColumnEntry& entry : parsed.pivots.front().entries) {
    values.push_back(analyzer.operand(*entry.expr, scope));
    drop_columns_read_by(values.back(), kept);
    labels.push_back(literal(Datum(entry.alias.empty() ? values.back().name : entry.alias)));
  }
  const LogicalType type = analyzer.unify(values, "UNPIVOT", false);
  kept.emplace_back(analyzer.duck("unnest([$all])", LogicalType::VARCHAR, labels)).name =
      parsed.pivots.front().unpivot_names.front();
  kept.emplace_back(analyzer.duck("unnest([$all])", type, values)).name = parsed.unpivot_names.front();
  Relation rows = as_relation(analyzer, select_from(std::move(source.node), kept));
  if (parsed.include_nulls) return rows;
  Query query = select_from(std::move(rows.node), rows.values());
  query.node->Cast<duckdb::SelectNode>().where_clause =
      analyzer.spark("$1 IS NOT NULL", {rows.columns.back().value}).copy();
  return as_relation(analyzer, std::move(query));
}

}  // namespace

Relation read_pivot(Analyzer& analyzer, duckdb::PivotRef& parsed, const Scope* outer) {
  if (parsed.pivots.size() != 1 || parsed.pivots.front().entries.empty() || !parsed.groups.empty())
    refuse("this form of PIVOT");
  Relation source = read_relation(analyzer, std::move(parsed.source), outer);
  const Scope scope{source.columns, outer};
  return parsed.unpivot_names.empty() ? pivot(analyzer, parsed, std::move(source), scope)
                                      : unpivot(analyzer, parsed, std::move(source), scope);
}

}  // namespace bergy::sql::spark
