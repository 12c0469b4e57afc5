#include "format/rest/predicate_json.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "format/types/schema_json.h"

namespace bergy {
namespace {

/// Null for a transform, a function or a literal.
const Field* referenced_field(Json term, const Schema& schema) {
  if (term.is_string()) return &require_field(schema, term.as_view());
  if (!term.is_object() || term["type"].as_view() != "reference") return nullptr;
  if (const auto id = find_int32(term, "id")) {
    if (schema.find(*id) == nullptr)
      throw InvalidInputError(formatted("the schema has no field with the id {}", *id));
    return schema.find(*id);
  }
  return &require_field(schema, term[term.find("name") ? "name" : "term"].as_view());
}

/// Java sends a date as its number of days, and a time or a timestamp as microseconds. NULL where a number
/// could be meant in either of two units.
Value literal_from_json(Json literal, const Type& type) {
  if (!literal.is_integer() || !is_temporal(type)) return value_from_json(literal, type);
  if (type.kind() == TypeKind::kTimestampNs || type.kind() == TypeKind::kTimestampTzNs) return {};
  return type.kind() == TypeKind::kDate ? literal.as_int32() : literal.as_int64();
}

/// Nothing if one is not exactly a value of the type, as 2^40 is not for an int.
std::optional<std::vector<Value>> literals_of(Json predicate, const Type& type) {
  std::vector<Json> literals;
  if (const auto list = predicate.find("values"))
    literals = (list->is_array() ? *list : (*list)["values"]).items();
  for (const std::string_view key : {"value", "right"}) {
    if (const auto literal = predicate.find(key)) literals.push_back(*literal);
  }
  std::vector<Value> values;
  try {
    for (const Json literal : literals)
      values.push_back(literal_from_json(literal.is_object() ? literal["value"] : literal, type));
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::ranges::any_of(values, &Value::is_null) ? std::nullopt : std::optional(values);
}

Op operator_named(std::string_view type) {
  static const std::map<std::string_view, Op> kOperators{{"is-null", Op::kIsNull},
                                                         {"not-null", Op::kNotNull},
                                                         {"is-nan", Op::kIn},
                                                         {"not-nan", Op::kNotIn},
                                                         {"lt", Op::kLess},
                                                         {"lt-eq", Op::kLessEqual},
                                                         {"gt", Op::kGreater},
                                                         {"gt-eq", Op::kGreaterEqual},
                                                         {"eq", Op::kIn},
                                                         {"not-eq", Op::kNotIn},
                                                         {"in", Op::kIn},
                                                         {"not-in", Op::kNotIn},
                                                         {"starts-with", Op::kStartsWith},
                                                         {"not-starts-with", Op::kNotStartsWith}};
  if (!kOperators.contains(type))
    throw InvalidInputError(formatted("there is no predicate called '{}'", type));
  return kOperators.at(type);
}

Filter test_from_json(Json predicate, const Schema& schema, bool is_negated) {
  const std::string_view type = predicate["type"].as_view();
  Op op = is_negated ? negate(operator_named(type)) : operator_named(type);
  const std::string_view key = predicate.find("term") ? "term" : (predicate.find("left") ? "left" : "child");
  // In the newer form a bare string is a literal.
  const Field* field =
      key != "term" && predicate[key].is_string() ? nullptr : referenced_field(predicate[key], schema);
  if (field == nullptr || !field->type.is_primitive() || is_repeated(path_to_field(schema.fields, field->id)))
    return {};
  if (op == Op::kIsNull || op == Op::kNotNull) return Filter::test(op, *field);

  const bool is_float = is_floating_point(field->type);
  const auto values = type.ends_with("-nan") ? std::vector<Value>{std::numeric_limits<double>::quiet_NaN()}
                                             : literals_of(predicate, field->type);
  if (values && values->size() != 1 && type != "in" && type != "not-in")
    throw InvalidInputError(formatted("{} needs one value", type));
  if (!values || (type.ends_with("-nan") && !is_float) || (is_float && (op == Op::kNotIn || is_negated)))
    return {};
  if (type.ends_with("starts-with") && field->type.kind() != TypeKind::kString) return {};
  if (is_float && op == Op::kLess) op = Op::kLessEqual;
  if (is_float && op == Op::kGreater) op = Op::kGreaterEqual;
  Filter test = Filter::test(op, *field, *values);
  if (!is_negated && op != Op::kNotIn && op != Op::kNotStartsWith) return test;
  return Filter::any_of({std::move(test), Filter::test(Op::kIsNull, *field)});
}

Filter convert_predicate(Json predicate, const Schema& schema, bool is_negated) {
  const std::string type = predicate.is_bool() ? predicate.to_text() : predicate["type"].as_string();
  if (type == "literal") return convert_predicate(predicate["value"], schema, is_negated);
  if (type == "true" || type == "false") return (type == "true") != is_negated ? Filter() : Filter::never();
  if (type == "not") return convert_predicate(predicate["child"], schema, !is_negated);
  if (type != "and" && type != "or") return test_from_json(predicate, schema, is_negated);
  std::vector sides{convert_predicate(predicate["left"], schema, is_negated),
                    convert_predicate(predicate["right"], schema, is_negated)};
  return (type == "and") != is_negated ? Filter::all_of(std::move(sides)) : Filter::any_of(std::move(sides));
}

}  // namespace

Filter filter_from_json(Json predicate, const Schema& schema) {
  return convert_predicate(predicate, schema, false);
}

}  // namespace bergy
