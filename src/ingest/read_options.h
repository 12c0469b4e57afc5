// All that a user can say about a file's format, its layout and the spelling of its values.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bergy::ingest {

/// From kParquet on, files have their own types.
enum class InputFormat : uint8_t { kCsv, kJson, kDebezium, kXlsx, kParquet, kOrc, kAvro };

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

/// Where a backslash escapes the next character of a CSV file: Spark has it in quotes, and MySQL everywhere.
enum class Escapes : uint8_t { kNone, kQuoted, kAll };

/// What becomes of a row of totals or subtotals.
enum class Totals : uint8_t { kRefuse, kSkip, kLoad };

/// How values spell what could be read in two ways. What neither the user nor the file says is never guessed.
struct Spelling {
  /// For dates such as `01/02/2024`.
  DateOrder date_order = DateOrder::kUnknown;
  /// `.` or `,`. When it is set, the other one may group thousands.
  std::optional<char> decimal_mark;
  /// For times and timestamps that are written as integers: the nanoseconds in one unit.
  std::optional<int64_t> nanos_per_tick;
  /// A number in a date or timestamp column counts days as spreadsheets do.
  bool has_serial_dates = false;
  /// A year of two digits lies in the hundred years that start with this one.
  std::optional<int> first_year;
  /// The one sign that amounts may have.
  std::string currency;
  /// `15%` is 0.15.
  bool has_percentages = false;

  bool operator==(const Spelling&) const = default;
};

struct ReadOptions {
  /// If absent, each file's first bytes and name decide.
  std::optional<InputFormat> format;
  /// Any name that iconv knows. If empty, UTF-8. A byte order mark overrules it.
  std::string encoding;
  Spelling spelling;
  /// What means NULL, besides an empty field. If there is none, the usual words do, except in text columns.
  std::vector<std::string> null_texts;
  /// The columns to leave out.
  std::vector<std::string> ignored_columns;
  /// A file with no bytes, once inflated, has no rows. Otherwise a CSV file needs at least its header.
  bool skips_empty_files = false;
  /// Takes the spaces off text.
  bool trims = false;
  /// The column for each row's file, if one is wanted.
  std::string file_column;
  /// Folders such as `region=eu` give columns.
  bool has_folder_columns = true;
  /// The columns of JSON keys, which are spelt exactly, that are not to be named after them.
  std::map<std::string, std::string, std::less<>> renamed_keys;
  /// Of change events: the source tables whose events are read. If empty, there must be only one.
  std::vector<std::string> source_tables;
  /// Set if JSON files may be change feeds. If a row lacks this column, it is taken from the event, where it
  /// is a path such as `source.lsn`.
  std::optional<std::string> event_ordering;
  /// Of the whole load, in bytes; 0 for none.
  int64_t memory_limit = 0;

  // The rest is for CSV files and sheets.

  /// A sheet's name, its position from 1, or `*` for all that have a table.
  std::string sheet;
  /// If absent, the first rows decide.
  std::optional<char> delimiter;
  /// The line that has the column names. Those above it are skipped.
  std::optional<int64_t> header_line;
  /// Lines between the header and this one are skipped.
  std::optional<int64_t> data_line;
  /// How many rows at the end are no data. Empty ones do not count.
  std::optional<int64_t> footer_rows;
  /// The column names of a file that has no header.
  std::vector<std::string> column_names;
  /// A field in quotes is never NULL, even in a file that quotes every field.
  bool keeps_quoted = false;
  /// 0 for none. If absent it is `"`, unless that might join the lines of a file that has no quoting.
  std::optional<char> quote;
  Escapes escapes = Escapes::kNone;
  Totals totals = Totals::kRefuse;
  /// Each row of a merged range has its value, not only the first.
  bool fills_merged = false;
  /// Of the table, if it exists. Its columns help to tell a header from a title.
  std::vector<std::string> table_columns;
  std::string table_name;
};

}  // namespace bergy::ingest
