#include <CLI/CLI.hpp>
#include <csignal>
#include <format>

#include "bergy/warnings.h"
#include "cli/completions.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/interrupt.h"
#include "cli/load_command.h"
#include "cli/options/common.h"
#include "cli/options/load.h"
#include "cli/serve_command.h"
#include "cli/sql_command.h"
#include "cli/tools/tools.h"
#include "cli/tree_command.h"

namespace bergy::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  bergy load orders orders.csv --partition-by 'day(placed_at)'
  bergy sql -c 'SELECT customer, sum(total) FROM orders GROUP BY ALL'
  bergy tree orders

`bergy COMMAND --help` says more. The exit status is 0, 1 for a failure,
2 for wrong usage, and 75 for a lost conflict, after which running again may work.)";

constexpr const char* kSqlExamples =
    R"(With neither -c nor -f it reads standard input, and on a terminal it is a shell.

Examples:
  bergy sql -f examples/orders.sql
  bergy sql -c 'SELECT * FROM orders' --format csv > orders.csv
  bergy sql -c 'DELETE FROM orders WHERE customer = $who' --param who=c-204
  bergy sql -c "SELECT count(*) FROM iceberg_scan('some/table');"
  bergy sql --catalog dir:lake)";

constexpr const char* kTreeExamples = R"(Examples:
  bergy tree orders
  bergy tree sales.orders --snapshot audit --stats)";

constexpr const char* kServeExamples =
    R"(Changes and refusals are logged to standard output, a line of JSON each.

Examples:
  bergy serve
  bergy serve --catalog postgresql://db/lake --warehouse s3://lake --host 0.0.0.0 --auth \
              --tls-cert cert.pem --tls-key key.pem --sts-role arn:aws:iam::123456789012:role/lake)";

constexpr const char* kAccessExamples = R"(Examples:
  bergy access add-client spark
  bergy access grant spark write sales
  bergy access grant oidc:4f1c07 read '*')";

CLI::App& add_sql(CLI::App& program, SqlFlags& flags) {
  CLI::App& app = add_command(program, "sql", "Run SQL, or start a shell", kSqlExamples);
  CLI::Option* command =
      app.add_option("-c,--command", flags.command, "Run these statements")->option_text("SQL");
  app.add_option("-f,--file", flags.file, "Run this script")->option_text("FILE")->excludes(command);
  add_text(app, "--format", flags.format, "FORMAT", "table (the default), csv, json or jsonl");
  add_repeated(app, "--param", flags.parameters, "NAME=VALUE",
               "The value of $NAME or :NAME; may be repeated");
  add_text(app, "--memory-limit", flags.memory_limit, "SIZE", "Spill to disk beyond this, such as 4GB");
  app.add_option("--threads", flags.threads, "Threads for queries (one a core)")
      ->option_text("N")
      ->check(CLI::Range(1, 4096));
  add_catalog_flags(app, flags.catalog);
  add_repeated(app, "--attach", flags.attachments, "NAME=URI", "Another catalog, beside the configured ones");
  return app;
}

void add_tree(CLI::App& program, TreeFlags& flags) {
  CLI::App& app =
      add_command(program, "tree", "Show a table's files, from the catalog down to the data", kTreeExamples);
  app.add_option("TABLE", flags.table, "Such as orders or sales.orders")->required()->option_text(" ");
  add_text(app, "--snapshot", flags.options.snapshot, "ID|REF",
           "Open this snapshot, branch or tag (the current one)");
  app.add_flag("--stats", flags.options.stats, "Show each file's column statistics");
  app.add_flag("--all", flags.options.all, "List everything, not just ten of a kind");
  add_catalog_flags(app, flags.catalog);
}

CLI::App& add_serve(CLI::App& program, ServeFlags& flags) {
  CLI::App& app =
      add_command(program, "serve", "Serve the catalog over REST, with a web explorer", kServeExamples);
  server::ServerOptions& options = flags.options;
  add_text(app, "--host", options.host, "ADDRESS", "Where to listen (127.0.0.1)");
  app.add_option("--port", options.port, "0 picks a free one (8181)")
      ->option_text("N")
      ->check(CLI::Range(0, 65535));
  CLI::Option* certificate =
      add_text(app, "--tls-cert", options.tls_certificate, "FILE", "Serve HTTPS with this PEM certificate");
  add_text(app, "--tls-key", options.tls_key, "FILE", "Its key (in the same file)")->needs(certificate);
  app.option_defaults()->group("Access");
  CLI::Option* auth = app.add_flag("--auth", options.requires_auth, "Require a token; see `bergy access`");
  app.add_flag("--allow-unauthenticated", options.allows_unauthenticated,
               "Listen beyond loopback without --auth")
      ->excludes(auth);
  app.add_option("--token-lifetime", flags.token_seconds, "Of the tokens that it issues (3600)")
      ->option_text("SECONDS")
      ->check(CLI::Range(1, 86400));
  add_text(app, "--oidc-issuer", options.oidc_issuer, "URL",
           "Also take this provider's tokens; implies --auth");
  add_text(app, "--oidc-audience", options.oidc_audience, "TEXT", "The audience that they must have");
  add_text(app, "--oidc-claim", options.oidc_claim, "CLAIM", "The claim that names the user (sub)");
  add_text(app, "--sts-role", options.sts_role, "ARN",
           "Give clients S3 credentials of this role, for one table");
  add_repeated(app, "--allow-root", options.allowed_roots, "LOCATION",
               "Where tables may lie beside the warehouse");
  add_repeated(app, "--allow-host", options.allowed_hosts, "NAME", "A Host to answer to, as behind a proxy");
  add_catalog_flags(app, flags.catalog);
  return app;
}

CLI::App& add_access(CLI::App& program, AccessFlags& flags) {
  CLI::App& app = add_command(program, "access", "Manage the server's clients and grants", kAccessExamples);
  app.require_subcommand(1);
  const auto add_action = [&](const std::string& name, const char* help) {
    CLI::App& action =
        *app.add_subcommand(name, help)->footer("")->callback([&flags, name] { flags.action = name; });
    if (name != "list")
      action.add_option("NAME", flags.principal, "A client, or in a grant oidc:USER")
          ->required()
          ->option_text(" ");
    if (name == "grant")
      action.add_option("RIGHT", flags.right, "read, write or admin")->required()->option_text(" ");
    if (name == "grant" || name == "revoke")
      action.add_option("NAMESPACE", flags.scope, "With all below it; * is every one")
          ->required()
          ->option_text(" ");
    add_catalog_flags(action, flags.catalog);
  };
  add_action("add-client", "Add a client, and print its credential");
  add_action("new-secret", "Replace a client's secret, which ends its tokens");
  add_action("remove-client", "Remove a client, with its grants");
  add_action("grant", "Set what someone may do in a namespace");
  add_action("revoke", "Remove that grant");
  add_action("list", "Show the clients and the grants");
  return app;
}

/// Gives the function that runs each.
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
  const auto add_memory_limit = [&](CLI::App& app) {
    add_text(app, "--memory-limit", flags.memory_limit, "SIZE", "Spill to disk beyond this, such as 4GB");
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
  add(run_maintain, "maintain", "Plan compaction, expiry and clean-up, or carry them out",
      "Example, for cron:\n  bergy maintain sales --apply", [&](CLI::App& app) {
        add_name(app, "NAME", flags.table, "A table or a namespace (all tables)");
        app.add_flag("--apply", flags.apply, "Carry the plan out");
        app.add_flag("--json", flags.json, "A line of JSON for each table");
        add_memory_limit(app);
      });
  add(run_erase, "erase", "Remove rows from every file and all history, and prove it",
      "Example:\n  bergy erase orders --where \"customer = 'c-204'\"", [&](CLI::App& app) {
        add_name(app, "TABLE", flags.table, "Such as sales.orders")->required();
        add_text(app, "--where", flags.where, "FILTER", "The rows to erase")->required();
        app.add_flag("--yes", flags.yes, "Do not ask");
        app.add_flag("--no-writers", flags.no_writers, "No one is writing, so delete recent stray files too");
        add_memory_limit(app);
      });
  add(run_diff, "diff", "Show the rows, columns and files that differ between snapshots",
      "Example:\n  bergy diff orders main audit", [&](CLI::App& app) {
        add_name(app, "TABLE", flags.table, "Such as sales.orders")->required();
        add_name(app, "FROM", flags.from, "A snapshot's id, a branch or a tag")->required();
        add_name(app, "TO", flags.to, "Another (main)");
        app.add_option("--limit", flags.limit, "The most rows to show of each side (20)")
            ->option_text("N")
            ->check(CLI::NonNegativeNumber);
        app.add_flag("--json", flags.json, "One JSON object");
      });
  add(run_copy, "copy", "Copy a table with its history, or bring a copy up to date",
      "Examples:\n  bergy copy orders prod.sales.orders\n  bergy copy orders backup.orders --attach "
      "backup=sqlite:/mnt/backup/catalog.db",
      [&](CLI::App& app) {
        add_name(app, "SOURCE", flags.source, "A table; its name may start with a catalog's")->required();
        add_name(app, "TARGET", flags.table, "A new name, or an earlier copy")->required();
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
  return tools;
}

void describe(CLI::App& program) {
  constexpr size_t kNamesWidth = 30;
  constexpr size_t kHelpWidth = 70;
  const auto formatter = program.get_formatter();
  formatter->column_width(kNamesWidth);
  formatter->right_column_width(kHelpWidth);
  formatter->enable_footer_formatting(false);
  formatter->label("SUBCOMMAND", "COMMAND");
  formatter->label("POSITIONALS", "Arguments");
  program.option_defaults()->group("Options");
  program.set_help_flag("-h,--help", "Show this help");
  program.set_version_flag("--version", version(), "Show the version");
  program.footer(kExamples)->require_subcommand(0, 1);
}

/// CLI11 calls a mistyped command an argument that was not expected.
std::string explain(const CLI::ParseError& error, const CLI::App& program) {
  const std::vector<CLI::App*> commands = program.get_subcommands();
  const std::vector<std::string> unknown = program.remaining();
  if (!commands.empty() && unknown.empty()) {
    return std::format("{}; see `bergy {} --help`", error.what(), commands.front()->get_name());
  }
  if (unknown.empty()) return std::format("{}; see `bergy --help`", error.what());
  if (unknown.front().starts_with('-')) {
    return std::format("options such as {} go after the command; see `bergy --help`", unknown.front());
  }
  return std::format("there is no command '{}'; see `bergy --help`", unknown.front());
}

int run(int argc, char** argv) {
  CLI::App program("Apache Iceberg tables without a JVM.", "bergy");
  describe(program);
  SqlFlags sql_flags;
  LoadFlags load_flags;
  TreeFlags tree_flags;
  const CLI::App& sql = add_sql(program, sql_flags);
  const CLI::App& load = add_load(program, load_flags);
  add_tree(program, tree_flags);
  ToolFlags tool_flags;
  const auto tools = add_tools(program, tool_flags);
  ServeFlags serve_flags;
  AccessFlags access_flags;
  const CLI::App& serve = add_serve(program, serve_flags);
  const CLI::App& access = add_access(program, access_flags);
  add_completions(program);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    return program.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    throw UsageError(explain(error, program));
  }

  if (program.get_subcommands().empty()) {
    print_note(program.help());
    return kExitUsage;
  }
  if (const auto tool = tools.find(program.get_subcommands().front()); tool != tools.end())
    return tool->second(tool_flags);
  if (sql.parsed()) return run_sql(sql_flags);
  if (load.parsed()) {
    run_load(load_flags);
  } else if (serve.parsed()) {
    run_serve(serve_flags);
  } else if (access.parsed()) {
    run_access(access_flags);
  } else {
    run_tree(tree_flags);
  }
  return 0;
}

}  // namespace
}  // namespace bergy::cli

int main(int argc, char** argv) {
  namespace cli = bergy::cli;
  cli::use_utf8();
  // A closed pipe or a size limit is then an error that unwinds, and so removes uncommitted files.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  int status = 0;
  try {
    bergy::set_warning_handler([](const std::string& message) { cli::print_note("warning: " + message); });
    status = cli::run(argc, argv);
  } catch (const std::exception& error) {
    status = cli::report_error(error);
  }
  if (status != 0) cli::die_if_interrupted();
  return status;
}
