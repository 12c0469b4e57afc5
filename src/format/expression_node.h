#pragma once

#include <string>
#include <vector>

#include "bergy/expression.h"
#include "format/filter.h"

namespace bergy {

/// A Filter before it meets a schema: a column is a name, and literals are as they were given.
struct Expression::Node {
  format::Op op = format::Op::kTrue;
  std::string column;
  std::vector<Value> literals;
  std::vector<Expression> children;
  int depth = 1;
};

namespace format {

Expression make_test(Op op, std::string column, std::vector<Value> literals = {});
/// `op` is kAnd or kOr. Throws InvalidInputError if the result is nested too deeply.
Expression make_junction(Op op, const std::vector<Expression>& operands);

}  // namespace format
}  // namespace bergy
