// `GROUP BY x` groups by the collation of x, but `GROUP BY ALL` and an aggregate's DISTINCT forget it.
#include <duckdb/planner/expression/bound_aggregate_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression_binder.hpp>
#include <duckdb/planner/operator/logical_aggregate.hpp>

#include <algorithm>

#include "base/formatted.h"
#include "bergy/error.h"
#include "sql/guards/guards.h"
#include "sql/guards/plan_walk.h"

namespace bergy::sql {
namespace {

bool has_collation(duckdb::ClientContext& context, const duckdb::Expression& value) {
  if (value.return_type.id() != duckdb::LogicalTypeId::VARCHAR) return false;
  ExpressionSlot probe = duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value(value.return_type));
  return duckdb::ExpressionBinder::PushCollation(context, probe, value.return_type);
}

void guard_distinct(duckdb::ClientContext& context, duckdb::BoundAggregateExpression& call) {
  for (ExpressionSlot& argument : call.children) {
    if (!call.IsDistinct() || !has_collation(context, *argument)) continue;
    if (call.function.name != "count") {
      throw UnsupportedError(formatted(
          "{}(DISTINCT ...) cannot take text that has a collation; use SELECT DISTINCT in a subquery",
          call.function.name));
    }
    const duckdb::LogicalType type = argument->return_type;
    duckdb::ExpressionBinder::PushCollation(context, argument, type);
  }
}

}  // namespace

void guard_collated_groups(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  for_each_operator(plan, [&](duckdb::LogicalOperator& step) {
    if (step.type != duckdb::LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY) return;
    const auto& aggregate = step.Cast<duckdb::LogicalAggregate>();
    bool applies_collations = false;
    for (const ExpressionSlot& value : aggregate.expressions) {
      // Where DuckDB groups by a collation, it adds this aggregate to show one of the group's spellings.
      applies_collations |= value->GetAlias() == "__collated_group";
      guard_distinct(context, value->Cast<duckdb::BoundAggregateExpression>());
    }
    const auto is_collated = [&](const ExpressionSlot& group) { return has_collation(context, *group); };
    if (!applies_collations && std::ranges::any_of(aggregate.groups, is_collated))
      throw UnsupportedError("GROUP BY ALL cannot group text that has a collation; name the groups instead");
  });
}

}  // namespace bergy::sql
