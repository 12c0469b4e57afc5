// Builds the public API's filter expressions from columns, comparisons, AND, OR and NOT.
#include "bergy/expression.h"

#include <algorithm>
#include <limits>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/filter_columns.h"
#include "format/filters/expression_node.h"

namespace bergy {

Expression make_test(Op op, std::string column, std::vector<Value> literals) {
  return Expression(std::make_shared<Expression::Node>(op, std::move(column), std::move(literals)));
}

Expression make_junction(Op op, const std::vector<Expression>& operands) {
  // Binding, pruning and even destroying a filter recurse.
  constexpr int kMaxLevels = 1000;
  if (operands.size() == 1) return operands[0];
  auto node = std::make_shared<Expression::Node>(op);
  // Flat, so that a long chain of ANDs is not a deep recursion.
  for (const Expression& operand : operands) {
    node->depth = std::max(node->depth, operand.node().depth + (operand.node().op == op ? 0 : 1));
    if (operand.node().op == op) {
      node->children.insert(node->children.end(), operand.node().children.begin(),
                            operand.node().children.end());
    } else {
      node->children.push_back(operand);
    }
  }
  if (node->depth > kMaxLevels)
    throw InvalidInputError(formatted("AND and OR may nest at most {} levels deep in a filter", kMaxLevels));
  return Expression(std::move(node));
}

Expression::Expression() : node_(std::make_shared<Node>()) {}

Expression operator&&(const Expression& left, const Expression& right) {
  return make_junction(Op::kAnd, {left, right});
}

Expression operator||(const Expression& left, const Expression& right) {
  return make_junction(Op::kOr, {left, right});
}

Expression operator!(const Expression& operand) {
  auto node = std::make_shared<Expression::Node>(operand.node());
  node->op = negate(node->op);
  for (Expression& child : node->children) child = !child;
  return Expression(std::move(node));
}

Expression Column::operator==(Value value) const { return make_test(Op::kIn, name_, {std::move(value)}); }
Expression Column::operator!=(Value value) const { return make_test(Op::kNotIn, name_, {std::move(value)}); }
Expression Column::operator<(Value value) const { return make_test(Op::kLess, name_, {std::move(value)}); }
Expression Column::operator<=(Value value) const {
  return make_test(Op::kLessEqual, name_, {std::move(value)});
}
Expression Column::operator>(Value value) const { return make_test(Op::kGreater, name_, {std::move(value)}); }
Expression Column::operator>=(Value value) const {
  return make_test(Op::kGreaterEqual, name_, {std::move(value)});
}
Expression Column::is_in(std::vector<Value> values) const {
  return make_test(Op::kIn, name_, std::move(values));
}
Expression Column::starts_with(std::string prefix) const {
  return make_test(Op::kStartsWith, name_, {std::move(prefix)});
}
Expression Column::intersects_extent(double xmin, double ymin, double xmax, double ymax) const {
  return make_test(Op::kIntersectsExtent, name_, {xmin, ymin, xmax, ymax});
}
Expression Column::is_null() const { return make_test(Op::kIsNull, name_); }
Expression Column::is_nan() const { return *this == std::numeric_limits<double>::quiet_NaN(); }

std::vector<std::string> columns_named_by(const Expression& filter) {
  std::vector<std::string> names;
  for (std::vector<const Expression*> left{&filter}; !left.empty();) {
    const Expression::Node& node = left.back()->node();
    left.pop_back();
    if (!node.column.empty()) names.push_back(node.column);
    for (const Expression& child : node.children) left.push_back(&child);
  }
  return names;
}

}  // namespace bergy
