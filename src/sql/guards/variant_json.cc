// DuckDB's writers of JSON take a variant as its text, and would write `{'a': 1}` as a string.

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/function/scalar/variant_utils.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/list.hpp>

#include "base/formatted.h"
#include "sql/errors.h"
#include "sql/function_call.h"
#include "sql/guards/guards.h"
#include "sql/guards/plan_walk.h"
#include "sql/values/number_casts.h"
#include "sql/variants/numbers.h"

namespace bergy::sql {
namespace {

using duckdb::ExpressionClass;
using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;

constexpr const char* kShortFractionsFunction = "__bergy_short_fractions";

void require_short_fraction(const duckdb::UnifiedVariantVectorData& rows, idx_t row, uint32_t value) {
  if (duckdb::VariantUtils::IsNestedType(rows, row, value)) {
    const auto [count, first] = duckdb::VariantUtils::DecodeNestedData(rows, row, value);
    for (uint32_t child = first; child < first + count; ++child)
      require_short_fraction(rows, row, rows.GetValuesIndex(row, child));
  }
  if (rows.GetTypeId(row, value) != duckdb::VariantLogicalType::DECIMAL) return;
  const duckdb::Value given = duckdb::VariantUtils::ConvertVariantToValue(rows, row, value);
  const Decimal number = plain_number(given).value();
  if (duckdb::DecimalType::GetScale(given.type()) == 0 ||
      plain_number(duckdb::Value::DOUBLE(nearest_to<double>(number.unscaled, number.scale))) == number)
    return;
  throw to_duckdb(UnsupportedError(formatted(
      "a variant has the number {}, which would lose digits inside other JSON; v::JSON alone keeps them",
      given.ToString())));
}

/// The writers parse the JSON that they are given, and read its fractions as doubles. `values` is flat.
void require_short_fractions(duckdb::Vector& values, idx_t count) {
  const LogicalType& type = values.GetType();
  if (type.id() == LogicalTypeId::VARIANT) {
    duckdb::RecursiveUnifiedVectorFormat format;
    duckdb::Vector::RecursiveToUnifiedFormat(values, count, format);
    const duckdb::UnifiedVariantVectorData rows(format);
    for (idx_t row = 0; row < count; ++row) {
      if (rows.RowIsValid(row)) require_short_fraction(rows, row, 0);
    }
  } else if (type.InternalType() == duckdb::PhysicalType::LIST) {
    require_short_fractions(duckdb::ListVector::GetEntry(values), duckdb::ListVector::GetListSize(values));
  } else if (type.InternalType() == duckdb::PhysicalType::ARRAY) {
    require_short_fractions(duckdb::ArrayVector::GetEntry(values), count * duckdb::ArrayType::GetSize(type));
  } else if (type.InternalType() == duckdb::PhysicalType::STRUCT) {
    for (const auto& member : duckdb::StructVector::GetEntries(values))
      require_short_fractions(*member, count);
  }
}

ExpressionSlot with_json_for_variants(duckdb::ClientContext& context, ExpressionSlot value) {
  const LogicalType target =
      duckdb::TypeVisitor::VisitReplace(value->return_type, [](const LogicalType& type) {
        return type.id() == LogicalTypeId::VARIANT ? LogicalType::JSON() : type;
      });
  return duckdb::BoundCastExpression::AddCastToType(
      context, call_function(context, kShortFractionsFunction, std::move(value)), target);
}

/// Null if the call has no variants.
ExpressionSlot rewrite_json_writer(duckdb::ClientContext& context, duckdb::BoundFunctionExpression& call) {
  const std::string& name = call.function.name;
  bool has_variants = false;
  for (size_t i = 0; i < call.children.size(); ++i) {
    const bool is_key = name == "json_object" && i % 2 == 0;
    ExpressionSlot* given = is_key ? nullptr : variant_behind_cast(context, *call.children[i]);
    if (given == nullptr) continue;
    if ((name == "to_json" || name == "json_quote") && (*given)->return_type.id() == LogicalTypeId::VARIANT)
      return duckdb::BoundCastExpression::AddCastToType(context, std::move(*given), LogicalType::JSON());
    call.children[i] = with_json_for_variants(context, std::move(*given));
    has_variants = true;
  }
  if (!has_variants) return nullptr;
  duckdb::ErrorData error;
  ExpressionSlot anew = duckdb::FunctionBinder(context).BindScalarFunction(DEFAULT_SCHEMA, name,
                                                                           std::move(call.children), error);
  if (!anew) error.Throw();
  return anew;
}

}  // namespace

void register_variant_json(duckdb::DatabaseInstance& database) {
  const auto check = [](duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/,
                        duckdb::Vector& result) {
    // The copy lacks the elements of lists that a filter has dropped.
    duckdb::Vector copy(result.GetType(), arguments.size());
    duckdb::VectorOperations::Copy(arguments.data[0], copy, arguments.size(), 0, 0);
    require_short_fractions(copy, arguments.size());
    result.Reference(arguments.data[0]);
  };
  const LogicalType any = LogicalType::TEMPLATE("T");
  duckdb::ScalarFunction function(kShortFractionsFunction, {any}, any, check);
  function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  function.SetFallible();
  duckdb::ExtensionLoader(database, "bergy").RegisterFunction(function);
}

void guard_variant_json(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  for_each_expression(plan, [&](ExpressionSlot& expression) {
    if (!expression->return_type.IsJSONType()) return;
    ExpressionSlot written;
    if (expression->GetExpressionClass() == ExpressionClass::BOUND_FUNCTION) {
      auto& call = expression->Cast<duckdb::BoundFunctionExpression>();
      if (is_json_writer(call.function.name)) written = rewrite_json_writer(context, call);
    } else if (expression->GetExpressionClass() == ExpressionClass::BOUND_CAST) {
      ExpressionSlot& value = expression->Cast<duckdb::BoundCastExpression>().child;
      if (value->return_type.id() != LogicalTypeId::VARIANT &&
          duckdb::TypeVisitor::Contains(value->return_type, LogicalTypeId::VARIANT))
        written = call_function(context, "to_json", with_json_for_variants(context, std::move(value)));
    }
    if (!written) return;
    written->SetAlias(expression->GetAlias());
    expression = std::move(written);
  });
}

}  // namespace bergy::sql
