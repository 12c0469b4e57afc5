// Serves the explorer's web page, and lists the routes that the page calls.
#include <explorer_assets.h>
#include <algorithm>

#include "server/explorer/inspection.h"

namespace bergy::server {
namespace {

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
          {{"Content-Security-Policy",
            "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"},
           {"Cache-Control", "no-cache"}}};
}

}  // namespace

std::vector<Route> explorer_routes() {
  return {
      {.method = "GET", .path = "/", .handle = serve_asset, .needs_token = false},
      {.method = "GET", .path = "/assets/{file}", .handle = serve_asset, .needs_token = false},
      {"GET", "/explorer/namespaces/{namespace}/tables/{table}/totals", total_files, Right::kRead},
      {"GET", "/explorer/namespaces/{namespace}/tables/{table}/entries", list_manifest_entries, Right::kRead},
      {"GET", "/explorer/namespaces/{namespace}/tables/{table}/rows", sample_rows, Right::kRead},
  };
}

}  // namespace bergy::server
