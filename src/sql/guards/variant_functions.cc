// A function of DuckDB's that takes any type orders and compares variants by their layout, in which 100 comes
// before 2.5. So only those that are known to do neither may have one.

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/list.hpp>

#include <algorithm>

#include "base/text.h"
#include "bergy/error.h"
#include "sql/guards/guards.h"
#include "sql/guards/plan_walk.h"
#include "sql/wording.h"

namespace bergy::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using CallArguments = duckdb::vector<ExpressionSlot>;

/// These move, count, describe or print values; or variant_keys.cc sees to them.
constexpr std::string_view kTakeVariants =
    " variant_extract variant_typeof variant_normalize variant_to_parquet_variant typeof get_type alias stats"
    " vector_type can_cast_implicitly cast_to_type replace_type constant_or_null concat concat_ws || format "
    "printf"
    " row struct_pack struct_insert struct_update struct_concat struct_extract struct_extract_at struct_keys"
    " struct_values remap_struct union_value union_extract union_tag"
    " list_value list_pack array_value unpivot_list list_extract list_element array_extract list_slice "
    "array_slice"
    " list_concat list_cat array_concat array_cat list_select array_select list_where array_where list_zip"
    " array_zip list_resize array_resize flatten repeat len length char_length character_length array_length"
    " list_transform array_transform list_apply array_apply apply list_filter array_filter filter list_reduce"
    " array_reduce reduce map map_from_entries map_concat map_entries map_keys map_values cardinality"
    " map_extract map_extract_value element_at map_contains"
    " count first last any_value arbitrary list array_agg approx_count_distinct mode hash ";
/// These choose their first argument by the order of the second.
constexpr std::string_view kTakeVariantsFirst =
    " arg_min arg_max argmin argmax min_by max_by arg_min_null arg_max_null arg_min_nulls_last "
    "arg_max_nulls_last ";
constexpr std::string_view kAggregateLists =
    " list_aggregate list_aggr array_aggregate array_aggr aggregate ";
constexpr std::string_view kSafeInLists = " count first last any_value ";
/// These take text or a list, and would get an array as its text.
constexpr std::string_view kTakeTextOrLists =
    " len length char_length character_length contains list_extract list_element array_extract ";

bool is_named_in(std::string_view names, const std::string& name) {
  return names.find(" " + name + " ") != std::string_view::npos;
}

bool holds_variant(const ExpressionSlot& argument) {
  return duckdb::TypeVisitor::Contains(argument->return_type, LogicalTypeId::VARIANT);
}

bool is_map_by_variants(const LogicalType& type) {
  return type.id() == LogicalTypeId::MAP &&
         duckdb::TypeVisitor::Contains(duckdb::MapType::KeyType(type), LogicalTypeId::VARIANT);
}

void require_may_take_variants(duckdb::ClientContext& context, const std::string& name,
                               const CallArguments& arguments) {
  if (std::ranges::none_of(arguments, holds_variant) || name.starts_with("__bergy_") ||
      is_named_in(kTakeVariants, name))
    return;
  if (is_named_in(kTakeVariantsFirst, name) && !holds_variant(arguments[1])) return;
  if (is_named_in(kAggregateLists, name)) {
    const std::string aggregate =
        to_lower(duckdb::ExpressionExecutor::EvaluateScalar(context, *arguments[1]).ToString());
    if (is_named_in(kSafeInLists, aggregate)) return;
    throw UnsupportedError(cannot_take_variants("list_" + aggregate));
  }
  // The parser makes the one of the other.
  throw UnsupportedError(
      cannot_take_variants(name == "list_sort" ? "list_sort, or list(x ORDER BY x)," : name));
}

void guard_scalar_call(duckdb::ClientContext& context, const duckdb::BoundFunctionExpression& call) {
  const std::string& name = call.function.name;
  require_may_take_variants(context, name, call.children);
  if (duckdb::TypeVisitor::Contains(call.return_type, is_map_by_variants))
    throw UnsupportedError(cannot_take_variants("the key of a map"));
  if (is_named_in(kTakeTextOrLists, name) && call.children[0]->return_type.id() == LogicalTypeId::VARCHAR &&
      call.children[0]->GetQueryLocation().IsValid() &&
      variant_behind_cast(context, *call.children[0]) != nullptr)
    throw UnsupportedError(cannot_take_variants(name));
}

}  // namespace

ExpressionSlot* variant_behind_cast(duckdb::ClientContext& context, duckdb::Expression& argument) {
  if (argument.GetExpressionClass() != ExpressionClass::BOUND_CAST) return nullptr;
  auto& cast = argument.Cast<duckdb::BoundCastExpression>();
  return holds_variant(cast.child) && is_implicit_cast(context, cast) ? &cast.child : nullptr;
}

void guard_variant_functions(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  for_each_expression(plan, [&](const ExpressionSlot& expression) {
    if (expression->GetExpressionClass() == ExpressionClass::BOUND_FUNCTION) {
      guard_scalar_call(context, expression->Cast<duckdb::BoundFunctionExpression>());
    } else if (expression->GetExpressionClass() == ExpressionClass::BOUND_AGGREGATE) {
      const auto& aggregate = expression->Cast<duckdb::BoundAggregateExpression>();
      require_may_take_variants(context, aggregate.function.name, aggregate.children);
    } else if (expression->GetExpressionClass() == ExpressionClass::BOUND_WINDOW) {
      const auto& window = expression->Cast<duckdb::BoundWindowExpression>();
      if (window.aggregate) require_may_take_variants(context, window.aggregate->name, window.children);
    }
  });
}

}  // namespace bergy::sql
