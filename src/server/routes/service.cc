// Answers the routes about the server itself: configuration, tokens, health and metrics.
#include "base/formatted.h"
#include "server/call.h"
#include "server/maintenance/routes.h"

namespace bergy::server {
namespace {

Response load_config(Call& call) {
  Properties defaults = call.backend.client_settings.defaults;
  Properties overrides;
  for (const auto& [key, value] : call.backend.catalog->table_rules())
    (key.starts_with("table-override.") ? overrides : defaults)[key] = value;
  JsonWriter out;
  out.begin_object()
      .key("defaults")
      .properties(defaults)
      .key("overrides")
      .properties(overrides)
      .key("endpoints")
      .begin_array();
  for (const Route& route : protocol_routes()) {
    if (call.backend.signing || !route.path.ends_with("/sign"))
      out.string(formatted("{} /v1/{{prefix}}{}", route.method, route.path.substr(3)));
  }
  return {.body = out.end_array()
                      .key("idempotency-key-lifetime")
                      .string(IdempotentDatabase::kLifetime)
                      .end_object()
                      .finish()};
}

Response check_readiness(Call& call) {
  try {
    call.backend.database->query("SELECT 1 FROM iceberg_tables LIMIT 1", {});
    return {.body = R"({"status":"ready"})"};
  } catch (const Error&) {
    throw HttpError(503, "ServiceUnavailableException", "the catalog's database does not answer");
  }
}

}  // namespace

std::vector<Route> protocol_routes() {
  std::vector<Route> all;
  for (const auto& routes : {table_routes(), commit_routes(), namespace_routes(), view_routes(),
                             planning_routes(), signing_routes(), undrop_routes(), maintenance_routes()})
    all.insert(all.end(), routes.begin(), routes.end());
  return all;
}

std::vector<Route> service_routes() {
  return {
      {"GET", "/v1/config", load_config},
      {.method = "POST",
       .path = "/v1/oauth/tokens",
       .handle = [](Call& call) { return call.backend.gate.issue_token(call.request); },
       .needs_token = false},
      {.method = "GET",
       .path = "/health",
       .handle = [](Call&) { return Response{.body = R"({"status":"ok"})"}; },
       .needs_token = false},
      {.method = "GET", .path = "/ready", .handle = check_readiness, .needs_token = false},
      {"GET", "/metrics",
       [](Call& call) {
         return Response{200, call.backend.metrics.text() + table_metrics(call), "text/plain; version=0.0.4"};
       }},
  };
}

}  // namespace bergy::server
