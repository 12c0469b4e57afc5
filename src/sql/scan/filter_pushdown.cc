#include "sql/scan/filter_pushdown.h"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/list.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "sql/types.h"
#include "sql/values/time_casts.h"

namespace bergy::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::LogicalTypeId;
using Bound = duckdb::Expression;

std::optional<Op> op_of(ExpressionType type) {
  switch (type) {
    case ExpressionType::COMPARE_EQUAL:
    case ExpressionType::COMPARE_IN: return Op::kIn;
    case ExpressionType::COMPARE_NOTEQUAL:
    case ExpressionType::COMPARE_NOT_IN: return Op::kNotIn;
    case ExpressionType::COMPARE_LESSTHAN: return Op::kLess;
    case ExpressionType::COMPARE_LESSTHANOREQUALTO: return Op::kLessEqual;
    case ExpressionType::COMPARE_GREATERTHAN: return Op::kGreater;
    case ExpressionType::COMPARE_GREATERTHANOREQUALTO: return Op::kGreaterEqual;
    case ExpressionType::OPERATOR_IS_NULL: return Op::kIsNull;
    case ExpressionType::OPERATOR_IS_NOT_NULL: return Op::kNotNull;
    default: return std::nullopt;
  }
}

// Turns a condition into a Filter. A part that no Filter can say becomes `true`. NOT is moved down to the
// tests first, so that doing so can only let more rows through.
class Translator {
 public:
  Translator(duckdb::ClientContext& context, duckdb::idx_t table_index, std::span<const Field> columns)
      : context_(context), table_index_(table_index), columns_(columns) {}

  Pushdown run(const Bound& condition) {
    Filter filter = translate(condition, false);
    return {std::move(filter), exact_};
  }

 private:
  Filter translate(const Bound& condition, bool negated) {
    if (const std::optional<duckdb::Value> value = constant(condition)) {
      if (value->IsNull()) return Filter::never();
      if (value->type().id() != LogicalTypeId::BOOLEAN) return give_up();
      return value->GetValue<bool>() != negated ? Filter() : Filter::never();
    }
    switch (condition.GetExpressionClass()) {
      case ExpressionClass::BOUND_CONJUNCTION: {
        std::vector<Filter> parts;
        for (const auto& child : condition.Cast<duckdb::BoundConjunctionExpression>().children) {
          parts.push_back(translate(*child, negated));
        }
        return combine(condition.GetExpressionType() == ExpressionType::CONJUNCTION_AND, negated,
                       std::move(parts));
      }
      case ExpressionClass::BOUND_COMPARISON: {
        const auto& both = condition.Cast<duckdb::BoundComparisonExpression>();
        const ExpressionType type = both.GetExpressionType();
        return both.left->IsFoldable()
                   ? comparison(duckdb::FlipComparisonExpression(type), *both.right, *both.left, negated)
                   : comparison(type, *both.left, *both.right, negated);
      }
      case ExpressionClass::BOUND_BETWEEN: {
        const auto& between = condition.Cast<duckdb::BoundBetweenExpression>();
        return combine(true, negated,
                       {comparison(between.lower_inclusive ? ExpressionType::COMPARE_GREATERTHANOREQUALTO
                                                           : ExpressionType::COMPARE_GREATERTHAN,
                                   *between.input, *between.lower, negated),
                        comparison(between.upper_inclusive ? ExpressionType::COMPARE_LESSTHANOREQUALTO
                                                           : ExpressionType::COMPARE_LESSTHAN,
                                   *between.input, *between.upper, negated)});
      }
      case ExpressionClass::BOUND_OPERATOR:
        return operation(condition.Cast<duckdb::BoundOperatorExpression>(), negated);
      case ExpressionClass::BOUND_FUNCTION:
        return call(condition.Cast<duckdb::BoundFunctionExpression>(), negated);
      default: return test(Op::kIn, condition, {duckdb::Value::BOOLEAN(true)}, negated);
    }
  }

  static Filter combine(bool is_and, bool negated, std::vector<Filter> parts) {
    return is_and != negated ? Filter::all_of(std::move(parts)) : Filter::any_of(std::move(parts));
  }

  Filter comparison(ExpressionType type, const Bound& operand, const Bound& literal, bool negated) {
    const std::optional<duckdb::Value> value = constant(literal);
    if (!value) return give_up();
    if (const std::optional<Op> op = op_of(type)) return test(*op, operand, {*value}, negated);
    if (type == ExpressionType::COMPARE_DISTINCT_FROM) {
      negated = !negated;
    } else if (type != ExpressionType::COMPARE_NOT_DISTINCT_FROM) {
      return give_up();
    }
    if (value->IsNull()) return test(Op::kIsNull, operand, {}, negated);
    return combine(true, negated,
                   {test(Op::kIn, operand, {*value}, negated), test(Op::kNotNull, operand, {}, negated)});
  }

  Filter operation(const duckdb::BoundOperatorExpression& condition, bool negated) {
    if (condition.GetExpressionType() == ExpressionType::OPERATOR_NOT)
      return translate(*condition.children[0], !negated);
    const std::optional<Op> op = op_of(condition.GetExpressionType());
    if (!op) return give_up();
    std::vector<duckdb::Value> values;
    for (size_t i = 1; i < condition.children.size(); ++i) {
      std::optional<duckdb::Value> value = constant(*condition.children[i]);
      if (!value) return give_up();
      values.push_back(std::move(*value));
    }
    return test(*op, *condition.children[0], values, negated);
  }

  Filter call(const duckdb::BoundFunctionExpression& condition, bool negated) {
    const std::string& name = condition.function.name;
    if (name == "isnan") {
      const duckdb::Value nan = duckdb::Value::DOUBLE(std::numeric_limits<double>::quiet_NaN());
      return test(Op::kIn, *condition.children[0], {nan}, negated);
    }
    const bool is_like = name == "~~" || name == "!~~";
    if (!is_like && name != "prefix" && name != "starts_with" && name != "^@") {
      return test(Op::kIn, condition, {duckdb::Value::BOOLEAN(true)}, negated);
    }
    const std::optional<duckdb::Value> pattern = constant(*condition.children[1]);
    if (!pattern || pattern->IsNull()) return give_up();
    const std::string& text = duckdb::StringValue::Get(*pattern);
    const Bound& operand = *condition.children[0];
    if (!is_like) return test(Op::kStartsWith, operand, {*pattern}, negated);

    negated = negated != (name == "!~~");
    const size_t wildcard = text.find_first_of("%_");
    if (wildcard == std::string::npos) return test(Op::kIn, operand, {*pattern}, negated);
    if (text.substr(wildcard) != "%") {
      exact_ = false;
      if (negated) return {};
    }
    return test(Op::kStartsWith, operand, {duckdb::Value(text.substr(0, wildcard))}, negated);
  }

  Filter test(Op op, const Bound& operand, const std::vector<duckdb::Value>& literals, bool negated) {
    const Field* field = field_of(without_lossless_cast(operand));
    if (field == nullptr ||
        (!literals.empty() && (is_geospatial(field->type) || !field->type.is_primitive())))
      return give_up();
    try {
      std::vector<Value> values;
      for (const duckdb::Value& literal : literals) {
        values.push_back(literal.IsNull() ? Value() : from_duckdb(literal, from_duckdb(literal.type())));
        if (!keeps_its_value(values.back(), field->type)) return give_up();
      }
      const Schema alone{{{.id = field->id, .name = "column", .type = field->type}}};
      return bind_filter(make_test(negated ? negate(op) : op, "column", std::move(values)), alone);
    } catch (const Error&) {
      return give_up();  // Such as the date `infinity`, which Iceberg does not have.
    }
  }

  // Binding rounds a literal to a float column's precision, where SQL has widened the column instead.
  static bool keeps_its_value(const Value& literal, const Type& type) {
    if (!literal.is_double()) return true;
    const double number = literal.as_double();
    if (type.kind() != TypeKind::kFloat) return type.kind() == TypeKind::kDouble;
    return !std::isfinite(number) ||
           (std::abs(number) <= std::numeric_limits<float>::max() && static_cast<float>(number) == number);
  }

  const Bound& without_lossless_cast(const Bound& operand) const {
    if (operand.GetExpressionClass() != ExpressionClass::BOUND_CAST) return operand;
    const Bound& inner = *operand.Cast<duckdb::BoundCastExpression>().child;
    return is_lossless(inner.return_type, operand.return_type) ? inner : operand;
  }

  bool is_lossless(const duckdb::LogicalType& from, const duckdb::LogicalType& to) const {
    if (from.id() == LogicalTypeId::FLOAT) return to.id() == LogicalTypeId::DOUBLE;
    if (from.id() == LogicalTypeId::TIMESTAMP && to.id() == LogicalTypeId::TIMESTAMP_TZ)
      return session_is_in_utc(context_);
    if (from.id() == LogicalTypeId::INTEGER && to.id() == LogicalTypeId::BIGINT) return true;
    const bool is_exact_number = from.IsIntegral() || from.id() == LogicalTypeId::DECIMAL;
    uint8_t width = 0;
    uint8_t scale = 0;
    if (!is_exact_number || to.id() != LogicalTypeId::DECIMAL || !from.GetDecimalProperties(width, scale))
      return false;
    const int to_scale = duckdb::DecimalType::GetScale(to);
    return to_scale >= scale && duckdb::DecimalType::GetWidth(to) - to_scale >= width - scale;
  }

  // A column, or a field of one through structs; otherwise null.
  const Field* field_of(const Bound& operand) const {
    if (operand.GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF) {
      const auto& reference = operand.Cast<duckdb::BoundColumnRefExpression>();
      if (reference.depth != 0 || reference.binding.table_index != table_index_) return nullptr;
      const Field& column = columns_[reference.binding.column_index];
      return column.id >= 0 && column.id < field_ids::kFirstReserved ? &column : nullptr;
    }
    if (operand.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return nullptr;
    const auto& extract = operand.Cast<duckdb::BoundFunctionExpression>();
    if (!extract.function.name.starts_with("struct_extract")) return nullptr;
    const Field* parent = field_of(*extract.children[0]);
    const std::optional<duckdb::Value> key = constant(*extract.children[1]);
    if (parent == nullptr || parent->type.kind() != TypeKind::kStruct || !key || key->IsNull())
      return nullptr;
    const std::vector<Field>& members = parent->type.fields();
    if (key->type().IsIntegral()) return &members.at(key->GetValue<int64_t>() - 1);
    const auto member = std::ranges::find_if(
        members, [&](const Field& field) { return equals_ignoring_case(field.name, key->ToString()); });
    return member == members.end() ? nullptr : &*member;
  }

  std::optional<duckdb::Value> constant(const Bound& expression) const {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_CONSTANT) {
      return expression.Cast<duckdb::BoundConstantExpression>().value;
    }
    duckdb::Value value;
    if (expression.IsFoldable() && duckdb::ExpressionExecutor::TryEvaluateScalar(context_, expression, value))
      return value;
    return std::nullopt;
  }

  Filter give_up() {
    exact_ = false;
    return {};
  }

  duckdb::ClientContext& context_;
  duckdb::idx_t table_index_;
  std::span<const Field> columns_;
  bool exact_ = true;
};

}  // namespace

Pushdown push_down(duckdb::ClientContext& context, const duckdb::Expression& condition,
                   duckdb::idx_t table_index, std::span<const Field> columns) {
  return Translator(context, table_index, columns).run(condition);
}

Filter push_down(duckdb::ClientContext& context, const duckdb::TableFilterSet& filters,
                 std::span<const Field> columns) {
  std::vector<Filter> parts;
  for (const auto& [index, filter] : filters.filters) {
    const duckdb::BoundColumnRefExpression column(to_duckdb(columns[index].type), {0, index});
    parts.push_back(push_down(context, *filter->ToExpression(column), 0, columns).filter);
  }
  return Filter::all_of(std::move(parts));
}

}  // namespace bergy::sql
