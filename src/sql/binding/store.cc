#include "sql/binding/store.h"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>

#include <format>

#include "format/calendar.h"
#include "format/schema.h"
#include "format/text.h"
#include "format/value_text.h"
#include "sql/binding/literal_checks.h"
#include "sql/dialect/type_names.h"
#include "sql/errors.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Vector;

/// For each field, the member of the source that gives it: by name, or by position if no name matches.
std::vector<std::optional<size_t>> match_members(const LogicalType& source, const Type& type,
                                                 const std::string& column) {
  const auto& members = duckdb::StructType::GetChildTypes(source);
  const std::vector<Field>& fields = type.fields();
  std::vector<std::optional<size_t>> sources(fields.size());
  std::vector<std::string> strangers;
  for (size_t i = 0; i < members.size(); ++i) {
    const auto field = std::ranges::find_if(fields, [&](const Field& candidate) {
      return format::equals_ignoring_case(candidate.name, members[i].first);
    });
    if (field == fields.end()) {
      strangers.push_back(members[i].first);
    } else {
      sources[field - fields.begin()] = i;
    }
  }
  if (strangers.size() == members.size() && members.size() == fields.size()) {
    for (size_t i = 0; i < fields.size(); ++i) sources[i] = i;
  } else if (!strangers.empty()) {
    throw_does_not_fit(column, type,
                       strangers.front().empty() ? std::format("the value has {} fields", members.size())
                                                 : std::format("it has no field {}", strangers.front()));
  }
  return sources;
}

/// Also for the entries of a map, which are structs of `key` and `value`.
void store_struct(duckdb::ClientContext& context, Vector& source, Vector& result, idx_t count,
                  const Type& type, const std::string& column) {
  const std::vector<std::optional<size_t>> sources = match_members(source.GetType(), type, column);
  source.Flatten(count);
  for (size_t i = 0; i < sources.size(); ++i) {
    const Field& field = type.fields()[i];
    Vector member(to_duckdb(field.write_default, field.type));
    const std::optional<size_t>& index = sources[i];
    Vector& from = index ? *duckdb::StructVector::GetEntries(source)[*index] : member;
    Vector& into = *duckdb::StructVector::GetEntries(result)[i];
    store(context, from, into, count, field.type, column + "." + field.name);
    into.Flatten(count);
  }
  for (idx_t row = 0; row < count; ++row) {
    if (FlatVector::IsNull(source, row)) FlatVector::SetNull(result, row, true);
  }
}

void store_collection(duckdb::ClientContext& context, Vector& source, Vector& result, idx_t count,
                      const Type& type, const std::string& column) {
  source.Flatten(count);
  // The source's elements may include those of rows that a filter has dropped, which need not fit.
  std::vector<duckdb::sel_t> used;
  for (idx_t row = 0; row < count; ++row) {
    const bool is_null = FlatVector::IsNull(source, row);
    const duckdb::list_entry_t entry =
        is_null ? duckdb::list_entry_t(0, 0) : ListVector::GetData(source)[row];
    FlatVector::SetNull(result, row, is_null);
    ListVector::GetData(result)[row] = {used.size(), entry.length};
    for (idx_t i = 0; i < entry.length; ++i) used.push_back(static_cast<duckdb::sel_t>(entry.offset + i));
  }
  // A vector that has been a constant has room for one chunk's NULLs, however many rows it is flattened to.
  for (size_t start = 0; start < used.size(); start += STANDARD_VECTOR_SIZE) {
    const idx_t size = std::min<idx_t>(used.size() - start, STANDARD_VECTOR_SIZE);
    Vector elements(ListVector::GetEntry(source), duckdb::SelectionVector(&used[start]), size);
    Vector stored(duckdb::ListType::GetChildType(result.GetType()), size);
    if (type.kind() == TypeKind::kMap) {
      store_struct(context, elements, stored, size, type, column);
    } else {
      store(context, elements, stored, size, type.fields()[0].type, column + ".element");
    }
    ListVector::Append(result, stored, size);
  }
}

/// DuckDB has no type for these, and its casts to TIMESTAMP_NS would lose the zone.
void store_instants(Vector& source, Vector& result, idx_t count, const Type& type) {
  source.Flatten(count);
  for (idx_t row = 0; row < count; ++row) {
    int64_t& nanos = FlatVector::GetData<int64_t>(result)[row];
    if (FlatVector::IsNull(source, row)) {
      FlatVector::SetNull(result, row, true);
    } else if (source.GetType().id() == LogicalTypeId::VARCHAR) {
      nanos = format::parse_value(FlatVector::GetData<duckdb::string_t>(source)[row].GetString(), type)
                  .as_integer();
    } else if (__builtin_mul_overflow(FlatVector::GetData<int64_t>(source)[row], 1000, &nanos)) {
      throw InvalidInputError("the time is out of range");
    }
  }
}

bool session_is_in_utc(duckdb::ClientContext& context) {
  duckdb::Value zone;
  return context.TryGetCurrentSetting("TimeZone", zone) && zone.ToString() == "UTC";
}

/// A query has timestamptz_ns as a time without a zone, in UTC, while other such times are in the session's
/// zone. Nothing tells which of the two `source` is, so both must give the instants `utc_nanos`.
void require_one_instant(duckdb::ClientContext& context, Vector& source, Vector& utc_nanos, idx_t count) {
  if (session_is_in_utc(context)) return;
  Vector local(LogicalType::TIMESTAMP_TZ, count);
  std::string ignored;  // DuckDB reads fewer spellings of an offset than we do, and gives NULL for the rest.
  duckdb::VectorOperations::TryCast(context, source, local, count, &ignored);
  local.Flatten(count);
  utc_nanos.Flatten(count);
  for (idx_t row = 0; row < count; ++row) {
    if (FlatVector::IsNull(local, row) || FlatVector::IsNull(utc_nanos, row)) continue;
    const int64_t micros = FlatVector::GetData<int64_t>(utc_nanos)[row] / format::kNanosPerMicro;
    const int64_t local_micros = FlatVector::GetData<int64_t>(local)[row];
    if (local_micros < micros - 1 || local_micros > micros + 1) {  // Rounding is no shift.
      throw InvalidInputError(
          std::format("{} could be in UTC or in the session's zone; give it an offset or AT TIME ZONE, "
                      "or SET TimeZone = 'UTC'",
                      source.GetValue(row).ToString()));
    }
  }
}

void store_primitive(duckdb::ClientContext& context, Vector& source, Vector& result, idx_t count,
                     const Type& type) {
  const LogicalType& from = source.GetType();
  const bool is_spatial = type.kind() == TypeKind::kGeometry || type.kind() == TypeKind::kGeography;
  const bool loses_value =
      type.kind() == TypeKind::kUnknown || (type.kind() == TypeKind::kBoolean && from.IsNumeric());
  if (loses_value && duckdb::VectorOperations::HasNotNull(source, count)) {
    throw InvalidInputError(std::format("the value is of type {}", from.ToString()));
  }
  if (from.id() == LogicalTypeId::VARCHAR && is_dated(result.GetType())) {
    source.Flatten(count);
    for (idx_t row = 0; row < count; ++row) {
      if (!FlatVector::IsNull(source, row))
        require_whole_year(FlatVector::GetData<duckdb::string_t>(source)[row].GetString());
    }
  }
  if (loses_value) {
    result.Reference(duckdb::Value(result.GetType()));
  } else if (type.kind() == TypeKind::kTimestampTzNs &&
             (from.id() == LogicalTypeId::VARCHAR || from.id() == LogicalTypeId::TIMESTAMP_TZ)) {
    store_instants(source, result, count, type);
  } else if (is_spatial && from.id() == LogicalTypeId::BLOB) {
    duckdb::Geometry::FromBinary(source, result, count, true);
  } else if (std::string error; !duckdb::VectorOperations::TryCast(context, source, result, count, &error)) {
    throw InvalidInputError(error);
  }
  if (type.kind() == TypeKind::kTimestampTzNs) {
    require_one_instant(context, source, result, count);
  } else if (type.kind() == TypeKind::kTimestampTz && from.id() == LogicalTypeId::TIMESTAMP_NS) {
    require_one_instant(context, source, source, count);
  }
}

struct StoreInfo final : duckdb::ScalarFunctionInfo {
  explicit StoreInfo(const Schema& schema) : target(schema) {}
  const Schema& target;
};

struct StoreData final : duckdb::FunctionData {
  StoreData(const Field& stored_field, std::string name) : field(stored_field), column(std::move(name)) {}
  duckdb::unique_ptr<FunctionData> Copy() const override {
    return duckdb::make_uniq<StoreData>(field, column);
  }
  bool Equals(const FunctionData& other) const override {
    return field.id == other.Cast<StoreData>().field.id;
  }

  Field field;
  std::string column;
};

duckdb::unique_ptr<duckdb::FunctionData> bind_store(
    duckdb::ClientContext& context, duckdb::ScalarFunction& function,
    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& arguments) {
  const Schema& target = function.function_info->Cast<StoreInfo>().target;
  const Field* field = nullptr;
  if (arguments[0]->IsFoldable()) {
    const duckdb::Value id = duckdb::ExpressionExecutor::EvaluateScalar(context, *arguments[0]);
    if (!id.IsNull()) field = target.find(id.GetValue<int32_t>());
  }
  if (field == nullptr) throw duckdb::BinderException("%s is for bergy's own use", function.name);
  function.return_type = to_duckdb(field->type);
  return duckdb::make_uniq<StoreData>(*field, format::full_name(target, field->id));
}

void run_store(duckdb::DataChunk& arguments, duckdb::ExpressionState& state, Vector& result) {
  const auto& data = state.expr.Cast<duckdb::BoundFunctionExpression>().bind_info->Cast<StoreData>();
  guarded([&] {
    if (arguments.ColumnCount() == 1) {
      result.Reference(to_duckdb(data.field.write_default, data.field.type));
    } else {
      store(state.GetContext(), arguments.data[1], result, arguments.size(), data.field.type, data.column);
    }
  });
}

}  // namespace

void store(duckdb::ClientContext& context, Vector& source, Vector& result, idx_t count, const Type& type,
           const std::string& column) {
  const LogicalTypeId id = source.GetType().id();
  const bool same_kind = id == result.GetType().id();
  if (source.GetType() == result.GetType()) {
    result.Reference(source);
  } else if (same_kind && id == LogicalTypeId::STRUCT) {
    store_struct(context, source, result, count, type, column);
  } else if (same_kind && (id == LogicalTypeId::LIST || id == LogicalTypeId::MAP)) {
    store_collection(context, source, result, count, type, column);
  } else if (id == LogicalTypeId::ARRAY && type.kind() == TypeKind::kList) {
    Vector list(LogicalType::LIST(duckdb::ArrayType::GetChildType(source.GetType())), count);
    duckdb::VectorOperations::Cast(context, source, list, count);
    store_collection(context, list, result, count, type, column);
  } else {
    try {
      store_primitive(context, source, result, count, type);
    } catch (const InvalidInputError& error) {
      throw_does_not_fit(column, type, error.what());
    } catch (const duckdb::Exception& error) {
      throw_does_not_fit(column, type, duckdb::ErrorData(error).RawMessage());
    }
  }
}

void throw_does_not_fit(const std::string& column, const Type& type, const std::string& reason) {
  throw InvalidInputError(
      std::format("a value does not fit column {} ({}): {}", column, type_name(type), reason));
}

void register_store_functions(duckdb::DatabaseInstance& database, const Schema& target) {
  duckdb::ScalarFunction function({LogicalType::INTEGER}, LogicalType::ANY, run_store, bind_store);
  function.function_info = duckdb::make_shared_ptr<StoreInfo>(target);
  function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  function.SetFallible();
  duckdb::ScalarFunctionSet overloads("__bergy_store");
  overloads.AddFunction(function);
  function.arguments.emplace_back(LogicalType::ANY);
  overloads.AddFunction(function);
  duckdb::ExtensionLoader(database, "bergy").RegisterFunction(overloads);
}

}  // namespace bergy::sql
