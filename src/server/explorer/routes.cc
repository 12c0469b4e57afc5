// Serves the explorer's web page, and lists the routes that the page calls.
#include <explorer_assets.h>
#include <algorithm>

#include "base/text.h"
#include "server/call.h"
#include "server/explorer/worker.h"

namespace bergy::server {
namespace {

/// The hash is that of the one line of script in index.html.
constexpr const char* kContentPolicy =
    "default-src 'self'; script-src 'self' 'sha256-Y0XQXim+tYaQcAlmS1dYZNrXaA35dbh2JJjuetb29NM='; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

/// The page holds nothing of the catalog, so it needs no token; all that it asks for does.
Response serve_asset(Call& call) {
  const std::string name = call.name.name.empty() ? "index.html" : call.name.name;
  const auto* asset = std::ranges::find(kExplorerAssets, name, &ExplorerAsset::name);
  if (asset == std::end(kExplorerAssets)) throw HttpError(404, "NotFoundException", "there is no such file");
  const std::map<std::string, std::string> types{
      {"html", "text/html"}, {"css", "text/css"}, {"js", "text/javascript"}, {"svg", "image/svg+xml"}};
  return {200,
          std::string(asset->text),
          types.at(name.substr(name.rfind('.') + 1)) + "; charset=utf-8",
          {{"Content-Security-Policy", kContentPolicy}, {"Cache-Control", "no-cache"}}};
}

template <Question::Kind kKind>
Response inspect(Call& call) {
  const Question question{.kind = kKind,
                          .snapshot_id = call.number("snapshot", INT64_MIN),
                          .has_current_columns = call.parameter("current").has_value(),
                          .filter = std::string(trim(call.parameter("filter").value_or(""))),
                          .manifest = call.number("manifest", 0).value_or(0),
                          .offset = call.number("offset", 0).value_or(0),
                          .file = call.parameter("file").value_or("")};
  const CachedTablePtr table = call.require_table(call.name);
  if (!question.needs_sql())
    return {.body = answer(question, call.backend.confinement.confined(call.name, table->state), nullptr)};
  const ServerOptions& options = call.backend.options;
  return ask_worker(options.explorer_worker,
                    {options.catalog, options.allowed_roots, call.name, table->state.metadata_location,
                     table->metadata_json, question});
}

}  // namespace

std::vector<Route> explorer_routes() {
  using enum Question::Kind;
  return {
      {.method = "GET", .path = "/", .handle = serve_asset, .needs_token = false},
      {.method = "GET", .path = "/assets/{file}", .handle = serve_asset, .needs_token = false},
      {"GET", "/explorer/namespaces/{namespace}/tables/{table}/totals", inspect<kTotals>, Right::kRead},
      {"GET", "/explorer/namespaces/{namespace}/tables/{table}/entries", inspect<kEntries>, Right::kRead},
      {"GET", "/explorer/namespaces/{namespace}/tables/{table}/rows", inspect<kRows>, Right::kRead},
  };
}

}  // namespace bergy::server
