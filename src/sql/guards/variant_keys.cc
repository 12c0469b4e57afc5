// One variant can be laid out in several ways, and DuckDB groups and sorts variants by their layout. It
// brings them to one layout for some clauses and not for others, and has no order of their values at all.

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_binder.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/formatted.h"
#include "bergy/error.h"
#include "sql/guards/guards.h"
#include "sql/guards/plan_walk.h"
#include "sql/variants/order.h"

namespace bergy::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::LogicalOperatorType;

/// Throws if it only has one inside.
bool is_variant_key(const duckdb::Expression& key, std::string_view use) {
  if (key.return_type.id() == duckdb::LogicalTypeId::VARIANT) return true;
  if (!duckdb::TypeVisitor::Contains(key.return_type, duckdb::LogicalTypeId::VARIANT)) return false;
  throw UnsupportedError(formatted("cannot {} a {}, which has a variant inside; cast that to its type first",
                                   use, key.return_type.ToString()));
}

void normalize_keys(duckdb::ClientContext& context, duckdb::vector<ExpressionSlot>& keys) {
  for (ExpressionSlot& key : keys) {
    if (is_variant_key(*key, "group or compare by"))
      duckdb::ExpressionBinder::PushCollation(context, key, duckdb::LogicalType::VARIANT());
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
    if (key.expression->return_type.id() == duckdb::LogicalTypeId::VARIANT)
      key.expression = variant_sort_key(context, std::move(key.expression));
  }
}

void refuse_extreme(const std::string& function, const duckdb::vector<ExpressionSlot>& arguments) {
  const bool is_by_other = function.starts_with("arg") || function.ends_with("_by");
  const bool is_extreme =
      function.find("min") != std::string::npos || function.find("max") != std::string::npos;
  const size_t key = is_by_other ? 1 : 0;
  if (is_extreme && key < arguments.size() &&
      is_variant_key(*arguments[key], "find the least or greatest of"))
    throw UnsupportedError(
        "cannot find the least or greatest of variants; cast them to their type first, as in "
        "max(v.price::DOUBLE)");
}

}  // namespace

void guard_variant_keys(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  for_each_operator(plan, [&](duckdb::LogicalOperator& step) {
    if (step.type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY)
      normalize_keys(context, step.Cast<duckdb::LogicalAggregate>().groups);
    if (step.type == LogicalOperatorType::LOGICAL_DISTINCT)
      normalize_distinct(context, step.Cast<duckdb::LogicalDistinct>().distinct_targets);
    if (step.type == LogicalOperatorType::LOGICAL_ORDER_BY)
      sort_by_value(context, step.Cast<duckdb::LogicalOrder>().orders);
  });
  for_each_expression(plan, [&](const ExpressionSlot& expression) {
    if (expression->GetExpressionClass() == ExpressionClass::BOUND_AGGREGATE) {
      auto& aggregate = expression->Cast<duckdb::BoundAggregateExpression>();
      refuse_extreme(aggregate.function.name, aggregate.children);
      if (aggregate.IsDistinct() || aggregate.function.name == "approx_count_distinct" ||
          aggregate.function.name == "mode")
        normalize_keys(context, aggregate.children);
      if (aggregate.order_bys) sort_by_value(context, aggregate.order_bys->orders);
    } else if (expression->GetExpressionClass() == ExpressionClass::BOUND_WINDOW) {
      auto& window = expression->Cast<duckdb::BoundWindowExpression>();
      if (window.aggregate) refuse_extreme(window.aggregate->name, window.children);
      sort_by_value(context, window.orders);
      sort_by_value(context, window.arg_orders);
    }
  });
}

}  // namespace bergy::sql
