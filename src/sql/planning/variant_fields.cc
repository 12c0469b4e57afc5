#include "sql/planning/variant_fields.h"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/list.hpp>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/shortcuts.h"
#include "bergy/error.h"
#include "sql/guards/plan_walk.h"
#include "sql/scan/scan_binding.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;
using duckdb::LogicalTypeId;
using PartRole = VariantPart::Role;

/// How many of its first children have all their columns in its output, whichever those are.
size_t children_handed_on(const LogicalOperator& step) {
  using enum LogicalOperatorType;
  if (step.type == LOGICAL_DEPENDENT_JOIN || step.type == LOGICAL_DELIM_JOIN) return 1;
  constexpr std::array kOthers{LOGICAL_FILTER,        LOGICAL_LIMIT,   LOGICAL_ORDER_BY,
                               LOGICAL_WINDOW,        LOGICAL_UNNEST,  LOGICAL_COMPARISON_JOIN,
                               LOGICAL_CROSS_PRODUCT, LOGICAL_ANY_JOIN};
  return std::ranges::count(kOthers, step.type) > 0 ? step.children.size() : 0;
}

/// The scan or projection below `step` that has this index, if more columns of it would reach `step`.
LogicalOperator* source_below(LogicalOperator& step, size_t children, duckdb::idx_t table_index) {
  for (const auto& child : std::span(step.children).first(children)) {
    if (child->type == LogicalOperatorType::LOGICAL_GET ||
        child->type == LogicalOperatorType::LOGICAL_PROJECTION) {
      if (child->GetTableIndex()[0] == table_index) return child.get();
    } else if (LogicalOperator* found = source_below(*child, children_handed_on(*child), table_index)) {
      return found;
    }
  }
  return nullptr;
}

const duckdb::BoundFunctionExpression* call_of(const duckdb::Expression& expression, std::string_view name) {
  if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return nullptr;
  const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
  return call.function.name == name ? &call : nullptr;
}

/// DuckDB puts each variant that it compares through this function.
ExpressionSlot& unnormalized(ExpressionSlot& operand) {
  const bool is_normalized = call_of(*operand, "variant_normalize") != nullptr;
  return is_normalized ? operand->Cast<duckdb::BoundFunctionExpression>().children[0] : operand;
}

/// Nothing unless the library converts values to it.
std::optional<Type> type_for_cast(const duckdb::LogicalType& type) {
  using enum LogicalTypeId;
  constexpr std::array kTypes{BOOLEAN, INTEGER, BIGINT,    DOUBLE,      DECIMAL,
                              VARCHAR, DATE,    TIMESTAMP, TIMESTAMP_TZ};
  if (std::ranges::count(kTypes, type.id()) == 0 || type.HasAlias()) return std::nullopt;
  return from_duckdb(type);
}

/// What it would be in a variant. NULL if no type of the library's compares as it does.
variant::Scalar scalar_in_variant(const duckdb::Value& value) {
  using enum LogicalTypeId;
  using variant::Primitive;
  static const std::map<LogicalTypeId, Primitive> primitives{{BOOLEAN, Primitive::kTrue},
                                                             {TINYINT, Primitive::kInt8},
                                                             {SMALLINT, Primitive::kInt16},
                                                             {INTEGER, Primitive::kInt32},
                                                             {BIGINT, Primitive::kInt64},
                                                             {DOUBLE, Primitive::kDouble},
                                                             {DECIMAL, Primitive::kDecimal8},
                                                             {VARCHAR, Primitive::kString},
                                                             {DATE, Primitive::kDate},
                                                             {TIMESTAMP, Primitive::kTimestamp},
                                                             {TIMESTAMP_TZ, Primitive::kTimestampTz}};
  const duckdb::LogicalType& type = value.type();
  const auto primitive = primitives.find(type.id());
  if (primitive == primitives.end() || type.HasAlias() || value.IsNull() ||
      type.InternalType() == duckdb::PhysicalType::INT128)
    return {};
  if (type.IsIntegral()) return {primitive->second, value.GetValue<int64_t>()};
  try {
    return {primitive->second, from_duckdb(value, from_duckdb(type))};
  } catch (const InvalidInputError&) {
    return {};  // Such as the date `infinity`.
  }
}

/// The first type that all convert to. A double comes before a long, since it also takes fractions.
std::optional<Type> type_for_comparison(const std::vector<variant::Scalar>& constants) {
  for (const Type& type : {types::float64(), types::int64(), types::string(), types::boolean(), types::date(),
                           types::timestamp(), types::timestamptz()}) {
    const auto converts = [&](const variant::Scalar& each) {
      return !variant::convert(each, type).is_null();
    };
    if (std::ranges::all_of(constants, converts)) return type;
  }
  return std::nullopt;
}

std::vector<ExpressionSlot*> operands_of(duckdb::Expression& expression) {
  std::vector<ExpressionSlot*> operands;
  duckdb::ExpressionIterator::EnumerateChildren(expression,
                                                [&](ExpressionSlot& child) { operands.push_back(&child); });
  return operands;
}

/// A path in a variant column of a scan.
struct FieldOrigin {
  duckdb::LogicalGet* get = nullptr;
  const Field* column = nullptr;
  variant::Path path;
  /// Those that lie between the scan and the use, from the top down.
  std::vector<duckdb::LogicalProjection*> projections;

  ExpressionSlot part(PartRole role, const Type& type = {}, bool prints_others = false) const {
    const VariantPart wanted{0, column->id, path, role, type, prints_others};
    VariantScan& scan = get->bind_data->Cast<ScanBinding>().variants();
    duckdb::ColumnBinding binding(get->table_index, scan.add(*get, wanted, column->name));
    const std::string name = get->GetColumnName(get->GetColumnIds()[binding.column_index]);
    const auto reference = [&] {
      return duckdb::make_uniq<duckdb::BoundColumnRefExpression>(name, to_duckdb(wanted.column_type()),
                                                                 binding);
    };
    for (duckdb::LogicalProjection* projection : std::views::reverse(projections)) {
      ExpressionSlot below = reference();
      auto& outputs = projection->expressions;
      const auto known =
          std::ranges::find_if(outputs, [&](const ExpressionSlot& each) { return each->Equals(*below); });
      binding = {projection->table_index, static_cast<duckdb::idx_t>(known - outputs.begin())};
      if (known == outputs.end()) outputs.push_back(std::move(below));
    }
    return reference();
  }
};

class FieldRewriter {
 public:
  explicit FieldRewriter(duckdb::ClientContext& context) : context_(context) {}

  /// From the top down, so that a use sees the paths that the projections below it take.
  /// `may_widen` says that nothing depends on how many columns the step gives.
  void rewrite(LogicalOperator& step, bool may_widen) const {
    const bool has_own_columns = step.type == LogicalOperatorType::LOGICAL_PROJECTION ||
                                 step.type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY;
    const size_t open = has_own_columns ? 1 : (may_widen ? children_handed_on(step) : 0);
    if (open > 0 && open == step.children.size()) {
      duckdb::LogicalOperatorVisitor::EnumerateExpressions(
          step, [&](ExpressionSlot* expression) { rewrite(step, *expression); });
    }
    for (size_t index = 0; index < step.children.size(); ++index)
      rewrite(*step.children[index], index < open);
  }

 private:
  void rewrite(LogicalOperator& step, ExpressionSlot& expression) const {
    if (ExpressionSlot direct = with_parts(step, *expression)) {
      if (expression->HasAlias()) direct->SetAlias(expression->GetAlias());
      expression = std::move(direct);
      return;
    }
    for (ExpressionSlot* operand : operands_of(*expression)) rewrite(step, *operand);
  }

  /// Null if the expression itself is no use of a variant's field.
  ExpressionSlot with_parts(LogicalOperator& step, duckdb::Expression& expression) const {
    const ExpressionType type = expression.GetExpressionType();
    const ExpressionClass kind = expression.GetExpressionClass();
    if (kind == ExpressionClass::BOUND_FUNCTION) {
      const std::optional<FieldOrigin> origin = field_in(step, expression);
      return origin ? origin->part(PartRole::kWhole) : nullptr;
    }
    if (kind == ExpressionClass::BOUND_CAST)
      return cast_with_parts(step, expression.Cast<duckdb::BoundCastExpression>());
    if (kind == ExpressionClass::BOUND_COMPARISON || kind == ExpressionClass::BOUND_BETWEEN ||
        type == ExpressionType::COMPARE_IN || type == ExpressionType::COMPARE_NOT_IN)
      return comparison_with_parts(step, expression);
    if (type != ExpressionType::OPERATOR_IS_NULL && type != ExpressionType::OPERATOR_IS_NOT_NULL)
      return nullptr;
    const std::optional<FieldOrigin> origin = field_in(step, **operands_of(expression)[0]);
    if (!origin) return nullptr;
    ExpressionSlot test = expression.Copy();
    *operands_of(*test)[0] = origin->part(PartRole::kPresence);
    return test;
  }

  ExpressionSlot cast_with_parts(LogicalOperator& step, const duckdb::BoundCastExpression& cast) const {
    const std::optional<FieldOrigin> origin = field_in(step, *cast.child);
    const std::optional<Type> type = origin ? type_for_cast(cast.return_type) : std::nullopt;
    if (!origin || !type) return nullptr;
    const bool prints = type->kind() == TypeKind::kString;
    ExpressionSlot unconverted = origin->part(PartRole::kUnconverted, *type, prints);
    ExpressionSlot otherwise = cast.Copy();
    otherwise->Cast<duckdb::BoundCastExpression>().child = unconverted->Copy();
    return by_conversion(std::move(unconverted), origin->part(PartRole::kConverted, *type, prints),
                         std::move(otherwise));
  }

  ExpressionSlot comparison_with_parts(LogicalOperator& step, duckdb::Expression& comparison) const {
    std::optional<FieldOrigin> origin;
    size_t place = 0;
    std::vector<variant::Scalar> constants;
    for (ExpressionSlot* operand : operands_of(comparison)) {
      const duckdb::Expression& bare = *unnormalized(*operand);
      if (bare.return_type.id() != LogicalTypeId::VARIANT) return nullptr;
      if (bare.IsFoldable()) {
        constants.push_back(constant_in(bare));
        continue;
      }
      if (origin) return nullptr;
      place = constants.size();
      origin = field_in(step, bare);
      if (!origin) return nullptr;
    }
    const std::optional<Type> type = origin ? type_for_comparison(constants) : std::nullopt;
    if (!origin || !type) return nullptr;

    ExpressionSlot converted = comparison.Copy();
    auto constant = constants.begin();
    for (size_t index = 0; ExpressionSlot* operand : operands_of(*converted)) {
      if (index++ == place) {
        *operand = origin->part(PartRole::kConverted, *type);
      } else {
        *operand = duckdb::make_uniq<duckdb::BoundConstantExpression>(
            to_duckdb(variant::convert(*constant++, *type), *type));
      }
    }
    ExpressionSlot unconverted = origin->part(PartRole::kUnconverted, *type);
    ExpressionSlot otherwise = comparison.Copy();
    unnormalized(*operands_of(*otherwise)[place]) = unconverted->Copy();
    return by_conversion(std::move(unconverted), std::move(converted), std::move(otherwise));
  }

  variant::Scalar constant_in(const duckdb::Expression& variant) const {
    if (variant.GetExpressionClass() != ExpressionClass::BOUND_CAST) return {};
    return scalar_in_variant(value_of(*variant.Cast<duckdb::BoundCastExpression>().child));
  }

  /// NULL if it depends on a row, or fails.
  duckdb::Value value_of(const duckdb::Expression& expression) const {
    duckdb::Value value;
    const bool is_known =
        expression.IsFoldable() && duckdb::ExpressionExecutor::TryEvaluateScalar(context_, expression, value);
    return is_known ? value : duckdb::Value();
  }

  std::optional<FieldOrigin> field_in(LogicalOperator& step, const duckdb::Expression& expression) const {
    std::optional<FieldOrigin> origin = origin_of(step, expression);
    return origin && !origin->path.empty() ? origin : std::nullopt;
  }

  std::optional<FieldOrigin> origin_of(LogicalOperator& step, const duckdb::Expression& expression) const {
    if (expression.return_type.id() != LogicalTypeId::VARIANT) return std::nullopt;
    if (const auto* extract = call_of(expression, "variant_extract")) {
      const duckdb::Value key = value_of(*extract->children[1]);
      if (key.IsNull() || key.type().id() != LogicalTypeId::VARCHAR) return std::nullopt;
      std::optional<FieldOrigin> origin = origin_of(step, *extract->children[0]);
      if (origin) origin->path.push_back(duckdb::StringValue::Get(key));
      return origin;
    }
    if (expression.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return std::nullopt;
    const auto& reference = expression.Cast<duckdb::BoundColumnRefExpression>();
    const auto [table_index, column_index] = reference.binding;
    LogicalOperator* source =
        reference.depth == 0 ? source_below(step, step.children.size(), table_index) : nullptr;
    if (source == nullptr) return std::nullopt;
    if (source->type == LogicalOperatorType::LOGICAL_PROJECTION) {
      std::optional<FieldOrigin> origin = origin_of(*source, *source->expressions[column_index]);
      if (origin)
        origin->projections.insert(origin->projections.begin(), &source->Cast<duckdb::LogicalProjection>());
      return origin;
    }
    auto& get = source->Cast<duckdb::LogicalGet>();
    const ScanSource* scan = scan_source(get.bind_data.get());
    if (scan == nullptr || get.GetColumnIds()[column_index].IsVirtualColumn()) return std::nullopt;
    return FieldOrigin{&get,
                       &scan->selected.schema->fields.at(get.GetColumnIds()[column_index].GetPrimaryIndex())};
  }

  duckdb::ClientContext& context_;
};

}  // namespace

void read_variant_fields(duckdb::ClientContext& context, LogicalOperator& plan) {
  if (is_enabled(Shortcut::kVariantFields)) FieldRewriter(context).rewrite(plan, false);
}

}  // namespace bergy::sql
