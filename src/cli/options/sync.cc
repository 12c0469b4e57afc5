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
  bergy sync kafka://broker:9092/orders --to sales.orders --upsert --key id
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

void add_kafka_flags(CLI::App& app, SyncFlags& flags) {
  SyncOptions& options = flags.options;
  app.option_defaults()->group("Kafka");
  add_repeated(app, "--kafka", flags.kafka, "NAME=VALUE", "A setting of librdkafka; may be repeated");
  add_text(app, "--kafka-file", options.kafka_file, "FILE",
           "Such settings, a line each; the place for secrets");
  add_text(app, "--schema-registry", options.schema_registry, "URL", "For records in Avro");
  add_text(app, "--route-by", options.route_by, "FIELD", "Names each record's table; --to is the namespace");
  add_repeated(app, "--record-columns", options.record_columns, "PART,...",
               "Keep the topic, partition, offset, timestamp or key");
  add_text(app, "--start-from", options.start_from, "WHERE",
           "For a first run: earliest, latest or a time (earliest)");
  add_text(app, "--reset-to", options.reset_to, "WHERE", "Go on from there if the broker lacks the position");
}

void add_folder_flags(CLI::App& app, SyncFlags& flags) {
  const size_t first = app.get_options().size();
  app.option_defaults()->group("Folders and Kafka, with the next four groups");
  add_repeated(app, "--partition-by", flags.load.partition_by, "TERM,...",
               "For a new table: region, month(ts), bucket(16, id)");
  add_repeated(app, "--type", flags.load.types, "COLUMN=TYPE", "The type of a new column (inferred)");
  add_file_flags(app, flags.load);
  std::vector<CLI::Option*> added = app.get_options();
  added.erase(added.begin(), added.begin() + static_cast<std::ptrdiff_t>(first));
  app.callback([&flags, added] {
    flags.has_folder_flags =
        std::ranges::any_of(added, [](const CLI::Option* flag) { return !flag->empty(); });
  });
}

void add_metrics_flags(CLI::App& app, SyncFlags& flags) {
  CLI::Option* port = app.add_option("--metrics-port", flags.metrics_port, "Serve /metrics for Prometheus")
                          ->option_text("N")
                          ->transform(whole_number(0, 65'535));
  add_text(app, "--metrics-host", flags.metrics_host, "ADDRESS", "Where they are served (127.0.0.1)")
      ->needs(port);
}

}  // namespace

CLI::App& add_sync(CLI::App& program, SyncFlags& flags) {
  CLI::App& app = add_command(
      program, "sync", "Keep tables current from PostgreSQL, Kafka or a landing folder", kSyncExamples);
  app.add_option("SOURCE", flags.source, "postgresql://..., kafka://..., a folder or a pattern of files")
      ->required()
      ->option_text(" ");
  add_text(app, "--to", flags.target, "NAME", "The table; for PostgreSQL, the namespace")->required();
  add_text(app, "--name", flags.options.name, "NAME", "Tells this sync from others of its tables (default)");
  app.add_flag("--once", flags.options.once, "Catch up, and exit");
  add_text(app, "--commit-every", flags.commit_every, "TIME", "Such as 500ms, 1s or 5m (10s)");
  add_text(app, "--commit-size", flags.commit_size, "SIZE", "Commit sooner once this much is read (64MiB)");
  add_text(app, "--rejects", flags.rejects, "TABLE", "Set bad records aside there, and go on");
  add_repeated(app, "--property", flags.properties, "KEY=VALUE", "For new tables, such as format-version=3");
  app.add_flag("--no-upkeep", flags.options.no_upkeep, "Neither compact nor expire snapshots");
  add_metrics_flags(app, flags);
  add_postgres_flags(app, flags.options);
  add_kafka_flags(app, flags);
  add_folder_flags(app, flags);
  add_catalog_flags(app, flags.load.catalog);
  return app;
}

}  // namespace bergy::cli
