// The loader: puts CSV, JSON, xlsx, Parquet, ORC and Avro files into a new or existing table, in one commit.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/row_changes.h"

namespace bergy {

/// From kParquet on, files have their own types.
enum class InputFormat : uint8_t { kCsv, kJson, kDebezium, kXlsx, kParquet, kOrc, kAvro };

/// Where a backslash escapes the next character of a CSV file: Spark has it in quotes, and MySQL everywhere.
enum class Escapes : uint8_t { kNone, kQuoted, kAll };

/// What becomes of a row of totals or subtotals.
enum class Totals : uint8_t { kRefuse, kSkip, kLoad };

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

/// kExcel counts days, and the parts of one, as spreadsheets do.
enum class TimeUnit : uint8_t { kUnknown, kSeconds, kMilliseconds, kMicroseconds, kNanoseconds, kExcel };

struct LoadProgress {
  /// Whether this is the first pass, which finds the types of new columns.
  bool is_finding_types = false;
  int64_t bytes_done = 0;
  int64_t bytes = 0;
  int64_t rows = 0;
};

/// The names are those of `bergy load`'s flags. What can be read in two ways, and neither the options nor the
/// file settle, is never guessed: the load fails, and names the option.
struct LoadOptions {
  // The table.

  /// These two are for a new table. One that exists must have them already.
  std::vector<PartitionTerm> partition_by;
  Properties properties;
  /// The types of new columns that are not to be inferred. A name may be a path, as in `address.zip`.
  std::vector<Field> types;
  /// Adds the columns that only the files have, and widens those that Parquet, ORC or Avro files have wider.
  bool merge_schema = false;

  // The commit. It appends, unless one of the next three is given.

  /// The keys are also the identifier fields of a new table. Debezium's change events need it.
  std::optional<UpsertOptions> upsert;
  /// Replaces all the table's rows.
  bool overwrite = false;
  /// Replaces the rows that match, as all new rows must.
  std::optional<Expression> replace_where;
  /// Leaves out the files that the table has had. A pattern may then match nothing.
  bool new_files = false;
  /// Reads and checks everything, and writes nothing.
  bool dry_run = false;
  /// The local CSV file that bad rows are added to. If it is empty, any of them fails the load.
  std::string rejects;
  /// Of the whole load, in bytes, of which 40% then take the place of `write.memory_limit`.
  /// 0 leaves it to the Runtime.
  int64_t memory_limit = 0;
  /// Its `progress` may have values, which are committed if any file is loaded. The load records the files.
  WriteOptions write;

  // Finding the rows. From `delimiter` on, these are for CSV files and sheets.

  /// If absent, each file's first bytes and name decide.
  std::optional<InputFormat> format;
  /// Any name that iconv knows. If empty, UTF-8. A byte order mark overrules it.
  std::string encoding;
  /// Of change events: the source tables whose events are read. If empty, there must be only one.
  std::vector<std::string> source_table;
  /// A sheet's name, its position from 1, or `*` for all that have a table.
  std::string sheet;
  /// If absent, the first rows decide.
  std::optional<char> delimiter;
  /// `"`, `'`, or 0 for none. If absent it is `"`, unless that might join the lines of an unquoted file.
  std::optional<char> quote;
  Escapes escape = Escapes::kNone;
  /// The line, from 1, that has the column names. Those above it are skipped.
  std::optional<int64_t> header_line;
  /// Lines between the header and this one are skipped.
  std::optional<int64_t> data_line;
  /// How many rows at the end are no data. Empty ones do not count.
  std::optional<int64_t> skip_footer;
  Totals totals = Totals::kRefuse;

  // Choosing the columns.

  /// The column names of a file that has no header.
  std::vector<std::string> columns;
  /// The columns to leave out.
  std::vector<std::string> ignore;
  /// The columns of JSON keys, which are spelt exactly, that are not to be named after them.
  Properties rename_keys;
  /// A `variant` column that gets, as one object, all the keys of a JSON row that have no column of their
  /// own. A key has one if the table does, or if another option names it.
  std::string variant_column;
  /// The column for each row's file, if one is wanted.
  std::string file_column;
  /// Otherwise folders such as `region=eu` give columns.
  bool no_folder_columns = false;

  // Reading the values.

  /// What means NULL, besides an empty field. If there is none, the usual words do, except in text columns.
  std::vector<std::string> null;
  /// Takes the spaces off text.
  bool trim = false;
  /// A field in quotes is never NULL, even in a file that quotes every field.
  bool keep_quoted = false;
  /// Each row of a sheet's merged range has its value, not only the first.
  bool fill_merged = false;
  /// `15%` is 0.15.
  bool percent = false;
  /// For dates such as `01/02/2024`.
  DateOrder date_order = DateOrder::kUnknown;
  /// A year of two digits lies in the hundred years that start with this one.
  std::optional<int64_t> years_from;
  /// `.` or `,`. When it is set, the other one may group thousands.
  std::optional<char> decimal_mark;
  /// For dates, times and timestamps that are written as numbers.
  TimeUnit time_unit = TimeUnit::kUnknown;

  /// Told of each step, one call at a time, from any thread. What it throws stops the load.
  std::function<void(const LoadProgress&)> on_progress;
  /// Rewords the notes and the errors of rejected rows, as to name options in a front end's own way (see
  /// bergy/engine/messages.h). It is called from any thread.
  std::function<std::string(std::string_view message)> reword;
};

/// Sets an option from a user's word for it, as in `set_load_option(options, "date_order", "dmy")`. The names
/// are format, encoding, delimiter, quote, escape, header_line, data_line, skip_footer, totals, date_order,
/// years_from, decimal_mark and time_unit; and, once `upsert` is set, missing_columns and remember.
/// Throws InvalidInputError, which says what the option takes.
void set_load_option(LoadOptions& options, std::string_view name, std::string_view text);

struct LoadResult {
  bool created = false;
  /// The columns of a new table, or those that were added to one.
  std::vector<Field> new_columns;
  /// For a dry run, this has only `already_applied`.
  WriteResult written;
  int64_t files_read = 0;
  /// The files that were left out since the table has had them, and those of them that have changed.
  int64_t files_skipped = 0;
  std::vector<std::string> changed_files;
  int64_t rows_read = 0;
  int64_t rows_rejected = 0;
  std::string first_rejection;
  /// What was inferred about the files, a line each.
  std::vector<std::string> notes;
  /// For a dry run: the columns that rows were read as, and the first few rows as text.
  std::vector<Field> columns;
  std::vector<std::vector<std::string>> first_rows;
};

/// Loads the files, creating the table, and its namespace, if needed. A path may be a pattern, may lie in the
/// catalog's storage, and may be compressed with gzip or zstd; `-` is standard input. Rows do not keep their
/// order. Any number of threads may load at once.
///
/// Bad files and rows are one InvalidInputError, with a line for each. If it throws anything but
/// CommitUnknownError, nothing has changed and no file is left.
LoadResult load(Catalog& catalog, const Identifier& table, const std::vector<std::string>& paths,
                const LoadOptions& options = {});

}  // namespace bergy
