// Declares `bergy sql`, with its flags, help and examples.
#include "cli/options/commands.h"
#include "cli/options/common.h"

namespace bergy::cli {
namespace {

constexpr const char* kSqlExamples =
    R"(With neither -c nor -f it reads standard input, and on a terminal it is a shell.

Examples:
  bergy sql -f examples/orders.sql
  bergy sql -c 'SELECT * FROM orders' --format csv > orders.csv
  bergy sql -c 'DELETE FROM orders WHERE customer = $who' --param who=c-204
  bergy sql -c "SELECT count(*) FROM iceberg_scan('some/table');"
  bergy sql --catalog dir:lake)";

}  // namespace

CLI::App& add_sql(CLI::App& program, SqlFlags& flags) {
  CLI::App& app = add_command(program, "sql", "Run SQL, or start a shell", kSqlExamples);
  CLI::Option* command =
      app.add_option("-c,--command", flags.command, "Run these statements")->option_text("SQL");
  app.add_option("-f,--file", flags.file, "Run this script")->option_text("FILE")->excludes(command);
  add_text(app, "--format", flags.format, "FORMAT", "table (the default), vertical, csv, json or jsonl");
  add_text(app, "--dialect", flags.dialect, "NAME", "bergy (the default), or spark for Spark's meanings");
  app.add_flag("--no-cut", flags.no_cut, "Print whole results on a terminal too, not a screenful");
  add_repeated(app, "--param", flags.parameters, "NAME=VALUE",
               "The value of $NAME or :NAME; may be repeated");
  add_catalog_flags(app, flags.catalog);
  add_repeated(app, "--attach", flags.attachments, "NAME=URI", "Another catalog, beside the configured ones");
  return app;
}

}  // namespace bergy::cli
