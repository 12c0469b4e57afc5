// Declares `bergy sync`, with its flags, help and examples.
#include "cli/options/commands.h"
#include "cli/options/common.h"

namespace bergy::cli {
namespace {

constexpr const char* kSyncExamples =
    R"(It runs until it is stopped. Each change is in the tables exactly once, however
the last run ended.

Examples:
  bergy sync postgresql://app@db/shop --to shop --tables public.orders
  bergy sync 's3://landing/events/**/*.jsonl.gz' --to bronze.events
  bergy sync landing --to events --once)";

void add_postgres_flags(CLI::App& app, SyncOptions& options) {
  app.option_defaults()->group("PostgreSQL");
  add_repeated(app, "--tables", options.tables, "NAME,...", "Such as public.orders (all)");
  CLI::Option* verify =
      app.add_flag("--verify", options.verify, "Compare the source's rows with the tables', and exit");
  app.add_flag("--drop-slot", options.drop_slot, "Remove the sync's replication slot, and exit")
      ->excludes(verify);
}

}  // namespace

CLI::App& add_sync(CLI::App& program, SyncFlags& flags) {
  CLI::App& app =
      add_command(program, "sync", "Keep tables current from PostgreSQL or a landing folder", kSyncExamples);
  app.add_option("SOURCE", flags.source, "postgresql://..., or a folder or a pattern of files")
      ->required()
      ->option_text(" ");
  add_text(app, "--to", flags.target, "NAME", "The table; for PostgreSQL, the namespace")->required();
  add_text(app, "--name", flags.options.name, "NAME", "Tells this sync from others of its tables (default)");
  app.add_flag("--once", flags.options.once, "Catch up, and exit");
  add_postgres_flags(app, flags.options);
  add_catalog_flags(app, flags.load.catalog);
  return app;
}

}  // namespace bergy::cli
