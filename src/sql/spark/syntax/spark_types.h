// Spark's types and their names. They are DuckDB's, and an interval's alias says which fields it has.
#pragma once

#include <duckdb.hpp>

#include <map>
#include <optional>
#include <string>

#include "sql/dialect/tokens.h"

namespace bergy::sql::spark {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;

/// Names that stand for types, in the table of functions.
using TypeVariables = std::map<std::string, LogicalType, std::less<>>;

LogicalType read_spark_type(Cursor& cursor, const TypeVariables& variables = {});
/// Also takes a list of fields, such as `a INT, b STRING`, for a struct.
LogicalType parse_type(std::string_view text, const TypeVariables& variables = {});
/// Such as `array<decimal(10,2)>`.
std::string spark_name(const LogicalType& type);
/// What DuckDB computes with: no alias, and INTEGER for the type of NULL.
LogicalType physical(const LogicalType& type);

enum IntervalField : uint8_t { kYears, kMonths, kDays, kHours, kMinutes, kSeconds };

struct IntervalFields {
  IntervalField first;
  IntervalField last;

  bool has_months() const { return first <= kMonths; }
  /// In months or microseconds.
  int64_t unit() const;
};

LogicalType interval_type(IntervalFields fields);
/// Nothing for another type, and for a calendar interval, which has both months and days.
std::optional<IntervalFields> fields_of_interval(const LogicalType& type);

struct IntervalLiteral {
  IntervalFields fields;
  /// Months or microseconds.
  int64_t amount = 0;
};
/// What follows the word INTERVAL: `1 DAY 2 HOURS`, `'1 day'` or `'1-6' YEAR TO MONTH`.
IntervalLiteral read_interval(Cursor& cursor);

/// Throws UnsupportedError, for a function or a form that is not known to agree with Spark.
[[noreturn]] void refuse(const std::string& what);

}  // namespace bergy::sql::spark
