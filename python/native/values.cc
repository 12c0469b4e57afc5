#include "native/values.h"
#include "bergy/spec/filter.h"
#include "bergy/spec/schemas.h"

namespace bergy::python {
namespace {

Op op_named(const std::string& name) {
  static const std::map<std::string, Op> kOps = {{"and", Op::kAnd},
                                                 {"or", Op::kOr},
                                                 {"is null", Op::kIsNull},
                                                 {"in", Op::kIn},
                                                 {"<", Op::kLess},
                                                 {"<=", Op::kLessEqual},
                                                 {">", Op::kGreater},
                                                 {">=", Op::kGreaterEqual},
                                                 {"starts with", Op::kStartsWith},
                                                 {"intersects extent", Op::kIntersectsExtent}};
  return kOps.at(name);
}

// As deep as Python's own recursion, which has built the tuples.
Expression expression_from_tuple(const nb::tuple& parts) {
  const auto name = nb::cast<std::string>(parts[0]);
  if (name == "not") return !expression_from(parts[1][0]);
  if (parts.size() == 2) {
    std::vector<Expression> operands;
    for (const nb::handle operand : parts[1]) operands.push_back(expression_from(operand));
    return make_junction(op_named(name), operands);
  }
  std::vector<Value> values;
  for (const nb::handle value : parts[2]) values.push_back(value_from(value));
  return make_test(op_named(name), nb::cast<std::string>(parts[1]), std::move(values));
}

}  // namespace

Value value_from(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::int_>(object)) return nb::cast<int64_t>(object);
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (nb::isinstance<nb::bytes>(object)) return std::string(view_of(nb::borrow<nb::bytes>(object)));
  return nb::cast<std::string>(object);
}

Expression expression_from(nb::handle object) {
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object) ? Expression() : !Expression();
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  return expression_from_tuple(nb::cast<nb::tuple>(object));
}

Schema schema_from(const std::string& json) {
  try {
    return parse_schema(json);
  } catch (const CorruptFileError& error) {
    throw InvalidInputError(error.what());
  }
}

Identifier identifier_from(Names levels) {
  if (levels.empty()) throw InvalidInputError("a table's name cannot be empty");
  std::string name = std::move(levels.back());
  levels.pop_back();
  return {levels.empty() ? Namespace("default") : Namespace(std::move(levels)), std::move(name)};
}

PartitionTerm partition_term_from(const PlainPartitionTerm& term) {
  const auto& [column, transform, name] = term;
  return transform.empty() ? PartitionTerm::parse(column)
                           : PartitionTerm{column, Transform::parse(transform), name};
}

std::vector<SortTerm> sort_terms_from(const std::vector<PlainSortTerm>& terms) {
  std::vector<SortTerm> result;
  result.reserve(terms.size());
  for (const auto& [column, transform, descending, nulls_first] : terms)
    result.push_back({column, Transform::parse(transform), descending, nulls_first});
  return result;
}

}  // namespace bergy::python
