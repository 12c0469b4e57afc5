// Keeps the casts from text that DuckDB adds by itself from rounding a value.
#include <duckdb/common/exception/conversion_exception.hpp>
#include <duckdb/planner/expression/list.hpp>

#include "base/time/calendar.h"
#include "base/time/time_text.h"
#include "bergy/error.h"
#include "sql/guards/guards.h"
#include "sql/guards/plan_walk.h"
#include "sql/values/exact_cast.h"
#include "sql/values/number_casts.h"

namespace bergy::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::LogicalTypeId;

duckdb::BoundCastExpression* implicit_text_cast(duckdb::ClientContext& context,
                                                duckdb::Expression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_CAST) return nullptr;
  auto& cast = expression.Cast<duckdb::BoundCastExpression>();
  return parses_text(cast.child->return_type, cast.return_type) && is_implicit_cast(context, cast) ? &cast
                                                                                                   : nullptr;
}

const duckdb::Value* literal_in(const duckdb::BoundCastExpression& cast) {
  const bool is_literal = cast.child->GetExpressionClass() == ExpressionClass::BOUND_CONSTANT;
  return is_literal ? &cast.child->Cast<duckdb::BoundConstantExpression>().value : nullptr;
}

/// Where a time that the type cannot hold is the bound of a range, the value next to it selects the same
/// rows: `d <= '2026-03-31 23:59:59'` is `d <= '2026-03-31'`, and with `<` it is `d < '2026-04-01'`.
void round_time_bound(duckdb::ClientContext& context, ExpressionSlot& bound, bool upward) {
  const duckdb::BoundCastExpression* cast = implicit_text_cast(context, *bound);
  const duckdb::Value* text = cast == nullptr ? nullptr : literal_in(*cast);
  if (text == nullptr || text->IsNull() || text->type() != duckdb::LogicalType::VARCHAR) return;
  const LogicalTypeId type = cast->return_type.id();
  if (type != LogicalTypeId::DATE && type != LogicalTypeId::TIME && type != LogicalTypeId::TIMESTAMP &&
      type != LogicalTypeId::TIMESTAMP_TZ)
    return;
  const std::string& spelling = duckdb::StringValue::Get(*text);
  const auto time = type == LogicalTypeId::TIME ? read_time_of_day(spelling) : read_date_and_time(spelling);
  const int64_t unit = kNanosPerMicro * (type == LogicalTypeId::DATE ? kMicrosPerDay : 1);
  if (!time || (time->nanos_of_day % unit == 0 && !time->is_cut)) return;
  if (type == LogicalTypeId::DATE && time->offset_seconds.value_or(0) != 0) return;

  const duckdb::Value below = text->CastAs(context, cast->return_type);
  const int step = upward ? 1 : 0;
  duckdb::Value rounded = type == LogicalTypeId::DATE
                              ? duckdb::Value::INTEGER(below.GetValueUnsafe<int32_t>() + step)
                              : duckdb::Value::BIGINT(below.GetValueUnsafe<int64_t>() + step);
  rounded.Reinterpret(cast->return_type);
  bound = duckdb::make_uniq<duckdb::BoundConstantExpression>(std::move(rounded));
}

void round_time_bounds(duckdb::ClientContext& context, duckdb::Expression& test) {
  if (test.GetExpressionClass() == ExpressionClass::BOUND_BETWEEN) {
    auto& between = test.Cast<duckdb::BoundBetweenExpression>();
    round_time_bound(context, between.lower, between.lower_inclusive);
    round_time_bound(context, between.upper, !between.upper_inclusive);
    return;
  }
  const ExpressionType type = test.GetExpressionType();
  const bool right_goes_up =
      type == ExpressionType::COMPARE_LESSTHAN || type == ExpressionType::COMPARE_GREATERTHANOREQUALTO;
  if (!right_goes_up && type != ExpressionType::COMPARE_GREATERTHAN &&
      type != ExpressionType::COMPARE_LESSTHANOREQUALTO)
    return;
  auto& comparison = test.Cast<duckdb::BoundComparisonExpression>();
  round_time_bound(context, comparison.left, !right_goes_up);
  round_time_bound(context, comparison.right, right_goes_up);
}

/// At once, so that a bad literal is an error whether or not a row meets it.
duckdb::Value parse_literal(duckdb::ClientContext& context, const duckdb::Value& text,
                            const duckdb::LogicalType& type) {
  duckdb::Vector source(text);
  duckdb::Vector result(type, 1);
  try {
    cast_exactly(context, source, result, 1);
  } catch (const InvalidInputError& error) {
    throw duckdb::ConversionException(std::string(error.what()));
  }
  return result.GetValue(0);
}

void make_exact(duckdb::ClientContext& context, ExpressionSlot& expression) {
  duckdb::BoundCastExpression* cast = implicit_text_cast(context, *expression);
  if (cast == nullptr) return;
  if (const duckdb::Value* text = literal_in(*cast)) {
    duckdb::Value value = parse_literal(context, *text, cast->return_type);
    // A date's cast stays, since by it the optimiser knows `ts::DATE = '2026-03-02'` for a range.
    if (cast->return_type.id() != LogicalTypeId::DATE)
      expression = duckdb::make_uniq<duckdb::BoundConstantExpression>(std::move(value));
  } else {
    const duckdb::LogicalType type = cast->return_type;
    expression = exact_cast_of(context, std::move(cast->child), type);
  }
}

/// The optimiser casts a column's bounds with DuckDB's own arithmetic, and could then drop a row whose value
/// lies just outside them. A function that gives its argument back has no bounds.
void hide_bounds_from_number_cast(duckdb::ClientContext& context, duckdb::Expression& expression) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_CAST) return;
  auto& cast = expression.Cast<duckdb::BoundCastExpression>();
  const duckdb::LogicalType type = cast.child->return_type;
  if (is_cast_by_digits(type, cast.return_type) && !cast.child->IsFoldable())
    cast.child = exact_cast_of(context, std::move(cast.child), type);
}

}  // namespace

// A cast that the binder adds has the position of its operand.
bool is_implicit_cast(duckdb::ClientContext& context, const duckdb::BoundCastExpression& cast) {
  if (cast.try_cast) return false;
  const duckdb::optional_idx position = cast.GetQueryLocation();
  if (position == cast.child->GetQueryLocation()) return true;
  // A subquery has by now become a column with no position, but its bracket is still in the text.
  if (!position.IsValid() || cast.child->GetQueryLocation().IsValid() ||
      context.transaction.GetActiveQuery() == duckdb::MAXIMUM_QUERY_ID)
    return false;
  const std::string& text = context.GetCurrentQuery();
  return position.GetIndex() < text.size() && text[position.GetIndex()] == '(';
}

void make_implicit_casts_exact(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  for_each_expression(plan, [&](ExpressionSlot& expression) {
    round_time_bounds(context, *expression);
    make_exact(context, expression);
    hide_bounds_from_number_cast(context, *expression);
  });
}

}  // namespace bergy::sql
