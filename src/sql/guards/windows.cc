// Window functions whose frames or orders DuckDB takes a wrong shortcut for.
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/list.hpp>

#include "bergy/error.h"
#include "sql/guards/guards.h"
#include "sql/guards/plan_walk.h"

namespace bergy::sql {
namespace {

using duckdb::BoundWindowExpression;
using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::WindowBoundary;

ExpressionSlot same_for_all_rows() {
  return duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BOOLEAN(true));
}

/// The binder has made `key + offset` or `key - offset` of a RANGE's offset, and may have cast that.
bool is_zero_offset(duckdb::ClientContext& context, const duckdb::Expression& bound) {
  if (bound.GetExpressionClass() == ExpressionClass::BOUND_CAST)
    return is_zero_offset(context, *bound.Cast<duckdb::BoundCastExpression>().child);
  if (bound.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return false;
  const duckdb::Expression& offset = *bound.Cast<duckdb::BoundFunctionExpression>().children.back();
  duckdb::Value value;
  if (!offset.IsFoldable() || !duckdb::ExpressionExecutor::TryEvaluateScalar(context, offset, value) ||
      value.IsNull())
    return false;
  return value.type().IsNumeric()
             ? value.GetValue<double>() == 0
             : value.type() == duckdb::LogicalType::INTERVAL && value == duckdb::Value::INTERVAL(0, 0, 0);
}

/// `RANGE ... 0 PRECEDING` would leave out some of the row's peers.
void replace_zero_offset(duckdb::ClientContext& context, WindowBoundary& kind, ExpressionSlot& bound) {
  const bool has_offset =
      kind == WindowBoundary::EXPR_PRECEDING_RANGE || kind == WindowBoundary::EXPR_FOLLOWING_RANGE;
  if (!has_offset || !is_zero_offset(context, *bound)) return;
  kind = WindowBoundary::CURRENT_ROW_RANGE;
  bound.reset();
}

void guard_own_order(BoundWindowExpression& window) {
  if (window.ignore_nulls)
    throw UnsupportedError("a window function cannot have both its own ORDER BY and IGNORE NULLS");
  const bool starts_ahead = window.start == WindowBoundary::EXPR_FOLLOWING_ROWS ||
                            window.start == WindowBoundary::EXPR_FOLLOWING_RANGE ||
                            window.start == WindowBoundary::EXPR_FOLLOWING_GROUPS;
  if (starts_ahead && window.GetExpressionType() == ExpressionType::WINDOW_CUME_DIST)
    throw UnsupportedError("cume_dist with its own ORDER BY cannot have a frame that starts after the row");
  // DuckDB ignores a function's own order if the window's order starts with it, which breaks ties.
  if (window.orders.empty() || !window.arg_orders[0].expression->Equals(*window.orders[0].expression)) return;
  window.arg_orders.emplace(window.arg_orders.begin(), duckdb::OrderType::ASCENDING,
                            duckdb::OrderByNullType::NULLS_LAST, same_for_all_rows());
}

}  // namespace

void guard_windows(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  for_each_expression(plan, [&](const ExpressionSlot& expression) {
    if (expression->GetExpressionClass() != ExpressionClass::BOUND_WINDOW) return;
    auto& window = expression->Cast<BoundWindowExpression>();
    replace_zero_offset(context, window.start, window.start_expr);
    replace_zero_offset(context, window.end, window.end_expr);
    if (!window.arg_orders.empty()) guard_own_order(window);
    // With no partition and no order, first_value would ignore its frame.
    if (window.GetExpressionType() == ExpressionType::WINDOW_FIRST_VALUE && window.partitions.empty() &&
        window.orders.empty() && (window.start != WindowBoundary::UNBOUNDED_PRECEDING || window.end_expr))
      window.partitions.push_back(same_for_all_rows());
  });
}

}  // namespace bergy::sql
