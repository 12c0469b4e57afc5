#include "sql/binding/literal_checks.h"

#include <algorithm>
#include <duckdb/common/exception/conversion_exception.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <format>

#include "format/text.h"

namespace bergy::sql {
namespace {

constexpr std::string_view kDigits = "0123456789";

/// The digits after the point that matter, in a number such as `1.50` or `15e-1`.
int64_t decimals_in(std::string_view number) {
  const size_t mark = std::min(number.find_first_of("eE"), number.size());
  const std::string_view digits = number.substr(0, mark);
  const size_t last = digits.find_last_of("123456789");
  if (last == std::string_view::npos) return 0;
  const size_t point = std::min(digits.find('.'), digits.size());
  const int64_t place = static_cast<int64_t>(last) - static_cast<int64_t>(point) + (last < point ? 1 : 0);
  std::string_view exponent = number.substr(std::min(mark + 1, number.size()));
  if (exponent.starts_with('+')) exponent.remove_prefix(1);
  return place - std::clamp<int64_t>(format::parse_integer(exponent).value_or(0), -1000, 1000);
}

bool rounds_number(std::string_view text, const duckdb::LogicalType& type) {
  const bool is_decimal = type.id() == duckdb::LogicalTypeId::DECIMAL;
  return (is_decimal || type.IsIntegral()) &&
         decimals_in(text) > (is_decimal ? duckdb::DecimalType::GetScale(type) : 0);
}

bool rounds_time(std::string_view text, const duckdb::LogicalType& type) {
  using enum duckdb::LogicalTypeId;
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos || (!is_dated(type) && type.id() != TIME)) return false;
  const size_t start = text.find_last_not_of(kDigits, colon - 1) + 1;
  const std::string_view time = text.substr(start, text.find_first_not_of("0123456789:.", start) - start);
  if (type.id() == DATE) return time.find_first_of("123456789") != std::string_view::npos;
  return decimals_in(time) > (type.id() == TIMESTAMP_NS ? 9 : 6);
}

bool compares(const duckdb::Expression& expression) {
  using enum duckdb::ExpressionType;
  return expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_COMPARISON ||
         expression.GetExpressionType() == COMPARE_BETWEEN || expression.GetExpressionType() == COMPARE_IN ||
         expression.GetExpressionType() == COMPARE_NOT_IN;
}

void check_cast(const duckdb::BoundCastExpression& cast, bool is_compared) {
  if (cast.try_cast || cast.child->GetExpressionClass() != duckdb::ExpressionClass::BOUND_CONSTANT) return;
  const duckdb::Value& value = cast.child->Cast<duckdb::BoundConstantExpression>().value;
  if (value.IsNull() || value.type().id() != duckdb::LogicalTypeId::VARCHAR) return;
  const std::string text(format::trim(duckdb::StringValue::Get(value)));
  const duckdb::LogicalType& type = cast.return_type;
  if (is_dated(type)) require_whole_year(text);

  // A cast that the binder adds has the position of its operand.
  const bool is_implicit = cast.GetQueryLocation() == cast.child->GetQueryLocation();
  if (is_compared && is_implicit && rounds_number(text, type)) {
    throw duckdb::ConversionException(
        std::format("'{}' would be rounded to {} for the comparison; cast it to a DECIMAL that holds it",
                    text, type.ToString()));
  }
}

void check_expression(const duckdb::Expression& expression, bool is_compared) {
  if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_CAST)
    check_cast(expression.Cast<duckdb::BoundCastExpression>(), is_compared);
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const duckdb::Expression& child) { check_expression(child, compares(expression)); });
}

}  // namespace

bool is_same_value(duckdb::ClientContext& context, const duckdb::Value& given, const duckdb::Value& cast) {
  if (given.IsNull() || cast.IsNull()) return given.IsNull() == cast.IsNull();
  if (given.type().id() == duckdb::LogicalTypeId::VARCHAR) {
    const std::string_view text = format::trim(duckdb::StringValue::Get(given));
    return !rounds_number(text, cast.type()) && !rounds_time(text, cast.type());
  }
  // Nanoseconds hold all of it, but the cast back would take them to be in the session's zone.
  if (given.type().id() == duckdb::LogicalTypeId::TIMESTAMP_TZ &&
      cast.type().id() == duckdb::LogicalTypeId::TIMESTAMP_NS) {
    return true;
  }
  duckdb::Value back;
  std::string error;
  return cast.TryCastAs(context, given.type(), back, &error) && duckdb::Value::NotDistinctFrom(back, given);
}

bool is_dated(const duckdb::LogicalType& type) {
  using enum duckdb::LogicalTypeId;
  return type.id() == DATE || type.id() == TIMESTAMP || type.id() == TIMESTAMP_TZ ||
         type.id() == TIMESTAMP_NS;
}

void require_whole_year(std::string_view date) {
  date = format::trim(date);
  if (const size_t end = date.find_first_not_of(kDigits); end != 0 && end < 4)
    throw duckdb::ConversionException(std::format("'{}' is not a date; write it as YYYY-MM-DD", date));
}

void check_literals(duckdb::LogicalOperator& plan) {
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      plan,
      [](duckdb::unique_ptr<duckdb::Expression>* expression) { check_expression(**expression, false); });
  for (const auto& child : plan.children) check_literals(*child);
}

void add_literal_checks(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension extension;
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& /*input*/,
                                       duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
    check_literals(*plan);
  };
  duckdb::OptimizerExtension::Register(config, std::move(extension));
}

}  // namespace bergy::sql
