// Declares `bergy serve` and `bergy access`, with their flags and help.
#include "cli/options/commands.h"
#include "cli/options/common.h"

namespace bergy::cli {
namespace {

constexpr const char* kServeExamples =
    R"(Changes and refusals are logged to standard output, a line of JSON each.

Examples:
  bergy serve
  bergy serve --catalog postgresql://db/lake --warehouse s3://lake --host 0.0.0.0 --auth \
              --tls-cert cert.pem --tls-key key.pem --sts-role arn:aws:iam::123456789012:role/lake)";

constexpr const char* kAccessExamples = R"(Examples:
  bergy access add-client spark
  bergy access grant spark write sales
  bergy access grant oidc:4f1c07 read --table sales.orders
  bergy access add-role analysts
  bergy access add-member analysts group:finance
  bergy access grant role:analysts read '*' --catalog https://lake.example.com:8181)";

void add_maintenance_flags(CLI::App& app, server::MaintenanceOptions& options) {
  app.option_defaults()->group("Maintenance");
  CLI::Option* maintain =
      app.add_flag("--maintain", options.is_enabled, "Look after every table, by its policies");
  app.add_option("--maintain-threads", options.threads, "Threads for that (a quarter of all)")
      ->option_text("N")
      ->transform(whole_number(1, 4096))
      ->needs(maintain);
  const auto add_time = [&](const char* name, std::chrono::milliseconds& time, const char* help) {
    const auto set = [&time](const std::string& text) {
      time = std::chrono::milliseconds(*parse_duration_ms(text));
    };
    app.add_option_function<std::string>(name, set, help)
        ->option_text("TIME")
        ->check([](const std::string& text) {
          return parse_duration_ms(text).value_or(INT64_MAX) <= 86'400'000
                     ? ""
                     : "takes a time such as 30s or 15m, up to 24h";
        })
        ->needs(maintain);
  };
  add_time("--writer-timeout", options.writer_timeout, "How long a client's write may take (15m)");
  add_time("--longest-pause", options.longest_pause, "How long a commit's answer may wait for it (10s)");
}

}  // namespace

CLI::App& add_serve(CLI::App& program, ServeFlags& flags) {
  CLI::App& app =
      add_command(program, "serve", "Serve the catalog over REST, with a web explorer", kServeExamples);
  server::ServerOptions& options = flags.options;
  add_text(app, "--host", options.host, "ADDRESS", "Where to listen (127.0.0.1)");
  app.add_option("--port", options.port, "0 picks a free one (8181)")
      ->option_text("N")
      ->transform(whole_number(0, 65535));
  CLI::Option* certificate =
      add_text(app, "--tls-cert", options.tls_certificate, "FILE", "Serve HTTPS with this PEM certificate");
  add_text(app, "--tls-key", options.tls_key, "FILE", "Its key (in the same file)")->needs(certificate);
  app.add_option("--request-timeout", flags.request_seconds, "When a request's work is stopped (60)")
      ->option_text("SECONDS")
      ->transform(whole_number(1, 86400));
  app.add_option("--max-requests", options.request_limits.at_once, "How many to work on at once (256)")
      ->option_text("N")
      ->transform(whole_number(1, server::kMostConnections));
  app.option_defaults()->group("Access");
  CLI::Option* auth = app.add_flag("--auth", options.requires_auth, "Require a token; see `bergy access`");
  app.add_flag("--allow-unauthenticated", options.allows_unauthenticated,
               "Listen beyond loopback without --auth")
      ->excludes(auth);
  app.add_option("--token-lifetime", flags.token_seconds, "Of the tokens that it issues (3600)")
      ->option_text("SECONDS")
      ->transform(whole_number(1, 86400));
  add_text(app, "--oidc-issuer", options.oidc_issuer, "URL",
           "Also take this provider's tokens; implies --auth");
  add_text(app, "--oidc-audience", options.oidc_audience, "TEXT", "The audience that they must have");
  add_text(app, "--oidc-claim", options.oidc_claim, "CLAIM", "The claim that names the user (sub)");
  add_text(app, "--oidc-groups-claim", options.oidc_groups_claim, "CLAIM",
           "The claim with the user's groups (groups)");
  app.add_flag("--log-loads", options.logs_loads, "Also log who loads which table or view");
  app.add_flag("--remote-signing", options.signs_requests,
               "Sign clients' S3 requests, for a store without STS");
  add_text(app, "--sts-role", options.sts_role, "ARN",
           "Give clients S3 credentials of this role, for one table");
  add_repeated(app, "--allow-root", options.allowed_roots, "LOCATION",
               "Where tables may lie beside the warehouse");
  add_repeated(app, "--allow-host", options.allowed_hosts, "NAME", "A Host to answer to, as behind a proxy");
  add_maintenance_flags(app, options.maintenance);
  add_catalog_flags(app, flags.catalog);
  return app;
}

CLI::App& add_access(CLI::App& program, AccessFlags& flags) {
  CLI::App& app =
      add_command(program, "access", "Manage the server's clients, roles and grants", kAccessExamples);
  app.require_subcommand(1);
  const auto add_action = [&](const std::string& name, const char* help) {
    CLI::App& action =
        *app.add_subcommand(name, help)->footer("")->callback([&flags, name] { flags.action = name; });
    const auto add_argument = [&](const char* label, std::string& value, const char* meaning) {
      action.add_option(label, value, meaning)->required()->option_text(" ");
    };
    const bool is_about_grant = name == "grant" || name == "revoke";
    if (name.ends_with("-role") || name.ends_with("-member"))
      add_argument("ROLE", flags.role, "Such as analysts");
    if (name.ends_with("-client") || name == "new-secret") add_argument("NAME", flags.principal, "A client");
    if (name.ends_with("-member"))
      add_argument("NAME", flags.principal, "A client, oidc:USER or group:GROUP");
    if (is_about_grant)
      add_argument("NAME", flags.principal, "A client, oidc:USER, group:GROUP or role:ROLE");
    if (name == "grant") add_argument("RIGHT", flags.right, "read, write or admin");
    if (is_about_grant) {
      add_argument("NAMESPACE", flags.scope, "With all below it; * is every one");
      action.add_flag("--table", flags.is_table, "The last argument is one table or view instead");
    }
    add_catalog_flags(action, flags.catalog);
  };
  add_action("add-client", "Add a client, and print its credential");
  add_action("new-secret", "Replace a client's secret, which ends its tokens");
  add_action("remove-client", "Remove a client, with its grants");
  add_action("add-role", "Add a role, whose grants all its members have");
  add_action("remove-role", "Remove a role, with its grants");
  add_action("add-member", "Make someone a member of a role");
  add_action("remove-member", "End that membership");
  add_action("grant", "Set what someone may do in a namespace, or with a table");
  add_action("revoke", "Remove that grant");
  add_action("list", "Show the clients, roles and grants");
  return app;
}

}  // namespace bergy::cli
