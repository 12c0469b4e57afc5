#include "sql/scan/filter_pushdown.h"

#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/shortcuts.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "sql/spatial/shapes.h"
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

std::optional<ExpressionType> comparison_of(Op op) {
  using enum ExpressionType;
  for (const ExpressionType type :
       {COMPARE_EQUAL, COMPARE_NOTEQUAL, COMPARE_LESSTHAN, COMPARE_LESSTHANOREQUALTO, COMPARE_GREATERTHAN,
        COMPARE_GREATERTHANOREQUALTO}) {
    if (op_of(type) == op) return type;
  }
  return std::nullopt;
}

// Writes a Filter as DuckDB's conditions, unless it has a prefix or is long.
class ConditionWriter {
 public:
  // `condition` names all the filter's fields.
  ConditionWriter(const ColumnTerms& terms, const Bound& condition) { find_fields(terms, condition); }

  std::vector<duckdb::unique_ptr<Bound>> write_parts(const Filter& filter) {
    std::vector<duckdb::unique_ptr<Bound>> parts;
    for (const Filter& part : parts_of(filter)) {
      if (!parts.emplace_back(write(part))) return {};
    }
    return parts;
  }

 private:
  static constexpr size_t kMostValues = 64;

  void find_fields(const ColumnTerms& terms, const Bound& expression) {
    if (const Field* field = terms.field_of(expression)) {
      fields_[field->id] = &expression;
    } else {
      duckdb::ExpressionIterator::EnumerateChildren(expression,
                                                    [&](const Bound& child) { find_fields(terms, child); });
    }
  }

  duckdb::unique_ptr<Bound> write(const Filter& filter) {
    if (filter.is_never())
      return duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BOOLEAN(false));
    if (filter.op != Op::kAnd && filter.op != Op::kOr) return write_test(filter);
    auto junction = duckdb::make_uniq<duckdb::BoundConjunctionExpression>(
        filter.op == Op::kAnd ? ExpressionType::CONJUNCTION_AND : ExpressionType::CONJUNCTION_OR);
    for (const Filter& child : filter.children) {
      junction->children.push_back(write(child));
      if (!junction->children.back()) return nullptr;
    }
    return junction;
  }

  duckdb::unique_ptr<Bound> write_test(const Filter& test) {
    const auto field = fields_.find(test.field_id);
    values_ += test.values.size();
    if (field == fields_.end() || test.is_spatial() || values_ > kMostValues) return nullptr;
    const auto literal = [&](const Value& value) {
      return duckdb::make_uniq<duckdb::BoundConstantExpression>(to_duckdb(value, test.type));
    };
    if (test.values.size() == 1) {
      const std::optional<ExpressionType> type = comparison_of(test.op);
      if (!type) return nullptr;
      return duckdb::make_uniq<duckdb::BoundComparisonExpression>(*type, field->second->Copy(),
                                                                  literal(test.values[0]));
    }
    const ExpressionType null_test =
        test.op == Op::kIsNull ? ExpressionType::OPERATOR_IS_NULL : ExpressionType::OPERATOR_IS_NOT_NULL;
    const ExpressionType list_test =
        test.op == Op::kIn ? ExpressionType::COMPARE_IN : ExpressionType::COMPARE_NOT_IN;
    auto result = duckdb::make_uniq<duckdb::BoundOperatorExpression>(
        test.values.empty() ? null_test : list_test, duckdb::LogicalType::BOOLEAN);
    result->children.push_back(field->second->Copy());
    for (const Value& value : test.values) result->children.push_back(literal(value));
    return result;
  }

  std::map<int32_t, const Bound*> fields_;
  size_t values_ = 0;
};

// Turns a condition into a Filter. A part that no Filter can say becomes `true`. NOT is moved down to the
// tests first, so that doing so can only let more rows through.
class Translator {
 public:
  Translator(const ColumnTerms& terms, bool inverts_functions, Filter known = {})
      : terms_(terms), inverts_functions_(inverts_functions), known_(std::move(known)) {}

  std::vector<Pushdown> run(std::span<const Bound* const> conditions) {
    std::vector<Pushdown> results(conditions.size());
    for_each_conjunct(conditions, [&](size_t i) {
      exact_ = true;
      has_functions_ = false;
      results[i].filter = translate(*conditions[i], false);
      results[i].exact = exact_;
      if (exact_ && has_functions_)
        results[i].plain = ConditionWriter(terms_, *conditions[i]).write_parts(results[i].filter);
      return results[i].filter;
    });
    return results;
  }

 private:
  // A function that repeats comes last, when the others have limited its column.
  template <typename Translate>
  Filter for_each_conjunct(std::span<const Bound* const> conditions, const Translate& translate_one) {
    std::vector<Filter> parts;
    std::vector<size_t> repeating;
    for (size_t i = 0; i < conditions.size(); ++i) {
      if (inverts_functions_ && repeats(*conditions[i])) {
        repeating.push_back(i);
      } else {
        parts.push_back(translate_one(i));
      }
    }
    Filter all = Filter::all_of(std::move(parts));
    for (const size_t i : repeating) {
      Filter outer = std::exchange(known_, Filter::all_of({known_, all}));
      all = Filter::all_of({all, translate_one(i)});
      known_ = std::move(outer);
    }
    return all;
  }

  bool repeats(const Bound& expression) const {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION) {
      if (const std::optional<Term> term = terms_.term_of(expression)) return term->repeats();
    }
    bool found = false;
    duckdb::ExpressionIterator::EnumerateChildren(
        expression, [&](const Bound& child) { found = found || repeats(child); });
    return found;
  }

  Filter junction(const duckdb::BoundConjunctionExpression& condition, bool negated) {
    std::vector<const Bound*> children;
    for (const auto& child : condition.children) children.push_back(child.get());
    if ((condition.GetExpressionType() == ExpressionType::CONJUNCTION_AND) != negated)
      return for_each_conjunct(children, [&](size_t i) { return translate(*children[i], negated); });
    std::vector<Filter> parts;
    for (const Bound* child : children) parts.push_back(translate(*child, negated));
    return Filter::any_of(std::move(parts));
  }

  Filter translate(const Bound& condition, bool negated) {
    if (const std::optional<duckdb::Value> value = constant(condition)) {
      if (value->IsNull()) return Filter::never();
      if (value->type().id() != LogicalTypeId::BOOLEAN) return give_up();
      return value->GetValue<bool>() != negated ? Filter() : Filter::never();
    }
    switch (condition.GetExpressionClass()) {
      case ExpressionClass::BOUND_CONJUNCTION:
        return junction(condition.Cast<duckdb::BoundConjunctionExpression>(), negated);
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
    if (is_extent_test(condition)) return extent_test(condition, negated);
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

  Filter extent_test(const duckdb::BoundFunctionExpression& condition, bool negated) {
    // Each costs a pass over the column.
    constexpr size_t kMostBoxes = 64;
    const Field* shapes = nullptr;
    std::vector<duckdb::Value> others;
    for (const auto& argument : condition.children) {
      if (std::optional<duckdb::Value> value = constant(*argument)) {
        if (value->IsNull()) return Filter::never();
        others.push_back(std::move(*value));
      } else {
        shapes = terms_.field_of(*argument);
      }
    }
    if (shapes == nullptr || !is_geospatial(shapes->type) || others.size() + 1 != condition.children.size())
      return give_up();
    try {
      const std::vector<Box> boxes = boxes_in(others, edges_of(shapes->type));
      if (boxes.empty() || boxes.size() > kMostBoxes) return give_up();
      std::vector<Filter> parts;
      parts.reserve(boxes.size());
      for (const Box& box : boxes)
        parts.push_back(Filter::test(negated ? Op::kNotIntersectsExtent : Op::kIntersectsExtent, *shapes,
                                     box.to_values()));
      return combine(false, negated, std::move(parts));
    } catch (const Error&) {
      return give_up();  // The query reports what is wrong with the box.
    }
  }

  Filter test(Op op, const Bound& operand, const std::vector<duckdb::Value>& literals, bool negated) {
    // More would cost more to test than the function does.
    constexpr size_t kMostRanges = 32;
    const std::optional<Term> term = terms_.term_of(without_lossless_cast(operand));
    if (!term || (!term->is_column() && !inverts_functions_)) return give_up();
    const Type& type = term->type();
    if (!literals.empty() && (is_geospatial(type) || !type.is_primitive())) return give_up();
    try {
      std::vector<Value> values;
      for (const duckdb::Value& literal : literals) {
        values.push_back(literal.IsNull() ? Value() : from_duckdb(literal, from_duckdb(literal.type())));
        if (!keeps_its_value(values.back(), type)) return give_up();
      }
      const Schema alone{{{.id = term->column().id, .name = "column", .type = type}}};
      std::optional<Filter> filter =
          term->invert(bind_filter(make_test(negated ? negate(op) : op, "column", std::move(values)), alone),
                       known_, kMostRanges);
      has_functions_ = has_functions_ || !term->is_column();
      return filter ? std::move(*filter) : give_up();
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
      return session_is_in_utc(terms_.context());
    if (from.id() == LogicalTypeId::INTEGER && to.id() == LogicalTypeId::BIGINT) return true;
    const bool is_exact_number = from.IsIntegral() || from.id() == LogicalTypeId::DECIMAL;
    uint8_t width = 0;
    uint8_t scale = 0;
    if (!is_exact_number || to.id() != LogicalTypeId::DECIMAL || !from.GetDecimalProperties(width, scale))
      return false;
    const int to_scale = duckdb::DecimalType::GetScale(to);
    return to_scale >= scale && duckdb::DecimalType::GetWidth(to) - to_scale >= width - scale;
  }

  std::optional<duckdb::Value> constant(const Bound& expression) const { return terms_.constant(expression); }

  Filter give_up() {
    exact_ = false;
    return {};
  }

  const ColumnTerms& terms_;
  bool inverts_functions_;
  // Rows that fail it do not matter to the part that is being translated.
  Filter known_;
  bool exact_ = true;
  bool has_functions_ = false;
};

std::vector<const Bound*> pointers_to(Conditions conditions) {
  std::vector<const Bound*> pointers;
  for (const auto& condition : conditions) pointers.push_back(condition.get());
  return pointers;
}

}  // namespace

Pushdown push_down(const ColumnTerms& terms, const duckdb::Expression& condition) {
  const Bound* only = &condition;
  return std::move(Translator(terms, is_enabled(Shortcut::kFunctionPruning)).run({&only, 1})[0]);
}

std::vector<Pushdown> push_down(const ColumnTerms& terms, Conditions conditions, const Filter& known) {
  return Translator(terms, is_enabled(Shortcut::kFunctionPruning), known).run(pointers_to(conditions));
}

std::optional<Filter> exact_filter_of(const ColumnTerms& terms, Conditions conditions) {
  std::vector<Filter> parts;
  // No shortcut's switch may change which conditions REPLACE WHERE takes.
  for (Pushdown& pushed : Translator(terms, true).run(pointers_to(conditions))) {
    if (!pushed.exact) return std::nullopt;
    parts.push_back(std::move(pushed.filter));
  }
  return Filter::all_of(std::move(parts));
}

Filter push_down(duckdb::ClientContext& context, const duckdb::TableFilterSet& filters,
                 std::span<const Field> columns) {
  const ColumnTerms terms(context, 0, {columns.begin(), columns.end()});
  std::vector<Filter> parts;
  for (const auto& [index, filter] : filters.filters) {
    const duckdb::BoundColumnRefExpression column(to_duckdb(columns[index].type), {0, index});
    parts.push_back(push_down(terms, *filter->ToExpression(column)).filter);
  }
  return Filter::all_of(std::move(parts));
}

std::span<const Filter> parts_of(const Filter& filter) {
  if (filter.op == Op::kAnd || filter.is_always()) return filter.children;
  return {&filter, 1};
}

std::vector<const duckdb::TableFilter*> parts_of(const duckdb::TableFilter& filter) {
  if (filter.filter_type != duckdb::TableFilterType::CONJUNCTION_AND) return {&filter};
  std::vector<const duckdb::TableFilter*> parts;
  for (const auto& child : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters)
    std::ranges::copy(parts_of(*child), std::back_inserter(parts));
  return parts;
}

Filter narrowed(const Filter& filter, const Filter& more) {
  std::vector<Filter> parts(parts_of(filter).begin(), parts_of(filter).end());
  for (const Filter& part : parts_of(more)) {
    if (std::ranges::find(parts, part) == parts.end()) parts.push_back(part);
  }
  return Filter::all_of(std::move(parts));
}

}  // namespace bergy::sql
