// Declares the flags of `bergy load` that say how to find rows and read values.
#include "cli/options/commands.h"
#include "cli/options/common.h"

namespace bergy::cli {
namespace {

void add_layout_flags(CLI::App& app, ReadFlags& flags) {
  app.option_defaults()->group("Finding the rows");
  const auto add_count = [&](const char* name, std::optional<int64_t>& value, int least, const char* help) {
    app.add_option(name, value, help)->option_text("N")->transform(whole_number(least, 1'000'000));
  };
  add_text(app, "--format", flags.format, "FORMAT",
           "csv, json, xlsx, parquet, orc, avro or debezium (detected)");
  add_text(app, "--encoding", flags.encoding, "NAME",
           "Such as windows-1252 (UTF-8, or what a byte order mark says)");
  add_text(app, "--sheet", flags.sheet, "NAME|N|*", "Of a workbook, or all with a table (the only such one)");
  add_text(app, "--delimiter", flags.delimiter, "CHAR", "Between CSV fields (detected among , ; | and tab)");
  add_text(app, "--quote", flags.quote, "\"|'|none", "Around CSV fields (\")");
  add_text(app, "--escape", flags.escape, "quoted|all", "Where a backslash escapes: as Spark, or as MySQL");
  add_count("--header-line", flags.header_line, 1, "The line or row with the column names (detected)");
  add_count("--data-line", flags.data_line, 1, "The first line or row of data (the one after the header)");
  add_count("--skip-footer", flags.footer_rows, 0, "Leave out this many rows at the end");
  add_text(app, "--totals", flags.totals, "skip|load", "What to do with rows of totals (they are bad rows)");
  add_repeated(app, "--source-table", flags.source_tables, "NAME,...",
               "Read only these tables' change events");
}

void add_column_flags(CLI::App& app, ReadFlags& flags) {
  app.option_defaults()->group("Choosing the columns");
  add_repeated(app, "--columns", flags.columns, "NAME,...", "The column names of a file with no header");
  add_repeated(app, "--ignore", flags.ignored_columns, "COLUMN,...", "Leave these columns out");
  add_repeated(app, "--rename-key", flags.renamed_keys, "KEY=COLUMN",
               "The column of a JSON key; may be repeated");
  add_text(app, "--file-column", flags.file_column, "NAME", "A column for the name of each row's file");
  app.add_flag("--no-folder-columns", flags.has_no_folder_columns, "Make no columns of key=value folders");
}

void add_spelling_flags(CLI::App& app, ReadFlags& flags) {
  app.option_defaults()->group("Reading the values");
  add_repeated(app, "--null", flags.null_texts, "TEXT", "Text that means NULL; may be repeated");
  app.add_flag("--trim", flags.trims, "Take the spaces off text");
  app.add_flag("--keep-quoted", flags.keeps_quoted,
               "Keep \"\" as text in a CSV file that quotes every field");
  app.add_flag("--fill-merged", flags.fills_merged, "Give a merged cell's value to each of its rows");
  app.add_flag("--percent", flags.has_percentages, "Read 15% as 0.15");
  add_text(app, "--date-order", flags.date_order, "dmy|mdy|ymd", "How to read a date such as 01/02/2026");
  app.add_option("--years-from", flags.first_year, "The earliest year that two digits may mean, such as 1950")
      ->option_text("YEAR")
      ->transform(whole_number(1000, 9900));
  add_text(app, "--decimal-mark", flags.decimal_mark, ".|,", "How to read a number such as 1,234");
  add_text(app, "--time-unit", flags.time_unit, "s|ms|us|ns|excel",
           "How to read a number as a time or timestamp");
}

}  // namespace

void add_read_flags(CLI::App& app, ReadFlags& flags) {
  add_layout_flags(app, flags);
  add_column_flags(app, flags);
  add_spelling_flags(app, flags);
}

}  // namespace bergy::cli
