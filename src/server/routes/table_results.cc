#include "server/routes/table_results.h"

#include "base/encodings.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/text.h"
#include "cloud/file_ios.h"
#include "cloud/safety_settings.h"

namespace bergy::server {
namespace {

std::vector<StorageCredential> credentials_for(Call& call, const TableMetadata& table) {
  if (!call.backend.sts) return {};
  std::vector<std::string> folders = folders_of(table);
  std::erase_if(folders, [](const std::string& folder) { return !scheme_of(folder).starts_with("s3"); });
  if (folders.empty()) return {};
  // The table may have been made by a program beside the server.
  for (const std::string& folder : folders) call.backend.confinement.check_inside_roots(folder);
  const bool may_write = call.backend.gate.allows(call.principal, call.name.parent, Right::kWrite);
  // One entry, since Java's renewal takes no more. The policy, not the prefix, is what limits it.
  return {{folders.size() == 1 ? folders.front() : "s3",
           call.backend.sts->issue(call.principal, folders, may_write)}};
}

void write_credential_list(JsonWriter& out, const std::vector<StorageCredential>& credentials) {
  out.key("storage-credentials").begin_array();
  for (const auto& [prefix, properties] : credentials)
    out.begin_object().key("prefix").string(prefix).key("config").properties(properties).end_object();
  out.end_array();
}

std::string credentials_path(const Identifier& name) {
  return formatted("v1/namespaces/{}/tables/{}/credentials", percent_encode(join(name.parent.levels, "\x1f")),
                   percent_encode(name.name));
}

}  // namespace

void write_credentials(JsonWriter& out, Call& call, const TableMetadata& table) {
  write_credential_list(out, credentials_for(call, table));
}

Response table_result(Call& call, const CachedTable& table) {
  JsonWriter out;
  out.begin_object();
  if (!table.state.metadata_location.empty())
    out.key("metadata-location").string(table.state.metadata_location);
  Properties config;
  if (const auto credentials = credentials_for(call, *table.state.metadata); !credentials.empty()) {
    write_credential_list(out, credentials);
    config = credentials.front().properties;  // For clients from before `storage-credentials`.
    // A table that is only staged has no route for new ones yet.
    if (!table.state.metadata_location.empty())
      config["client.refresh-credentials-endpoint"] = credentials_path(call.name);
  }
  // Clients write the data files, so the rules for those must reach them.
  config.merge(cloud::shareable_s3_safety_settings(call.backend.parts.properties));
  out.key("config").properties(config).key("metadata").raw(table.metadata_json);
  Response response{.body = out.end_object().finish()};
  if (!table.etag.empty()) response.headers["ETag"] = formatted("\"{}\"", table.etag);
  return response;
}

}  // namespace bergy::server
