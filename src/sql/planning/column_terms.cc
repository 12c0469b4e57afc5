#include "sql/planning/column_terms.h"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include <algorithm>

#include "base/text.h"
#include "bergy/spec/schemas.h"
#include "sql/types.h"
#include "sql/values/time_casts.h"

namespace bergy::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;

/// Has DuckDB compute an expression whose one input and whose result are timestamps.
class TimeConversion {
 public:
  TimeConversion(duckdb::ClientContext& context, duckdb::unique_ptr<duckdb::Expression> expression,
                 const LogicalType& from)
      : expression_(std::move(expression)), executor_(context, *expression_) {
    input_.Initialize(context, {from}, 1);
    output_.Initialize(context, {expression_->return_type}, 1);
  }

  int64_t operator()(int64_t time) {
    duckdb::FlatVector::GetData<int64_t>(input_.data[0])[0] = time;
    input_.SetCardinality(1);
    output_.Reset();
    executor_.Execute(input_, output_);
    return output_.GetValue(0, 0).GetValueUnsafe<int64_t>();
  }

 private:
  duckdb::unique_ptr<duckdb::Expression> expression_;
  duckdb::ExpressionExecutor executor_;
  duckdb::DataChunk input_;
  duckdb::DataChunk output_;
};

std::function<int64_t(int64_t)> conversion_by(duckdb::ClientContext& context,
                                              duckdb::unique_ptr<duckdb::Expression> expression,
                                              const LogicalType& from) {
  const auto conversion = std::make_shared<TimeConversion>(context, std::move(expression), from);
  return [conversion](int64_t time) { return (*conversion)(time); };
}

/// Nothing if the session's times are not those of the library's calendar, or may not be cast.
std::optional<TimeZone> zone_of_session(duckdb::ClientContext& context) {
  if (!is_set_to(context, "Calendar", "gregorian")) return std::nullopt;
  if (session_is_in_utc(context)) return TimeZone();
  const auto cast = [&](const LogicalType& from, const LogicalType& to) {
    auto input = duckdb::make_uniq<duckdb::BoundReferenceExpression>(from, 0);
    return conversion_by(context, duckdb::BoundCastExpression::AddCastToType(context, std::move(input), to),
                         from);
  };
  try {
    return TimeZone{cast(LogicalType::TIMESTAMP_TZ, LogicalType::TIMESTAMP),
                    cast(LogicalType::TIMESTAMP, LogicalType::TIMESTAMP_TZ)};
  } catch (const duckdb::BinderException&) {
    return std::nullopt;
  }
}

/// Of `timezone(name, time)`, which goes one way only. Nothing if there is no such zone.
std::optional<TimeZone> zone_of_call(duckdb::ClientContext& context,
                                     const duckdb::BoundFunctionExpression& call) {
  const LogicalType& from = call.children.back()->return_type;
  if (from.id() != LogicalTypeId::TIMESTAMP && from.id() != LogicalTypeId::TIMESTAMP_TZ) return std::nullopt;
  duckdb::unique_ptr<duckdb::Expression> copy = call.Copy();
  copy->Cast<duckdb::BoundFunctionExpression>().children.back() =
      duckdb::make_uniq<duckdb::BoundReferenceExpression>(from, 0);
  try {
    const auto convert = conversion_by(context, std::move(copy), from);
    convert(0);
    return TimeZone{convert, convert};
  } catch (const duckdb::Exception&) {
    return std::nullopt;
  }
}

bool is_instant(const LogicalType& type) {
  return type.id() == LogicalTypeId::TIMESTAMP_TZ || is_zoned_nanos(type);
}

bool is_plain_integer(const LogicalType& type) {
  return type.IsIntegral() && type.IsSigned() && type.id() != LogicalTypeId::HUGEINT;
}

bool is_type_of_terms(const LogicalType& type) {
  using enum LogicalTypeId;
  const LogicalTypeId id = type.id();
  return is_plain_integer(type) || id == DOUBLE || id == DATE || id == TIMESTAMP || id == TIMESTAMP_TZ ||
         id == TIMESTAMP_NS || id == VARCHAR;
}

}  // namespace

const Field* ColumnTerms::field_of(const duckdb::Expression& expression) const {
  if (expression.GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF) {
    const auto& reference = expression.Cast<duckdb::BoundColumnRefExpression>();
    if (reference.depth != 0 || reference.binding.table_index != table_index_) return nullptr;
    const Field& column = columns_[reference.binding.column_index];
    return (column.id >= 0 || has_variant_parts_) && column.id < field_ids::kFirstReserved ? &column
                                                                                           : nullptr;
  }
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return nullptr;
  const auto& extract = expression.Cast<duckdb::BoundFunctionExpression>();
  if (!extract.function.name.starts_with("struct_extract")) return nullptr;
  const Field* parent = field_of(*extract.children[0]);
  const std::optional<duckdb::Value> key = constant(*extract.children[1]);
  if (parent == nullptr || parent->type.kind() != TypeKind::kStruct || !key || key->IsNull()) return nullptr;
  const std::vector<Field>& members = parent->type.fields();
  if (key->type().IsIntegral()) return &members.at(key->GetValue<int64_t>() - 1);
  const auto member = std::ranges::find_if(
      members, [&](const Field& field) { return equals_ignoring_case(field.name, key->ToString()); });
  return member == members.end() ? nullptr : &*member;
}

std::vector<int32_t> ColumnTerms::fields_in(const duckdb::Expression& expression) const {
  if (const Field* field = field_of(expression)) return {field->id};
  std::vector<int32_t> ids;
  duckdb::ExpressionIterator::EnumerateChildren(expression, [&](const duckdb::Expression& child) {
    std::ranges::copy(fields_in(child), std::back_inserter(ids));
  });
  return ids;
}

std::optional<Term> ColumnTerms::term_of(const duckdb::Expression& expression) const {
  if (const Field* field = field_of(expression)) return Term(*field);
  if (!is_type_of_terms(expression.return_type)) return std::nullopt;
  if (expression.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION)
    return term_of_call(expression.Cast<duckdb::BoundFunctionExpression>());
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_CAST) return std::nullopt;
  const auto& cast = expression.Cast<duckdb::BoundCastExpression>();
  if (cast.try_cast) return std::nullopt;
  return extended(*cast.child, {.name = "cast", .target = from_duckdb(cast.return_type)}, cast);
}

std::optional<Term> ColumnTerms::term_of_call(const duckdb::BoundFunctionExpression& function) const {
  Call call{.name = function.function.name};
  const duckdb::Expression* operand = nullptr;
  for (size_t i = 0; i < function.children.size(); ++i) {
    const duckdb::Expression& child = *function.children[i];
    if (!child.IsFoldable()) {
      if (std::exchange(operand, &child) != nullptr) return std::nullopt;
      call.position = i;
      continue;
    }
    const std::optional<duckdb::Value> value = constant(child);
    if (!value || value->IsNull()) return std::nullopt;
    if (is_plain_integer(value->type())) {
      call.arguments.emplace_back(value->GetValue<int64_t>());
    } else if (value->type().id() == LogicalTypeId::VARCHAR) {
      call.arguments.emplace_back(duckdb::StringValue::Get(*value));
    } else if (value->type().id() == LogicalTypeId::INTERVAL && !call.interval) {
      const auto [months, days, micros] = duckdb::IntervalValue::Get(*value);
      call.interval = {months, days, micros};
    } else {
      return std::nullopt;
    }
  }
  if (operand == nullptr) return std::nullopt;
  // It takes only a double, so the binder has cast the integer.
  if (call.name == "to_timestamp" && operand->GetExpressionClass() == ExpressionClass::BOUND_CAST)
    operand = operand->Cast<duckdb::BoundCastExpression>().child.get();
  if (call.name == "to_timestamp" && !is_plain_integer(operand->return_type)) return std::nullopt;
  return extended(*operand, call, function);
}

std::optional<Term> ColumnTerms::extended(const duckdb::Expression& operand, const Call& call,
                                          const duckdb::Expression& result) const {
  std::optional<Term> term = term_of(operand);
  if (!term) return std::nullopt;
  std::optional<TimeZone> zone = TimeZone();
  if (is_instant(operand.return_type) || is_instant(result.return_type)) zone = zone_of_session(context_);
  if (zone && call.name == "timezone" && call.position == 1 && call.arguments.size() == 1)
    zone = zone_of_call(context_, result.Cast<duckdb::BoundFunctionExpression>());
  term = zone ? term->then(call, *zone) : std::nullopt;
  if (!term) return std::nullopt;
  // Otherwise DuckDB chose an overload that the library does not mean.
  const LogicalType type = to_duckdb(term->type());
  const bool agrees =
      type == result.return_type || (is_plain_integer(type) && is_plain_integer(result.return_type));
  return agrees ? term : std::nullopt;
}

std::optional<duckdb::Value> ColumnTerms::constant(const duckdb::Expression& expression) const {
  if (expression.GetExpressionClass() == ExpressionClass::BOUND_CONSTANT)
    return expression.Cast<duckdb::BoundConstantExpression>().value;
  duckdb::Value value;
  if (expression.IsFoldable() && duckdb::ExpressionExecutor::TryEvaluateScalar(context_, expression, value))
    return value;
  return std::nullopt;
}

}  // namespace bergy::sql
