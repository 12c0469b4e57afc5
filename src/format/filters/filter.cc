#include "bergy/spec/filter.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/spatial.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"

namespace bergy {
namespace {

constexpr size_t kMaxValuesShown = 8;

bool less(const Value& left, const Value& right) { return std::is_lt(compare(left, right)); }

Filter junction(Op op, std::vector<Filter> filters) {
  const Op neutral = op == Op::kAnd ? Op::kTrue : Op::kFalse;
  Filter result{.op = op};
  for (Filter& filter : filters) {
    if (filter.op == negate(neutral)) return filter;
    if (filter.op == op) {
      std::ranges::move(filter.children, std::back_inserter(result.children));
    } else if (filter.op != neutral) {
      result.children.push_back(std::move(filter));
    }
  }
  if (result.children.empty()) return {.op = neutral};
  return result.children.size() == 1 ? std::move(result.children[0]) : std::move(result);
}

void collect_fields(const Filter& filter, std::vector<int32_t>& ids) {
  if (filter.op > Op::kOr) ids.push_back(filter.field_id);
  for (const Filter& child : filter.children) collect_fields(child, ids);
}

std::string literal_text(const Value& value, const Type& type) {
  const std::string text = to_text(value, type);
  return is_bytes(type) || is_temporal(type) ? "'" + text + "'" : text;
}

std::string membership_text(const Filter& test) {
  const bool in = test.op == Op::kIn;
  if (test.values.size() == 1) return (in ? "= " : "<> ") + literal_text(test.values[0], test.type);
  std::vector<std::string> shown;
  for (const Value& value : std::span(test.values).first(std::min(test.values.size(), kMaxValuesShown))) {
    shown.push_back(literal_text(value, test.type));
  }
  if (shown.size() < test.values.size())
    shown.push_back(formatted("and {} more", test.values.size() - shown.size()));
  return formatted("{} ({})", in ? "IN" : "NOT IN", join(shown, ", "));
}

std::string test_text(const Filter& test) {
  switch (test.op) {
    case Op::kIsNull: return "IS NULL";
    case Op::kNotNull: return "IS NOT NULL";
    case Op::kLess: return "< " + literal_text(test.values[0], test.type);
    case Op::kLessEqual: return "<= " + literal_text(test.values[0], test.type);
    case Op::kGreater: return "> " + literal_text(test.values[0], test.type);
    case Op::kGreaterEqual: return ">= " + literal_text(test.values[0], test.type);
    case Op::kStartsWith: return "LIKE '" + test.values[0].as_bytes() + "%'";
    case Op::kNotStartsWith: return "NOT LIKE '" + test.values[0].as_bytes() + "%'";
    default: return membership_text(test);
  }
}

}  // namespace

Filter Filter::test(Op op, const Field& field, std::vector<Value> values) {
  if (op == Op::kIn || op == Op::kNotIn) {
    if (values.empty()) return op == Op::kIn ? never() : test(Op::kNotNull, field);
    std::ranges::sort(values, less);
    const auto same = [](const Value& left, const Value& right) { return !less(left, right); };
    values.erase(std::unique(values.begin(), values.end(), same), values.end());
  }
  return {op, field.id, field.type, std::move(values)};
}

Filter Filter::all_of(std::vector<Filter> filters) { return junction(Op::kAnd, std::move(filters)); }
Filter Filter::any_of(std::vector<Filter> filters) { return junction(Op::kOr, std::move(filters)); }

Op negate(Op op) {
  constexpr auto kOpposites =
      std::to_array<std::pair<Op, Op>>({{Op::kTrue, Op::kFalse},
                                        {Op::kAnd, Op::kOr},
                                        {Op::kIsNull, Op::kNotNull},
                                        {Op::kLess, Op::kGreaterEqual},
                                        {Op::kLessEqual, Op::kGreater},
                                        {Op::kIn, Op::kNotIn},
                                        {Op::kStartsWith, Op::kNotStartsWith},
                                        {Op::kIntersectsExtent, Op::kNotIntersectsExtent}});
  for (const auto& [one, other] : kOpposites) {
    if (op == one || op == other) return op == one ? other : one;
  }
  return op;
}

Filter complement(const Filter& filter) {
  if (filter.op == Op::kAnd || filter.op == Op::kOr) {
    std::vector<Filter> children;
    for (const Filter& child : filter.children) children.push_back(complement(child));
    return junction(negate(filter.op), std::move(children));
  }
  Filter negated = filter;
  negated.op = negate(filter.op);
  if (filter.values.empty()) return negated;
  return Filter::any_of({std::move(negated), {Op::kIsNull, filter.field_id, filter.type}});
}

bool passes(const Filter& test, const Value& value) {
  if (test.op == Op::kTrue || test.op == Op::kFalse) return test.op == Op::kTrue;
  if (value.is_null()) return test.op == Op::kIsNull;
  switch (test.op) {
    case Op::kLess: return less(value, test.values[0]);
    case Op::kLessEqual: return !less(test.values[0], value);
    case Op::kGreater: return less(test.values[0], value);
    case Op::kGreaterEqual: return !less(value, test.values[0]);
    case Op::kIn:
    case Op::kNotIn: return std::ranges::binary_search(test.values, value, less) == (test.op == Op::kIn);
    case Op::kStartsWith:
    case Op::kNotStartsWith:
      return value.as_bytes().starts_with(test.values[0].as_bytes()) == (test.op == Op::kStartsWith);
    case Op::kIntersectsExtent:
    case Op::kNotIntersectsExtent:
      return extent_intersects(value.as_bytes(), edges_of(test.type), Box::of(test.values)) ==
             (test.op == Op::kIntersectsExtent);
    default: return test.op == Op::kNotNull;
  }
}

std::vector<int32_t> referenced_fields(const Filter& filter) {
  std::vector<int32_t> ids;
  collect_fields(filter, ids);
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

std::string to_string(const Filter& filter, const Schema& schema) {
  if (filter.is_always() || filter.is_never()) return filter.is_always() ? "true" : "false";
  if (filter.is_spatial()) {
    const auto [xmin, ymin, xmax, ymax] = Box::of(filter.values);
    return formatted("{}st_intersects_extent({}, {}, {}, {}, {})",
                     filter.op == Op::kIntersectsExtent ? "" : "NOT ", full_name(schema, filter.field_id),
                     xmin, ymin, xmax, ymax);
  }
  if (filter.children.empty()) return full_name(schema, filter.field_id) + " " + test_text(filter);
  std::vector<std::string> parts;
  for (const Filter& child : filter.children) {
    parts.push_back(child.children.empty() ? to_string(child, schema) : "(" + to_string(child, schema) + ")");
  }
  return join(parts, filter.op == Op::kAnd ? " AND " : " OR ");
}

}  // namespace bergy
