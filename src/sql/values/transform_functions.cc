#include "sql/values/transform_functions.h"

#include <duckdb/common/vector_operations/binary_executor.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include "base/formatted.h"
#include "bergy/spec/transforms.h"
#include "sql/errors.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::PhysicalType;
using duckdb::string_t;
using duckdb::Vector;

/// Computes one chunk. The transforms of time take no size, and get a 1.
class TransformCall {
 public:
  TransformCall(TransformKind kind, duckdb::DataChunk& arguments, Vector& result)
      : kind_(kind),
        sizes_(arguments.ColumnCount() == 2 ? arguments.data.front() : no_size_),
        values_(arguments.data.back()),
        result_(result),
        count_(arguments.size()),
        source_(from_duckdb(values_.GetType())) {}

  void run() {
    const bool keeps_type = kind_ == TransformKind::kTruncate;
    const PhysicalType stored = values_.GetType().InternalType();
    if (stored == PhysicalType::VARCHAR) {
      keeps_type ? cut_bytes() : hash_all_bytes();
    } else if (source_.kind() == TypeKind::kDecimal || source_.kind() == TypeKind::kUuid) {
      one_by_one();
    } else if (stored == PhysicalType::INT32) {
      of_integers<int32_t, int32_t>();
    } else {
      keeps_type ? of_integers<int64_t, int64_t>() : of_integers<int64_t, int32_t>();
    }
  }

 private:
  Transform sized(int32_t size) const {
    if (size > 0) return {kind_, size};
    throw InvalidInputError(formatted("{} must be 1 or more, not {}",
                                      kind_ == TransformKind::kBucket ? "the number of buckets" : "the width",
                                      size));
  }

  template <typename From, typename To, typename Compute>
  void for_each_row(const Compute& compute) {
    duckdb::BinaryExecutor::Execute<int32_t, From, To>(
        sizes_, values_, result_, count_,
        [&](int32_t size, From value) { return compute(sized(size), value); });
  }

  template <typename From, typename To>
  void of_integers() {
    for_each_row<From, To>([kind = source_.kind()](const Transform& transform, From value) {
      require_in_range(value, kind);
      return static_cast<To>(apply_transform(transform, int64_t{value}, kind));
    });
  }

  void hash_all_bytes() {
    for_each_row<string_t, int32_t>([](const Transform& transform, const string_t& value) {
      return bucket_of(hash_bytes({value.GetData(), value.GetSize()}), transform.parameter);
    });
  }

  void cut_bytes() {
    for_each_row<string_t, string_t>([&](const Transform& transform, const string_t& value) {
      const Value kept = apply_transform(transform, Value(value.GetString()), source_);
      return duckdb::StringVector::AddStringOrBlob(result_, kept.as_bytes());
    });
  }

  void one_by_one() {
    const Type type = result_type({kind_}, source_);
    for (duckdb::idx_t row = 0; row < count_; ++row) {
      const duckdb::Value size = sizes_.GetValue(row);
      const Value value = size.IsNull()
                              ? Value()
                              : apply_transform(sized(size.GetValue<int32_t>()),
                                                from_duckdb(values_.GetValue(row), source_), source_);
      result_.SetValue(row, to_duckdb(value, type));
    }
    if (count_ == 1) result_.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
  }

  TransformKind kind_;
  Vector no_size_{duckdb::Value::INTEGER(1)};
  Vector& sizes_;
  Vector& values_;
  Vector& result_;
  duckdb::idx_t count_;
  Type source_;
};

Type transformed_type(TransformKind kind, const LogicalType& type) {
  if (type.id() == LogicalTypeId::SQLNULL)
    return kind == TransformKind::kTruncate ? types::int32() : types::timestamp();
  // A sum of integers is one of these. As the decimal that it would be stored in, it would hash differently.
  const LogicalTypeId id = type.id();
  if (id == LogicalTypeId::HUGEINT || id == LogicalTypeId::UHUGEINT || id == LogicalTypeId::UBIGINT)
    return types::int64();
  return from_duckdb(type);
}

template <TransformKind kKind>
duckdb::unique_ptr<duckdb::FunctionData> bind_transform(
    duckdb::ClientContext& /*context*/, duckdb::ScalarFunction& function,
    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& arguments) {
  if (arguments.back()->HasParameter()) throw duckdb::ParameterNotResolvedException();
  const LogicalType& given = arguments.back()->return_type;
  const Type source = guarded([&] { return transformed_type(kKind, given); });
  if (!can_transform({kKind, 1}, source))
    throw duckdb::BinderException("system.%s does not take a value of type %s", function.name,
                                  given.ToString());
  function.arguments.back() = to_duckdb(source);
  function.return_type = to_duckdb(result_type({kKind}, source));
  return nullptr;
}

template <TransformKind kKind>
duckdb::ScalarFunction transform_function(const char* name, duckdb::vector<LogicalType> parameters) {
  const auto run = [](duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/, Vector& result) {
    guarded([&] { TransformCall(kKind, arguments, result).run(); });
  };
  duckdb::ScalarFunction function(name, std::move(parameters), LogicalType::ANY, run, bind_transform<kKind>);
  function.SetFallible();
  // Otherwise DuckDB would not bind a call on a constant NULL, whose result would then have no type.
  function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  return function;
}

}  // namespace

void register_transform_functions(duckdb::DatabaseInstance& database) {
  using enum TransformKind;
  duckdb::ExtensionLoader loader(database, "bergy");
  loader.RegisterFunction(transform_function<kBucket>("bucket", {LogicalType::INTEGER, LogicalType::ANY}));
  loader.RegisterFunction(
      transform_function<kTruncate>("truncate", {LogicalType::INTEGER, LogicalType::ANY}));
  loader.RegisterFunction(transform_function<kYear>("years", {LogicalType::ANY}));
  loader.RegisterFunction(transform_function<kMonth>("months", {LogicalType::ANY}));
  loader.RegisterFunction(transform_function<kDay>("days", {LogicalType::ANY}));
  loader.RegisterFunction(transform_function<kHour>("hours", {LogicalType::ANY}));
  const auto version = [](duckdb::DataChunk& /*arguments*/, duckdb::ExpressionState& /*state*/,
                          Vector& result) { result.Reference(duckdb::Value("bergy " BERGY_VERSION)); };
  loader.RegisterFunction(duckdb::ScalarFunction("iceberg_version", {}, LogicalType::VARCHAR, version));
}

}  // namespace bergy::sql
