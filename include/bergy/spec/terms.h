// Turns a test of a function of a column, such as its year, into a filter on the column itself.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/spec/filter.h"

namespace bergy {

struct Interval {
  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;
};

/// A zone's rules, in microseconds since 1970. An engine gives its own, since its database of zones may be
/// older or newer than the machine's. Without them, it is UTC.
struct TimeZone {
  std::function<int64_t(int64_t instant)> to_local;
  std::function<int64_t(int64_t local)> to_instant;
};

/// A function of one operand, with its other arguments.
struct Call {
  /// DuckDB's name for the function or operator, in lower case; or `cast`.
  std::string name;
  /// Integers and strings, in order.
  std::vector<Value> arguments;
  std::optional<Interval> interval;
  /// How many arguments come before the operand, an interval included.
  size_t position = 0;
  /// Of a cast.
  Type target;
};

/// A column passed through functions, which mean what they mean in DuckDB's SQL.
class Term {
 public:
  /// One function, of a date, a time or a number as an integer.
  struct Step {
    std::function<Value(int64_t)> apply;
    /// The function only rises, or only falls, from a value until just before this one. Null if it does
    /// everywhere.
    std::function<int64_t(int64_t)> next_turn;
    /// It turns again and again, as `month` does each year.
    bool repeats = false;
    /// It adds a zone's offset, and so turns where the clocks change.
    bool is_zone = false;
  };

  explicit Term(Field column);

  const Field& column() const { return column_; }
  /// Of its values.
  const Type& type() const { return type_; }
  bool is_column() const { return steps_.empty() && prefix_length_ == 0; }
  /// Whether it can be inverted only for a limited range of the column.
  bool repeats() const;

  /// Nothing if the function is not known, or does not take these arguments. `zone` is the session's or, for
  /// the function `timezone`, the one that it names.
  std::optional<Term> then(const Call& call, const TimeZone& zone = {}) const;

  /// Where SQL would report an overflow, it gives the nearest value.
  Value apply(const Value& value) const;
  /// True only if it has one value for all of the column's values within these bounds.
  bool is_constant_between(const Value& lower, const Value& upper) const;

  /// Of the rows that pass `known`, the result matches just those whose term passes `test`. Of the others it
  /// matches none that fail `test`. Nothing if the term repeats and `known` leaves too wide a range.
  std::optional<Filter> invert(const Filter& test, const Filter& known, size_t most_ranges) const;

 private:
  Field column_;
  Type type_;
  std::vector<Step> steps_;
  /// Of a string: how many characters are kept, or 0 for all.
  size_t prefix_length_ = 0;
  /// DuckDB takes the lowest and the highest date or timestamp for infinities. These are their results.
  std::array<Value, 2> at_infinity_;
};

/// Gives a filter on the field that every row which matters passes, if it also passes `known`.
using FindExtent = std::function<Filter(const Field& field, const Filter& known)>;

/// As the other `bind_filter`, which refuses a function that repeats unless the filter itself limits its
/// column. Once `find_extent` has been called, the result holds only for the rows that it spoke of.
Filter bind_filter(const Expression& expression, const Schema& schema, const FindExtent& find_extent);

}  // namespace bergy
