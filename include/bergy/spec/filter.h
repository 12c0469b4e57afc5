// Holds a row filter that is bound to field ids, and simplifies, negates and evaluates it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bergy/expression.h"
#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy {

enum class Op : uint8_t {
  kTrue,
  kFalse,
  kAnd,
  kOr,
  kIsNull,
  kNotNull,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kIn,     // `=` is IN with one value.
  kNotIn,  // And `<>` is NOT IN with one.
  kStartsWith,
  kNotStartsWith,
  kIntersectsExtent,  // Of a shape, with the four values of a Box.
  kNotIntersectsExtent,
};

/// An Expression bound to a schema: fields by id, values of the field's type, NOT folded into the tests.
/// Values compare by `compare`, so NaN is just the greatest number. A NULL passes no test but kIsNull.
struct Filter {
  Op op = Op::kTrue;
  int32_t field_id = 0;
  Type type;
  /// None NULL. For kIn and kNotIn, sorted and distinct.
  std::vector<Value> values;
  std::vector<Filter> children;

  static Filter never() { return {.op = Op::kFalse}; }
  /// These three simplify as they build. `values` are of the field's type, and none is NULL.
  static Filter test(Op op, const Field& field, std::vector<Value> values = {});
  static Filter all_of(std::vector<Filter> filters);
  static Filter any_of(std::vector<Filter> filters);

  bool is_always() const { return op == Op::kTrue; }
  bool is_never() const { return op == Op::kFalse; }
  bool is_spatial() const { return op == Op::kIntersectsExtent || op == Op::kNotIntersectsExtent; }

  bool operator==(const Filter&) const = default;
};

/// For an engine that builds an Expression from its own tree.
Expression make_test(Op op, std::string column, std::vector<Value> literals = {});
/// `op` is kAnd or kOr. Throws InvalidInputError if the result is nested too deeply.
Expression make_junction(Op op, const std::vector<Expression>& operands);

/// Throws InvalidInputError for an unknown column, or a literal that cannot be of its column's type.
Filter bind_filter(const Expression& expression, const Schema& schema);

/// SQL's NOT, for a test that is not kAnd or kOr: rows that are NULL pass neither.
Op negate(Op op);
/// Matches exactly the rows that `filter` does not, those where it is unknown included.
Filter complement(const Filter& filter);

/// Whether a value of the test's field passes it. `test` is not kAnd or kOr.
bool passes(const Filter& test, const Value& value);
/// Sorted and distinct.
std::vector<int32_t> referenced_fields(const Filter& filter);
/// As SQL, for plans and messages.
std::string to_string(const Filter& filter, const Schema& schema);

}  // namespace bergy
