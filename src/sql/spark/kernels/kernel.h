// Functions that compute a value as Spark does, where DuckDB has none that agrees.
#pragma once

#include <duckdb.hpp>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bergy::sql::spark {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using Datum = duckdb::Value;
using Int128 = __int128;

/// One row's arguments, and the place for its result. The table of functions has given them their types.
class KernelRow {
 public:
  /// If `is_lenient`, a failure gives NULL.
  KernelRow(duckdb::DataChunk& arguments, duckdb::Vector& result, bool is_lenient);

  void move_to(duckdb::idx_t row) { row_ = row; }
  size_t size() const { return columns_.size(); }
  const LogicalType& type(size_t i) const { return columns_[i].vector->GetType(); }
  const LogicalType& result_type() const { return result_.GetType(); }

  bool is_null(size_t i) const { return !columns_[i].format.validity.RowIsValid(place(i)); }
  /// Also of a boolean, a date and a timestamp.
  int64_t integer(size_t i) const;
  double real(size_t i) const;
  /// The digits of a decimal, without its point.
  Int128 unscaled(size_t i) const;
  std::string_view text(size_t i) const;
  duckdb::interval_t interval(size_t i) const { return at<duckdb::interval_t>(i); }
  /// Slow, and so for arrays, maps and structs.
  Datum value(size_t i) const { return columns_[i].vector->GetValue(row_); }

  void set_null() { duckdb::FlatVector::SetNull(result_, row_, true); }
  /// Of any type that `integer` or `unscaled` reads. Fails if the type cannot hold it.
  void set_integer(Int128 number);
  void set_real(double number);
  void set_text(std::string_view text);
  void set_texts(const std::vector<std::string>& texts);
  /// A length of time, as days and the rest.
  void set_duration(Int128 micros);
  void set_interval(duckdb::interval_t interval) { slot<duckdb::interval_t>() = interval; }
  void set_value(const Datum& value) { result_.SetValue(row_, value); }
  /// Where Spark raises an error. Return at once after calling it.
  void fail(const std::string& message);
  void fail_overflow();

  /// `Prepared(text(i))`, such as a compiled pattern, which is made again only when the text changes.
  template <typename Prepared>
  Prepared& prepared(size_t i) {
    Column& column = columns_[i];
    if (!column.prepared || column.prepared_for != text(i)) {
      column.prepared = std::make_shared<Prepared>(text(i));
      column.prepared_for = text(i);
    }
    return *static_cast<Prepared*>(column.prepared.get());
  }

 private:
  struct Column {
    duckdb::Vector* vector = nullptr;
    duckdb::UnifiedVectorFormat format;
    std::shared_ptr<void> prepared;
    std::string prepared_for;
  };

  duckdb::idx_t place(size_t i) const { return columns_[i].format.sel->get_index(row_); }
  template <typename Stored>
  const Stored& at(size_t i) const {
    return reinterpret_cast<const Stored*>(columns_[i].format.data)[place(i)];
  }
  template <typename Stored>
  Stored& slot() {
    return reinterpret_cast<Stored*>(result_.GetData())[row_];
  }

  std::vector<Column> columns_;
  duckdb::Vector& result_;
  bool is_lenient_;
  duckdb::idx_t row_ = 0;
};

struct Kernel {
  std::string_view name;
  void (*run)(KernelRow& row);
  /// Otherwise any NULL among the arguments makes the result NULL.
  bool sees_nulls = false;
};

std::span<const Kernel> number_kernels();
std::span<const Kernel> cast_kernels();
std::span<const Kernel> text_kernels();
std::span<const Kernel> regex_kernels();
std::span<const Kernel> time_kernels();
std::span<const Kernel> collection_kernels();
std::span<const Kernel> json_kernels();
std::span<const Kernel> hash_kernels();

/// One function of DuckDB's runs them all, so that they cost nothing when it starts:
/// `__bergy_spark('name', NULL::result_type, arguments...)`. With `kLenient` before the name, failures give
/// NULL.
inline constexpr const char* kKernelFunction = "__bergy_spark";
inline constexpr std::string_view kLenient = "try ";
void register_kernels(duckdb::DatabaseInstance& database);

/// An error that no `try_` function hides, as for a bad pattern.
[[noreturn]] void throw_invalid(const std::string& message);
/// For a value of which it is not known what Spark makes.
[[noreturn]] void throw_unsupported(const std::string& what);

Int128 power_of_ten(int exponent);
/// Of a value of a decimal or an integer type.
Int128 unscaled_of(const Datum& value);
int scale_of(const LogicalType& type);
inline Int128 micros_of(duckdb::interval_t duration) {
  return (Int128{duration.days} * duckdb::Interval::MICROS_PER_DAY) + duration.micros;
}

}  // namespace bergy::sql::spark
