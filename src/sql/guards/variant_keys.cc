// One variant can be laid out in several ways, and DuckDB groups and sorts variants by their layout. It
// brings them to one layout for some clauses and not for others, and has no order of their values at all.

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/function/aggregate/distributive_function_utils.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/operator/list.hpp>

#include <algorithm>

#include "bergy/error.h"
#include "sql/guards/guards.h"
#include "sql/guards/plan_walk.h"
#include "sql/variants/order.h"

namespace bergy::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::LogicalOperatorType;

void normalize_keys(duckdb::ClientContext& context, duckdb::vector<ExpressionSlot>& keys) {
  for (ExpressionSlot& key : keys) {
    if (is_variant_key(*key, "group or compare by")) make_variant_key(context, key);
  }
}

/// These keys are no part of the result, so one with variants inside can be a variant as a whole.
void normalize_distinct(duckdb::ClientContext& context, duckdb::vector<ExpressionSlot>& keys) {
  for (ExpressionSlot& key : keys) {
    if (duckdb::TypeVisitor::Contains(key->return_type, duckdb::LogicalTypeId::VARIANT))
      key =
          duckdb::BoundCastExpression::AddCastToType(context, std::move(key), duckdb::LogicalType::VARIANT());
  }
  normalize_keys(context, keys);
}

void sort_by_value(duckdb::ClientContext& context, duckdb::vector<duckdb::BoundOrderByNode>& keys) {
  for (duckdb::BoundOrderByNode& key : keys) {
    if (is_variant_key(*key.expression, "sort by"))
      key.expression = variant_sort_key(context, std::move(key.expression));
  }
}

/// GROUP BY ALL would show the key, in which 2.50 is 2.5. This shows a value of the group, as GROUP BY does.
void show_own_values(duckdb::ClientContext& context, duckdb::LogicalAggregate& step,
                     duckdb::LogicalOperator& plan) {
  for (size_t i = 0; i < step.groups.size(); ++i) {
    const duckdb::Expression& group = *step.groups[i];
    if (!is_variant_key(group, "group or compare by") || is_normalized_variant(group) || group.IsVolatile())
      continue;
    duckdb::vector<ExpressionSlot> arguments;
    arguments.push_back(group.Copy());
    step.expressions.push_back(duckdb::FunctionBinder(context).BindAggregateFunction(
        duckdb::FirstFunctionGetter::GetFunction(group.return_type), std::move(arguments)));
    for_each_expression(plan, [&](const ExpressionSlot& use) {
      if (use->GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return;
      auto& column = use->Cast<duckdb::BoundColumnRefExpression>();
      if (column.depth == 0 && column.binding == duckdb::ColumnBinding(step.group_index, i))
        column.binding = {step.aggregate_index, step.expressions.size() - 1};
    });
  }
}

/// The types of a query's columns, which a bound plan has only in its projections.
std::vector<duckdb::LogicalType> types_of_query(const duckdb::LogicalOperator& query) {
  if (query.type != LogicalOperatorType::LOGICAL_PROJECTION && !query.children.empty())
    return types_of_query(
        *query.children[query.type == LogicalOperatorType::LOGICAL_MATERIALIZED_CTE ? 1 : 0]);
  std::vector<duckdb::LogicalType> types;
  for (const ExpressionSlot& column : query.expressions) types.push_back(column->return_type);
  return types;
}

bool has_variant_inside(const duckdb::LogicalType& type) {
  return duckdb::TypeVisitor::Contains(type, duckdb::LogicalTypeId::VARIANT);
}

/// UNION, INTERSECT and EXCEPT drop repeated rows by their layout, so a DISTINCT goes above them.
void guard_set_operations(duckdb::unique_ptr<duckdb::LogicalOperator>& step) {
  for (auto& child : step->children) guard_set_operations(child);
  const auto* operation = dynamic_cast<duckdb::LogicalSetOperation*>(step.get());
  const bool is_union = step->type == LogicalOperatorType::LOGICAL_UNION;
  if (operation == nullptr || (is_union && operation->setop_all)) return;
  const std::vector<duckdb::LogicalType> types = types_of_query(*step);
  if (std::ranges::none_of(types, has_variant_inside)) return;
  duckdb::vector<ExpressionSlot> columns;
  for (const duckdb::LogicalType& type : types) {
    auto column = duckdb::make_uniq<duckdb::BoundColumnRefExpression>(
        type, duckdb::ColumnBinding(operation->table_index, columns.size()));
    if (!is_union) is_variant_key(*column, "use INTERSECT or EXCEPT on");
    columns.push_back(std::move(column));
  }
  if (operation->setop_all) return;
  auto distinct =
      duckdb::make_uniq<duckdb::LogicalDistinct>(std::move(columns), duckdb::DistinctType::DISTINCT);
  distinct->children.push_back(std::move(step));
  step = std::move(distinct);
}

void refuse_recursion_by_variants(const duckdb::LogicalRecursiveCTE& table) {
  const auto is_affected = [](const ExpressionSlot& key) { return has_variant_inside(key->return_type); };
  if (table.key_targets.empty()
          ? !table.union_all && std::ranges::any_of(types_of_query(table), has_variant_inside)
          : std::ranges::any_of(table.key_targets, is_affected))
    throw UnsupportedError(
        "WITH RECURSIVE cannot tell equal variants; use UNION ALL, or cast them to their type");
}

void normalize_if_compared(duckdb::ClientContext& context, const std::string& aggregate, bool is_distinct,
                           duckdb::vector<ExpressionSlot>& arguments) {
  if (is_distinct || aggregate == "approx_count_distinct" || aggregate == "mode")
    normalize_keys(context, arguments);
}

}  // namespace

void guard_variant_keys(duckdb::ClientContext& context, duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
  guard_set_operations(plan);
  for_each_operator(*plan, [&](duckdb::LogicalOperator& step) {
    if (step.type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY) {
      show_own_values(context, step.Cast<duckdb::LogicalAggregate>(), *plan);
      normalize_keys(context, step.Cast<duckdb::LogicalAggregate>().groups);
    }
    if (step.type == LogicalOperatorType::LOGICAL_DISTINCT) {
      auto& distinct = step.Cast<duckdb::LogicalDistinct>();
      normalize_distinct(context, distinct.distinct_targets);
      if (distinct.order_by) sort_by_value(context, distinct.order_by->orders);
    }
    if (step.type == LogicalOperatorType::LOGICAL_ORDER_BY)
      sort_by_value(context, step.Cast<duckdb::LogicalOrder>().orders);
    if (step.type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE)
      refuse_recursion_by_variants(step.Cast<duckdb::LogicalRecursiveCTE>());
  });
  for_each_expression(*plan, [&](const ExpressionSlot& expression) {
    if (expression->GetExpressionClass() == ExpressionClass::BOUND_AGGREGATE) {
      auto& aggregate = expression->Cast<duckdb::BoundAggregateExpression>();
      normalize_if_compared(context, aggregate.function.name, aggregate.IsDistinct(), aggregate.children);
      if (aggregate.order_bys) sort_by_value(context, aggregate.order_bys->orders);
    } else if (expression->GetExpressionClass() == ExpressionClass::BOUND_WINDOW) {
      auto& window = expression->Cast<duckdb::BoundWindowExpression>();
      if (window.aggregate)
        normalize_if_compared(context, window.aggregate->name, window.distinct, window.children);
      normalize_distinct(context, window.partitions);
      sort_by_value(context, window.orders);
      sort_by_value(context, window.arg_orders);
    } else if (expression->GetExpressionClass() == ExpressionClass::BOUND_FUNCTION) {
      auto& call = expression->Cast<duckdb::BoundFunctionExpression>();
      if (call.function.name == "hash") normalize_distinct(context, call.children);
    }
  });
}

}  // namespace bergy::sql
