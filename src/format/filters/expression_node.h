// Holds the tree behind a public Expression, whose columns are still only names.
#pragma once

#include <string>
#include <vector>

#include "bergy/expression.h"
#include "bergy/spec/filter.h"
#include "bergy/spec/terms.h"

namespace bergy {

/// A Filter before it meets a schema: a column is a name, and literals are as they were given.
struct Expression::Node {
  Op op = Op::kTrue;
  std::string column;
  std::vector<Value> literals;
  std::vector<Expression> children;
  int depth = 1;
  /// What is tested is the column after these.
  std::vector<Call> calls;
};

}  // namespace bergy
