// Mends the places in a plan where DuckDB would take a TIMESTAMPTZ_NS for a TIMESTAMP_NS.
#include "sql/nanos/zoned_nanos.h"

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_comparison_join.hpp>
#include <duckdb/planner/operator/logical_copy_to_file.hpp>

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "bergy/error.h"
#include "sql/function_call.h"
#include "sql/guards/guards.h"
#include "sql/guards/plan_walk.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

bool compares_its_operands(const duckdb::Expression& expression) {
  const duckdb::ExpressionType type = expression.GetExpressionType();
  return expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_COMPARISON ||
         expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_BETWEEN ||
         type == duckdb::ExpressionType::COMPARE_IN || type == duckdb::ExpressionType::COMPARE_NOT_IN;
}

/// JSON's writer prints times by itself, and so without the offset.
void print_before_json(duckdb::ClientContext& context, ExpressionSlot& value) {
  if (!duckdb::TypeVisitor::Contains(value->return_type, is_zoned_nanos)) return;
  const duckdb::LogicalType printed =
      duckdb::TypeVisitor::VisitReplace(value->return_type, [](const duckdb::LogicalType& type) {
        return is_zoned_nanos(type) ? duckdb::LogicalType(duckdb::LogicalType::VARCHAR) : type;
      });
  value = duckdb::BoundCastExpression::AddCastToType(context, std::move(value), printed);
}

void guard_json(duckdb::ClientContext& context, ExpressionSlot& expression) {
  if (!expression->return_type.IsJSONType()) return;
  if (expression->GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION) {
    auto& call = expression->Cast<duckdb::BoundFunctionExpression>();
    if (!is_json_writer(call.function.name)) return;
    for (ExpressionSlot& argument : call.children) print_before_json(context, argument);
  } else if (expression->GetExpressionClass() == duckdb::ExpressionClass::BOUND_CAST) {
    auto& cast = expression->Cast<duckdb::BoundCastExpression>();
    if (!duckdb::TypeVisitor::Contains(cast.child->return_type, is_zoned_nanos)) return;
    print_before_json(context, cast.child);
    // A cast of text would take it for JSON already.
    expression = call_function(context, "to_json", std::move(cast.child));
  }
}

/// Parquet's writer and the names of partition folders would give UTC's clock time, with no zone.
void refuse_copy_without_zone(const duckdb::LogicalCopyToFile& copy) {
  for (size_t i = 0; i < copy.expected_types.size(); ++i) {
    const bool is_partition = std::ranges::count(copy.partition_columns, i) > 0;
    if ((!is_partition && copy.function.name != "parquet") ||
        !duckdb::TypeVisitor::Contains(copy.expected_types[i], is_zoned_nanos))
      continue;
    throw UnsupportedError(formatted(
        "COPY cannot write the zone of the TIMESTAMPTZ_NS in column {} to {}; cast it to TIMESTAMPTZ "
        "or VARCHAR, or write a table with CREATE TABLE ... AS",
        copy.names[i], is_partition ? "a folder's name" : "Parquet"));
  }
}

}  // namespace

bool is_json_writer(std::string_view function) {
  constexpr auto kWriters = std::to_array<std::string_view>(
      {"to_json", "json_quote", "json_array", "json_object", "array_to_json", "row_to_json"});
  return std::ranges::count(kWriters, function) > 0;
}

void guard_zoned_nanos(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  const auto saturate = [&](duckdb::Expression& operand) { saturate_cast_to_zoned_nanos(context, operand); };
  for_each_expression(plan, [&](ExpressionSlot& expression) {
    guard_json(context, expression);
    if (compares_its_operands(*expression))
      duckdb::ExpressionIterator::EnumerateChildren(*expression, saturate);
  });
  for_each_operator(plan, [&](duckdb::LogicalOperator& step) {
    if (step.type == duckdb::LogicalOperatorType::LOGICAL_COPY_TO_FILE)
      refuse_copy_without_zone(step.Cast<duckdb::LogicalCopyToFile>());
    auto* join = dynamic_cast<duckdb::LogicalComparisonJoin*>(&step);
    if (join == nullptr) return;
    for (duckdb::JoinCondition& condition : join->conditions) {
      saturate(*condition.left);
      saturate(*condition.right);
    }
  });
}

}  // namespace bergy::sql
