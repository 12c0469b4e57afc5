// What the readers of files go by: the user's options, and what is known of the table.
#pragma once

#include "bergy/load.h"

namespace bergy::ingest {

/// How values spell what could be read in two ways. It starts from the options, and a column's values add to
/// it.
struct Spelling {
  DateOrder date_order = DateOrder::kUnknown;
  std::optional<char> decimal_mark;
  /// For times and timestamps that are written as integers: the nanoseconds in one unit.
  std::optional<int64_t> nanos_per_tick;
  /// A number in a date or timestamp column counts days as spreadsheets do.
  bool has_serial_dates = false;
  /// A year of two digits lies in the hundred years that start with this one.
  std::optional<int> first_year;
  /// The one sign that amounts may have.
  std::string currency;
  bool has_percentages = false;

  bool operator==(const Spelling&) const = default;
};

struct ReadOptions : LoadOptions {
  Spelling spelling() const;

  std::string table_name;
  /// Of the table, if it exists. They help to tell a header from a title.
  std::vector<std::string> table_columns;
};

/// Throws InvalidInputError for a value that an option does not take, and for options that do not go
/// together.
void check_options(const LoadOptions& options);

}  // namespace bergy::ingest
