#include "bergy/spec/terms.h"

#include <algorithm>

#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"

// A test's outcome changes only at a few values, its cuts. Each step, from the last to the first, finds by
// bisection the inputs at which its result crosses a cut, and those are the cuts of the step before it.
// Between two cuts of the column, one value then speaks for all.
namespace bergy {
namespace {

/// With both ends.
struct Span {
  int64_t first;
  int64_t last;
};

using Cuts = std::vector<int64_t>;
/// How many cuts lie at or below a value.
using Rank = std::function<int64_t(const Value&)>;

bool has_infinities(const Type& type) { return type.kind() == TypeKind::kDate || is_timestamp(type); }

int64_t number_of(const Value& value) {
  return value.is_decimal() ? static_cast<int64_t>(value.as_decimal().unscaled) : value.as_integer();
}

Value value_of_number(int64_t number, const Type& type) {
  return type.kind() == TypeKind::kDecimal ? Value(Decimal{number, type.scale()}) : Value(number);
}

Span whole_span(const Type& type) {
  if (type.kind() == TypeKind::kInt || type.kind() == TypeKind::kDate) return {INT32_MIN, INT32_MAX};
  if (type.kind() != TypeKind::kDecimal) return {INT64_MIN, INT64_MAX};
  const auto highest = static_cast<int64_t>(power_of_ten(type.precision()) - 1);
  return {-highest, highest};
}

Span finite_span(const Type& type) {
  const Span whole = whole_span(type);
  if (!has_infinities(type)) return whole;
  // DuckDB's microseconds start with a whole day.
  const bool is_micros = type.kind() == TypeKind::kTimestamp || type.kind() == TypeKind::kTimestampTz;
  return {is_micros ? INT64_MIN / kMicrosPerDay * kMicrosPerDay : whole.first + 2, whole.last - 1};
}

Span widened_by_a_day(Span span) {
  return {std::max(span.first, INT64_MIN + kMicrosPerDay) - kMicrosPerDay,
          std::min(span.last, INT64_MAX - kMicrosPerDay) + kMicrosPerDay};
}

/// In order, and apart.
std::vector<Span> joined(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::first);
  std::vector<Span> result;
  for (const Span span : spans) {
    if (result.empty() || span.first > Int128{result.back().last} + 1) result.push_back(span);
    result.back().last = std::max(result.back().last, span.last);
  }
  return result;
}

std::vector<Span> spans_of_test(const Filter& test, Span whole) {
  std::vector<Span> spans;
  if (test.op == Op::kIsNull) return spans;
  if (test.op == Op::kIn) {
    for (const Value& value : test.values) spans.push_back({number_of(value), number_of(value)});
    return joined(std::move(spans));
  }
  if (test.op == Op::kNotNull || test.op == Op::kNotIn) return {whole};
  const int64_t bound = number_of(test.values[0]);
  if (test.op == Op::kLessEqual) spans.push_back({whole.first, bound});
  if (test.op == Op::kGreaterEqual) spans.push_back({bound, whole.last});
  if (test.op == Op::kLess && bound > whole.first) spans.push_back({whole.first, bound - 1});
  if (test.op == Op::kGreater && bound < whole.last) spans.push_back({bound + 1, whole.last});
  return spans;
}

/// They hold the column's value in every row that passes the filter.
std::vector<Span> spans_passing(const Filter& filter, const Field& column) {
  const Span whole = whole_span(column.type);
  if (filter.is_never()) return {};
  if (filter.op == Op::kOr) {
    std::vector<Span> spans;
    for (const Filter& child : filter.children)
      std::ranges::copy(spans_passing(child, column), std::back_inserter(spans));
    return joined(std::move(spans));
  }
  if (filter.op > Op::kOr && filter.field_id == column.id) return spans_of_test(filter, whole);
  std::vector<Span> spans = {whole};
  for (const Filter& child : filter.children) {
    const std::vector<Span> others = spans_passing(child, column);
    std::vector<Span> common;
    for (size_t i = 0, j = 0; i < spans.size() && j < others.size();) {
      const Span both{std::max(spans[i].first, others[j].first), std::min(spans[i].last, others[j].last)};
      if (both.first <= both.last) common.push_back(both);
      ++(spans[i].last < others[j].last ? i : j);
    }
    spans = std::move(common);
  }
  return spans;
}

/// Calls `found` with each value of the span at which `level` differs from that of the value before. It must
/// not come back to a level that it has left.
template <typename Level, typename Found>
void find_changes(Span span, int64_t at_first, int64_t at_last, const Level& level, const Found& found) {
  if (at_first == at_last) return;
  if (span.first + 1 == span.last) return found(span.last);
  const auto middle = static_cast<int64_t>(floor_div<Int128>(Int128{span.first} + span.last, 2));
  const int64_t at_middle = level(middle);
  find_changes({span.first, middle}, at_first, at_middle, level, found);
  find_changes({middle, span.last}, at_middle, at_last, level, found);
}

/// The parts of a span of a few days, in each of which the zone has one offset. No zone has changed its
/// clocks and changed them back within a day.
std::vector<Span> stretches_of_one_offset(const Term::Step& zone, Span span) {
  const auto offset = [&](int64_t time) { return zone.apply(time).as_integer() - time; };
  std::vector<Span> stretches = {span};
  if (span.first < INT64_MIN + kMicrosPerDay || span.last > INT64_MAX - kMicrosPerDay) return stretches;
  for (int64_t from = span.first, at_from = offset(from); from < span.last;) {
    const int64_t to = from + std::min(span.last - from, kMicrosPerDay);
    const int64_t at_to = offset(to);
    find_changes({from, to}, at_from, at_to, offset, [&](int64_t change) {
      stretches.back().last = change - 1;
      stretches.push_back({change, span.last});
    });
    from = to;
    at_from = at_to;
  }
  return stretches;
}

/// The parts of the span in each of which the step only rises or only falls; nothing if there are too many.
std::optional<std::vector<Span>> stretches_of(const Term::Step& step, Span span, size_t most) {
  std::vector<Span> stretches = {span};
  while (step.next_turn) {
    const int64_t turn = step.next_turn(stretches.back().first);
    if (turn > span.last || turn == INT64_MAX) break;
    if (stretches.size() >= most) return std::nullopt;
    stretches.back().last = turn - 1;
    stretches.push_back({turn, span.last});
  }
  return stretches;
}

/// The least and the greatest result, given stretches that have both among their ends.
Span results_at_ends(const Term::Step& step, const std::vector<Span>& stretches) {
  Span results{INT64_MAX, INT64_MIN};
  for (const Span stretch : stretches) {
    for (const int64_t end : {stretch.first, stretch.last}) {
      const int64_t result = step.apply(end).as_integer();
      results = {std::min(results.first, result), std::max(results.last, result)};
    }
  }
  return results;
}

/// No offset is as much as a day, so only the first and the last two days can have the extremes.
Span results_in_zone(const Term::Step& zone, Span span) {
  constexpr int64_t kNear = 2 * kMicrosPerDay;
  if (Int128{span.last} - span.first <= Int128{2} * kNear)
    return results_at_ends(zone, stretches_of_one_offset(zone, span));
  return {results_in_zone(zone, {span.first, span.first + kNear}).first,
          results_in_zone(zone, {span.last - kNear, span.last}).last};
}

Rank rank_among(const Filter& test) {
  if (test.op == Op::kStartsWith || test.op == Op::kNotStartsWith) {
    return [&prefix = test.values[0].as_bytes()](const Value& value) -> int64_t {
      return std::clamp(value.as_bytes().compare(0, prefix.size(), prefix), -1, 1);
    };
  }
  // There is a cut before each literal, and one after it.
  return [&test](const Value& value) -> int64_t {
    const auto equal = std::ranges::equal_range(
        test.values, value, [](const Value& left, const Value& right) { return compare(left, right) < 0; });
    return (equal.begin() - test.values.begin()) + (equal.end() - test.values.begin());
  };
}

Cuts cuts_before(const Term::Step& step, const std::vector<Span>& stretches, const Rank& rank) {
  Cuts cuts;
  const auto level = [&](int64_t input) { return rank(step.apply(input)); };
  for (const Span stretch : stretches) {
    if (stretch.first > stretches[0].first) cuts.push_back(stretch.first);
    find_changes(stretch, level(stretch.first), level(stretch.last), level,
                 [&](int64_t cut) { cuts.push_back(cut); });
  }
  return cuts;
}

/// A change of the clocks matters only within a day of a cut.
Cuts cuts_before_zone(const Term::Step& zone, const Cuts& after) {
  Cuts cuts;
  for (const int64_t cut : after) {
    const Span near = widened_by_a_day({cut, cut});
    for (const Span stretch : stretches_of_one_offset(zone, near)) {
      if (stretch.first > near.first) cuts.push_back(stretch.first);
      const Int128 input = Int128{cut} - (zone.apply(stretch.first).as_integer() - stretch.first);
      if (input >= stretch.first && input <= stretch.last) cuts.push_back(static_cast<int64_t>(input));
    }
  }
  return cuts;
}

/// The values of the column, in a finite span, at which the test's outcome may change. `budget` is how many
/// more turns may be looked at. The last step is not a zone's.
std::optional<Cuts> cuts_of(const std::vector<Term::Step>& steps, const Filter& test, Span span,
                            size_t& budget) {
  std::vector<std::vector<Span>> inputs;
  for (const Term::Step& step : steps) {
    std::optional<std::vector<Span>> stretches = stretches_of(step, span, step.repeats ? budget : SIZE_MAX);
    if (!stretches) return std::nullopt;
    if (step.repeats) budget -= stretches->size() - 1;
    if (&step != &steps.back())
      span = step.is_zone ? widened_by_a_day(span) : results_at_ends(step, *stretches);
    inputs.push_back(std::move(*stretches));
  }
  Cuts cuts = cuts_before(steps.back(), inputs.back(), rank_among(test));
  for (size_t i = steps.size() - 1; i-- > 0;) {
    // A step that repeats gives each later cut again in every turn.
    if (steps[i].repeats && inputs[i].size() > 1) {
      if (cuts.size() > budget / inputs[i].size()) return std::nullopt;
      budget -= cuts.size() * inputs[i].size();
    }
    std::ranges::sort(cuts);
    const Rank rank = [&](const Value& value) {
      return std::ranges::upper_bound(cuts, value.as_integer()) - cuts.begin();
    };
    cuts = steps[i].is_zone ? cuts_before_zone(steps[i], cuts) : cuts_before(steps[i], inputs[i], rank);
  }
  return cuts;
}

/// It names no infinity, which Iceberg could not spell.
Filter filter_of_spans(const std::vector<Span>& spans, const Field& column) {
  const Span whole = whole_span(column.type);
  const Span finite = finite_span(column.type);
  const auto test = [&](Op op, int64_t number) {
    return Filter::test(op, column, {value_of_number(number, column.type)});
  };
  std::vector<Filter> ranges;
  std::vector<Value> points;
  for (const auto [first, last] : spans) {
    if (first == last && first >= finite.first && last <= finite.last) {
      points.push_back(value_of_number(first, column.type));
      continue;
    }
    std::vector<Filter> ends;
    if (first > whole.first) {
      ends.push_back(first > finite.last ? test(Op::kGreater, finite.last)
                                         : test(Op::kGreaterEqual, std::max(first, finite.first)));
    }
    if (last < whole.last) {
      ends.push_back(last >= finite.last ? test(Op::kLessEqual, finite.last)
                                         : test(Op::kLess, std::max(last + 1, finite.first)));
    }
    ranges.push_back(ends.empty() ? Filter::test(Op::kNotNull, column) : Filter::all_of(std::move(ends)));
  }
  ranges.push_back(Filter::test(Op::kIn, column, std::move(points)));
  return Filter::any_of(std::move(ranges));
}

/// For a test of a string's first `length` characters, against one literal.
Filter invert_prefix(Op op, const std::string& literal, const Field& column, size_t length) {
  const std::string kept(utf8_prefix(literal, length));
  const bool is_too_long = kept.size() < literal.size();
  const bool is_whole_value = utf8_prefix(literal, length - 1).size() == literal.size();
  const auto test = [&](Op with) { return Filter::test(with, column, {kept}); };
  if (is_whole_value) return test(op);
  Filter at_most = Filter::any_of({test(Op::kLess), test(Op::kStartsWith)});
  Filter above = Filter::all_of({test(Op::kGreater), test(Op::kNotStartsWith)});
  switch (op) {
    case Op::kLess: return is_too_long ? at_most : test(op);
    case Op::kLessEqual: return at_most;
    case Op::kGreater: return above;
    case Op::kGreaterEqual: return is_too_long ? above : test(op);
    case Op::kIn:
    case Op::kStartsWith: return is_too_long ? Filter::never() : test(Op::kStartsWith);
    default: return is_too_long ? Filter::test(Op::kNotNull, column) : test(Op::kNotStartsWith);
  }
}

}  // namespace

Term::Term(Field column) : column_(std::move(column)), type_(column_.type) {
  if (!has_infinities(type_)) return;
  const int64_t infinity = whole_span(type_).last;
  at_infinity_ = {-infinity, infinity};
}

bool Term::repeats() const { return std::ranges::any_of(steps_, &Step::repeats); }

Value Term::apply(const Value& value) const {
  if (value.is_null() || is_column()) return value;
  if (prefix_length_ > 0) return std::string(utf8_prefix(value.as_bytes(), prefix_length_));
  const int64_t number = number_of(value);
  const Span finite = finite_span(column_.type);
  if (number < finite.first || number > finite.last) return at_infinity_[number < 0 ? 0 : 1];
  Value result = number;
  for (const Step& step : steps_) result = step.apply(result.as_integer());
  return result;
}

bool Term::is_constant_between(const Value& lower, const Value& upper) const {
  if (lower == upper) return true;
  if (is_column() || apply(lower) != apply(upper)) return false;
  if (prefix_length_ > 0) {
    return utf8_prefix(lower.as_bytes(), prefix_length_ - 1).size() < lower.as_bytes().size();
  }
  Span span{number_of(lower), number_of(upper)};
  const Span finite = finite_span(column_.type);
  if (span.first < finite.first || span.last > finite.last) return false;
  for (const Step& step : steps_) {
    if (span.first == span.last) break;
    if (step.next_turn && step.next_turn(span.first) <= span.last) return false;
    if (&step == &steps_.back()) return step.apply(span.first) == step.apply(span.last);
    span = step.is_zone ? results_in_zone(step, span) : results_at_ends(step, {span});
  }
  return true;
}

std::optional<Filter> Term::invert(const Filter& test, const Filter& known, size_t most_ranges) const {
  constexpr size_t kTurnsPerRange = 32;
  if (is_column() || test.is_always() || test.is_never()) return test;
  if (prefix_length_ > 0) {
    std::vector<Filter> parts;
    for (const Value& literal : test.values)
      parts.push_back(invert_prefix(test.op, literal.as_bytes(), column_, prefix_length_));
    if (parts.empty()) return Filter::test(test.op, column_);
    return test.op == Op::kIn ? Filter::any_of(std::move(parts)) : Filter::all_of(std::move(parts));
  }

  // The text of the years before 1 is out of order, which shows only beside text that also has a minus sign.
  const auto is_negative = [](const Value& text) {
    return text.is_bytes() && text.as_bytes().starts_with('-');
  };
  if (!repeats() && std::ranges::any_of(test.values, is_negative)) return std::nullopt;

  const bool is_limited = repeats() && !test.values.empty();
  const Span finite = finite_span(column_.type);
  size_t budget = most_ranges * kTurnsPerRange;
  std::vector<Span> passing;
  for (const Span span : spans_passing(is_limited ? known : Filter(), column_)) {
    const Span inner{std::max(span.first, finite.first), std::min(span.last, finite.last)};
    std::optional<Cuts> cuts =
        test.values.empty() || inner.first > inner.last ? Cuts() : cuts_of(steps_, test, inner, budget);
    if (!cuts) return std::nullopt;
    std::erase_if(*cuts, [&](int64_t cut) { return cut < inner.first || cut > inner.last; });
    cuts->insert(cuts->end(), {span.first, std::clamp(finite.first, span.first, span.last)});
    if (finite.last < span.last) cuts->push_back(std::max(finite.last + 1, span.first));
    std::ranges::sort(*cuts);
    cuts->erase(std::unique(cuts->begin(), cuts->end()), cuts->end());
    for (size_t i = 0; i < cuts->size(); ++i) {
      if (passes(test, apply(value_of_number((*cuts)[i], column_.type))))
        passing.push_back({(*cuts)[i], i + 1 < cuts->size() ? (*cuts)[i + 1] - 1 : span.last});
    }
  }
  passing = joined(std::move(passing));
  if (is_limited && passing.size() > most_ranges) return std::nullopt;
  return Filter::any_of({filter_of_spans(passing, column_),
                         test.op == Op::kIsNull ? Filter::test(Op::kIsNull, column_) : Filter::never()});
}

}  // namespace bergy
