// Visits every operator or expression of a DuckDB plan.
#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/logical_operator.hpp>

#include <functional>

namespace bergy::sql {

using ExpressionSlot = duckdb::unique_ptr<duckdb::Expression>;

/// Parents before their children.
void for_each_operator(duckdb::LogicalOperator& plan,
                       const std::function<void(duckdb::LogicalOperator&)>& visit);

/// Every expression of a bound plan at any depth, those of lambdas too, parents before their children.
/// `visit` may put another in its place.
void for_each_expression(duckdb::LogicalOperator& plan, const std::function<void(ExpressionSlot&)>& visit);

}  // namespace bergy::sql
