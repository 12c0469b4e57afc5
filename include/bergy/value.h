// Single values of any type.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace bergy {

__extension__ using Int128 = __int128;

/// The number `unscaled` / 10^`scale`.
struct Decimal {
  Int128 unscaled = 0;
  int scale = 0;

  bool operator==(const Decimal&) const = default;
};

/// One value: a literal, a default, a bound or a partition value. Its column's type gives it meaning.
///
///   boolean                                            bool
///   int, long; date in days; time and timestamps       int64_t, in the type's unit since 1970
///   float, double                                      double
///   decimal                                            Decimal
///   string, uuid, fixed, binary, geometry, geography   bytes
///   list                                               the elements
///   map; struct                                        a list of [key, value]; of [field id, value]
///
/// An accessor throws std::bad_variant_access if the value is of another kind.
class Value {
 public:
  using List = std::vector<Value>;

  /// NULL.
  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor): literals convert, so that `col("id") == 7` reads well.
  Value(bool value) : value_(value) {}
  template <std::signed_integral Integer>
  Value(Integer value) : value_(static_cast<int64_t>(value)) {}
  Value(double value) : value_(value) {}
  Value(Decimal value) : value_(value) {}
  Value(std::string bytes) : value_(std::move(bytes)) {}
  Value(const char* text) : value_(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)
  explicit Value(List items) : value_(std::move(items)) {}

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_bool() const { return std::holds_alternative<bool>(value_); }
  bool is_integer() const { return std::holds_alternative<int64_t>(value_); }
  bool is_double() const { return std::holds_alternative<double>(value_); }
  bool is_decimal() const { return std::holds_alternative<Decimal>(value_); }
  bool is_bytes() const { return std::holds_alternative<std::string>(value_); }
  bool is_list() const { return std::holds_alternative<List>(value_); }

  bool as_bool() const { return std::get<bool>(value_); }
  int64_t as_integer() const { return std::get<int64_t>(value_); }
  double as_double() const { return std::get<double>(value_); }
  const Decimal& as_decimal() const { return std::get<Decimal>(value_); }
  const std::string& as_bytes() const { return std::get<std::string>(value_); }
  const List& as_list() const { return std::get<List>(value_); }

  /// Sameness, as partitions have it: NULL equals NULL, all NaNs are equal, and -0.0 differs from 0.0.
  bool operator==(const Value& other) const;

 private:
  std::variant<std::monostate, bool, int64_t, double, Decimal, std::string, List> value_;
};

}  // namespace bergy
