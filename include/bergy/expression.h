// Row filters, as callers write them.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bergy/value.h"

namespace bergy {

/// A row filter over column names. Immutable and cheap to copy.
///
/// It means what it means in SQL: a comparison with a NULL matches no row, negated or not. NaN equals
/// itself and is greater than every number, and -0.0 equals 0.0. Literals take their column's type when
/// the filter is used, so dates, timestamps, decimals and UUIDs can be given as text.
class Expression {
 public:
  struct Node;

  /// Matches every row.
  Expression();
  explicit Expression(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  /// Parses a filter such as `ts >= '2021-01-26' AND amount > 100.5`. It takes comparisons, BETWEEN, IN,
  /// LIKE 'prefix%', IS [NOT] NULL, IS [NOT] NAN, AND, OR and NOT. Throws InvalidInputError.
  // NOLINTBEGIN(google-explicit-constructor): text is accepted wherever a filter is.
  Expression(const std::string& text);
  Expression(const char* text) : Expression(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  /// For bergy's own use.
  const Node& node() const { return *node_; }

 private:
  std::shared_ptr<const Node> node_;
};

Expression operator&&(const Expression& left, const Expression& right);
Expression operator||(const Expression& left, const Expression& right);
Expression operator!(const Expression& operand);

/// The left side of a test: `col("total") > 10`.
class Column {
 public:
  explicit Column(std::string name) : name_(std::move(name)) {}

  Expression operator==(Value value) const;
  Expression operator!=(Value value) const;
  Expression operator<(Value value) const;
  Expression operator<=(Value value) const;
  Expression operator>(Value value) const;
  Expression operator>=(Value value) const;
  Expression is_in(std::vector<Value> values) const;
  Expression starts_with(std::string prefix) const;
  /// Whether the bounding box of a geometry or a geography meets this one. For a geography, an `xmin` above
  /// `xmax` crosses the antimeridian.
  Expression intersects_extent(double xmin, double ymin, double xmax, double ymax) const;
  Expression is_null() const;
  Expression is_nan() const;

 private:
  std::string name_;
};

/// A column, or a field of a struct, as in `address.city`.
inline Column col(std::string name) { return Column(std::move(name)); }

}  // namespace bergy
