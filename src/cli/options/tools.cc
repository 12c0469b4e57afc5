// Declares the table tools and the doctor, with their flags and help.
#include <functional>

#include "cli/options/commands.h"
#include "cli/options/common.h"

namespace bergy::cli {

std::map<const CLI::App*, int (*)(const ToolFlags&)> add_tools(CLI::App& program, ToolFlags& flags) {
  std::map<const CLI::App*, int (*)(const ToolFlags&)> tools;
  const auto add = [&](int (*run)(const ToolFlags&), const char* name, const char* help, const char* footer,
                       const std::function<void(CLI::App&)>& add_own) {
    CLI::App& app = add_command(program, name, help, footer);
    add_own(app);
    add_catalog_flags(app, flags.catalog);
    tools[&app] = run;
  };
  const auto add_name = [](CLI::App& app, const char* name, std::string& value, const char* help) {
    return add_text(app, name, value, " ", help);
  };

  add(run_check, "check", "Verify tables against the specification and their files",
      "The exit status is 1 if a table has an error. With --repair and no name, it also\nregisters the "
      "tables in the warehouse that the catalog has lost.",
      [&](CLI::App& app) {
        add_name(app, "NAME", flags.table, "A table, a namespace, or a table's path (all tables)");
        app.add_flag("--deep", flags.deep, "Read every row, and compare bounds and partitions");
        app.add_flag("--json", flags.json, "A line of JSON for each table");
        app.add_flag("--yes", flags.yes, "Do not ask")
            ->needs(app.add_flag("--repair", flags.repair, "Propose the smallest fix, and ask"));
        app.add_flag("--allow-moved-paths", flags.moved, "For a path: read its files from that folder");
      });
  add(run_doctor, "doctor", "Try a catalog step by step, and say what to change",
      "Example:\n  bergy doctor --catalog prod --write scratch\nThe exit status is 1 if a step fails.",
      [&](CLI::App& app) {
        add_name(app, "TABLE", flags.table, "The table to load and read (the first that is found)");
        add_text(app, "--write", flags.to, "NAMESPACE", "Also create, write and drop a scratch table there");
        app.add_flag("--json", flags.json, "A line of JSON for each step");
      });
  add(run_maintain, "maintain", "Plan compaction, expiry and clean-up, or carry them out",
      "Example, for cron:\n  bergy maintain sales --apply", [&](CLI::App& app) {
        add_name(app, "NAME", flags.table, "A table or a namespace (all tables)");
        app.add_flag("--apply", flags.apply, "Carry the plan out");
        app.add_flag("--json", flags.json, "A line of JSON for each table");
      });
  add(run_status, "status", "Show each table's last commit, size, health and freshness",
      "The exit status tells the worst: 3 if a table needs maintenance, 4 if one is\nstale, 5 if one is "
      "damaged, and 6 if one's master key is wrong or lost.",
      [&](CLI::App& app) {
        add_name(app, "NAME", flags.table, "A table or a namespace (all tables)");
        app.add_flag("--json", flags.json, "A line of JSON for each table");
      });
  add(run_erase, "erase", "Remove rows from every file and all history, and prove it",
      "Example:\n  bergy erase orders --where \"customer = 'c-204'\"", [&](CLI::App& app) {
        add_name(app, "TABLE", flags.table, "Such as sales.orders")->required();
        add_text(app, "--where", flags.where, "FILTER", "The rows to erase")->required();
        app.add_flag("--yes", flags.yes, "Do not ask");
        app.add_flag("--no-writers", flags.no_writers, "No one is writing, so delete recent stray files too");
      });
  add(run_diff, "diff", "Show the rows, columns and files that differ between snapshots",
      "Example:\n  bergy diff orders main audit", [&](CLI::App& app) {
        add_name(app, "TABLE", flags.table, "Such as sales.orders")->required();
        add_name(app, "FROM", flags.from, "A snapshot's id, a branch or a tag")->required();
        add_name(app, "TO", flags.to, "Another (main)");
        app.add_option("--limit", flags.limit, "The most rows to show of each side (20)")
            ->option_text("N")
            ->transform(whole_number(0));
        app.add_flag("--json", flags.json, "One JSON object");
      });
  add(run_copy, "copy", "Copy or back up a table, a namespace or a catalog, with history",
      "A second run copies only what is new. The first catalog is called iceberg.\n\n"
      "Examples:\n  bergy copy orders prod.sales.orders\n"
      "  bergy copy iceberg backup --attach backup=sqlite:/mnt/backup/catalog.db",
      [&](CLI::App& app) {
        add_name(app, "SOURCE", flags.source, "A table, a namespace or a catalog")->required();
        add_name(app, "TARGET", flags.table, "A new name, or an earlier copy")->required();
        app.add_flag("--prune", flags.prune, "Let a backup lose what the source no longer has");
        add_text(app, "--location", flags.location, "FOLDER", "For the copy's files (the catalog chooses)");
        add_repeated(app, "--attach", flags.attachments, "NAME=URI",
                     "Another catalog, beside the configured ones");
      });
  add(run_relocate, "relocate", "Make a warehouse that was moved or copied stand alone", "",
      [&](CLI::App& app) { add_name(app, "NAME", flags.table, "A table or a namespace (all tables)"); });
  add(run_migrate, "migrate", "Make a table of a Hive folder or table, in place",
      "Examples:\n  bergy migrate ./events events --type month=string\n  bergy migrate web.events --catalog "
      "thrift://metastore:9083",
      [&](CLI::App& app) {
        add_name(app, "SOURCE", flags.source, "A folder, or a table of Hive's in the catalog")->required();
        add_name(app, "TABLE", flags.table, "The new table (the Hive table's own name)");
        CLI::Option* snapshot =
            app.add_flag("--snapshot", flags.snapshot, "Only borrow the files, and leave the source alone");
        add_text(app, "--location", flags.location, "FOLDER", "For the snapshot's own files")
            ->needs(snapshot);
        add_repeated(app, "--type", flags.types, "KEY=TYPE", "The type of a partition key (inferred)");
        add_repeated(app, "--property", flags.properties, "KEY=VALUE", "For the new table");
      });
  CLI::App& key = add_command(program, "create-key", "Add a master key for encrypted tables to a local file",
                              "Example:\n  bergy create-key ~/.bergy-keys sales");
  add_name(key, "FILE", flags.key_file, "For the catalog property encryption.key-file")->required();
  add_name(key, "ID", flags.key_id, "For the table property encryption.key-id")->required();
  tools[&key] = run_create_key;
  return tools;
}

}  // namespace bergy::cli
