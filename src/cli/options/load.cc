// Declares `bergy load`, with its main flags, help and examples.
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

}  // namespace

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
  app.add_flag("--merge-schema", flags.merge_schema, "Add the columns that the table lacks");
  CLI::Option* new_files =
      app.add_flag("--new-files", flags.only_new_files, "Load only the files that the table has not had");
  CLI::Option* overwrite =
      app.add_flag("--overwrite", flags.overwrites, "Replace all the table's rows")->excludes(new_files);
  add_text(app, "--replace-where", flags.replace_where, "FILTER",
           "Replace the rows that match, as all new rows must")
      ->excludes(new_files, overwrite);
  app.add_flag("--dry-run", flags.is_dry_run, "Check every row, show what was inferred, and write nothing");
  add_text(app, "--rejects", flags.rejects, "FILE", "Add bad rows to this CSV file, and load the rest");
  add_text(app, "--branch", flags.branch, "NAME", "Write to this branch, which must exist");
  add_text(app, "--idempotency-key", flags.idempotency_key, "KEY",
           "Do nothing if a load with this key has committed");
  add_read_flags(app, flags.read);
  add_upsert_flags(app, flags.upsert);
  add_catalog_flags(app, flags.catalog);
  return app;
}

}  // namespace bergy::cli
