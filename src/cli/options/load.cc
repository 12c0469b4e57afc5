// Declares `bergy load`, with its flags, help and examples.
#include "cli/options/commands.h"
#include "cli/options/common.h"

namespace bergy::cli {
namespace {

constexpr const char* kLoadExamples =
    R"(All the files are one commit. Columns are matched by name. A value that does not
fit its column exactly stops the load, and the table stays as it was.

Examples:
  bergy load orders orders.csv --partition-by 'day(placed_at), bucket(16, id)'
  bergy load sales.events logs/*.jsonl.gz --merge-schema
  bergy load events 's3://landing/**/*.jsonl.gz' --new-files
  bergy load visits march.csv --replace-where "month = '2026-03'"
  bergy load prices preise.xlsx --sheet 2026 --dry-run
  bergy load visits export.csv --date-order dmy --rejects bad.csv
  bergy load accounts changes.csv --upsert --key id --op-column op --order-by seq
  bergy load replica debezium.jsonl --upsert --key id)";

/// A flag whose word the library parses.
CLI::Option* add_word(CLI::App& app, LoadFlags& flags, const char* flag, const char* value_name,
                      const char* help) {
  std::string option = std::string(flag).substr(2);
  std::ranges::replace(option, '-', '_');
  return add_text(app, flag, flags.words[option], value_name, help);
}

void add_layout_flags(CLI::App& app, LoadFlags& flags) {
  app.option_defaults()->group("Finding the rows");
  add_word(app, flags, "--format", "FORMAT", "csv, json, xlsx, parquet, orc, avro or debezium (detected)");
  add_word(app, flags, "--encoding", "NAME", "Such as windows-1252 (UTF-8, or what a byte order mark says)");
  add_text(app, "--sheet", flags.options.sheet, "NAME|N|*",
           "Of a workbook, or all with a table (the only such one)");
  add_word(app, flags, "--delimiter", "CHAR", "Between CSV fields (detected among , ; | and tab)");
  add_word(app, flags, "--quote", "\"|'|none", "Around CSV fields (\")");
  add_word(app, flags, "--escape", "quoted|all", "Where a backslash escapes: as Spark, or as MySQL");
  add_word(app, flags, "--header-line", "N", "The line or row with the column names (detected)");
  add_word(app, flags, "--data-line", "N", "The first line or row of data (the one after the header)");
  add_word(app, flags, "--skip-footer", "N", "Leave out this many rows at the end");
  add_word(app, flags, "--totals", "skip|load", "What to do with rows of totals (they are bad rows)");
  add_repeated(app, "--source-table", flags.options.source_table, "NAME,...",
               "Read only these tables' change events");
}

void add_column_flags(CLI::App& app, LoadFlags& flags) {
  app.option_defaults()->group("Choosing the columns");
  add_repeated(app, "--columns", flags.options.columns, "NAME,...",
               "The column names of a file with no header");
  add_repeated(app, "--ignore", flags.options.ignore, "COLUMN,...", "Leave these columns out");
  add_repeated(app, "--rename-key", flags.rename_keys, "KEY=COLUMN",
               "The column of a JSON key; may be repeated");
  add_text(app, "--variant-column", flags.options.variant_column, "NAME",
           "A variant column for all JSON keys that have no other");
  add_text(app, "--file-column", flags.options.file_column, "NAME",
           "A column for the name of each row's file");
  app.add_flag("--no-folder-columns", flags.options.no_folder_columns,
               "Make no columns of key=value folders");
}

void add_spelling_flags(CLI::App& app, LoadFlags& flags) {
  app.option_defaults()->group("Reading the values");
  add_repeated(app, "--null", flags.options.null, "TEXT", "Text that means NULL; may be repeated");
  app.add_flag("--trim", flags.options.trim, "Take the spaces off text");
  app.add_flag("--keep-quoted", flags.options.keep_quoted,
               "Keep \"\" as text in a CSV file that quotes every field");
  app.add_flag("--fill-merged", flags.options.fill_merged, "Give a merged cell's value to each of its rows");
  app.add_flag("--percent", flags.options.percent, "Read 15% as 0.15");
  add_word(app, flags, "--date-order", "dmy|mdy|ymd", "How to read a date such as 01/02/2026");
  add_word(app, flags, "--years-from", "YEAR", "The earliest year that two digits may mean, such as 1950");
  add_word(app, flags, "--decimal-mark", ".|,", "How to read a number such as 1,234");
  add_word(app, flags, "--time-unit", "s|ms|us|ns|excel", "How to read a number as a time or timestamp");
}

void add_upsert_flags(CLI::App& app, LoadFlags& flags) {
  app.option_defaults()->group("Upserts and change feeds");
  CLI::Option* upsert = app.add_flag("--upsert", flags.is_upsert, "Replace the rows that have the same key");
  add_repeated(app, "--key", flags.upsert.keys, "COLUMN,...", "The key (the table's identifier fields)")
      ->needs(upsert);
  add_text(app, "--op-column", flags.upsert.operation_column, "COLUMN",
           "Has d or delete in rows that delete their key")
      ->needs(upsert);
  add_text(app, "--order-by", flags.upsert.ordering_column, "COLUMN",
           "Of a key's rows, the one greatest in this wins")
      ->needs(upsert);
  add_word(app, flags, "--missing-columns", "keep|null", "What becomes of a column that a row lacks")
      ->needs(upsert);
  add_word(app, flags, "--remember", "TIME",
           "For how long late events of an ordered feed are known as such (7d)")
      ->needs(upsert);
  app.add_flag("--rewrite-unchanged", flags.rewrites_unchanged, "Do not compare rows with the stored ones")
      ->needs(upsert);
}

}  // namespace

void add_file_flags(CLI::App& app, LoadFlags& flags) {
  add_layout_flags(app, flags);
  add_column_flags(app, flags);
  add_spelling_flags(app, flags);
  add_upsert_flags(app, flags);
}

CLI::App& add_load(CLI::App& program, LoadFlags& flags) {
  CLI::App& app = add_command(program, "load",
                              "Load CSV, JSON, xlsx, Parquet, ORC or Avro files into a table", kLoadExamples);
  app.add_option("TABLE", flags.table, "Created if it does not exist")->required()->option_text(" ");
  app.add_option("FILE", flags.files,
                 "May be a pattern, or compressed with gzip or zstd; - is standard input")
      ->required()
      ->option_text("...");
  add_repeated(app, "--partition-by", flags.partition_by, "TERM,...",
               "For a new table: region, month(ts), bucket(16, id)");
  add_repeated(app, "--property", flags.properties, "KEY=VALUE", "For a new table, such as format-version=3");
  add_repeated(app, "--type", flags.types, "COLUMN=TYPE",
               "The type of a new column (inferred from all its values)");
  app.add_flag("--merge-schema", flags.options.merge_schema, "Add the columns that the table lacks");
  CLI::Option* new_files =
      app.add_flag("--new-files", flags.options.new_files, "Load only the files that the table has not had");
  CLI::Option* overwrite =
      app.add_flag("--overwrite", flags.options.overwrite, "Replace all the table's rows")
          ->excludes(new_files);
  add_text(app, "--replace-where", flags.replace_where, "FILTER",
           "Replace the rows that match, as all new rows must")
      ->excludes(new_files, overwrite);
  app.add_flag("--dry-run", flags.options.dry_run,
               "Check every row, show what was inferred, and write nothing");
  add_text(app, "--rejects", flags.options.rejects, "FILE",
           "Add bad rows to this CSV file, and load the rest");
  add_text(app, "--branch", flags.options.write.branch, "NAME", "Write to this branch, which must exist");
  add_text(app, "--idempotency-key", flags.options.write.idempotency_key, "KEY",
           "Do nothing if a load with this key has committed");
  add_file_flags(app, flags);
  app.add_flag("--equality-deletes", flags.upsert.equality_deletes,
               "Read no stored rows; some engines cannot read the result")
      ->needs("--upsert");
  add_catalog_flags(app, flags.catalog);
  return app;
}

}  // namespace bergy::cli
