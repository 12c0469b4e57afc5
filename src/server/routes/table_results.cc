#include "server/routes/table_results.h"

#include "base/encodings.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/storage/stores.h"
#include "catalog/dropped/dropped_store.h"

namespace bergy::server {
namespace {

std::vector<std::string> only_in_s3(std::vector<std::string> folders) {
  std::erase_if(folders, [](const std::string& folder) { return !scheme_of(folder).starts_with("s3"); });
  return folders;
}

/// The catalog does not know a staged table's folders, so its client must name them. Empty for any other.
std::string staged_text(const std::vector<std::string>& folders, bool is_staged) {
  return is_staged ? to_base64url(JsonWriter().strings(folders).finish()) : "";
}

std::string path_below(const Identifier& name, std::string_view route, const std::string& staged) {
  return formatted("v1/namespaces/{}/tables/{}/{}{}", percent_encode(join(name.parent.levels, "\x1f")),
                   percent_encode(name.name), route, staged.empty() ? "" : "?staged=" + staged);
}

/// Java has followed `remote-signing-config` since 1.12. The properties are for all other clients.
Properties signer_settings(Call& call, const std::string& staged) {
  const std::string path = path_below(call.name, "sign", staged);
  Properties settings =
      overlaid(call.backend.client_settings.s3_rules, call.backend.client_settings.with_s3_keys);
  settings["s3.remote-signing-enabled"] = "true";
  settings["s3.signer.endpoint"] = path;
  // PyIceberg signs only with this FileIO. Tables whose settings for that are equal share one connection,
  // with the signer of the last to be opened. A token, which is never sent, keeps them apart.
  settings["s3.signer"] = "S3V4RestSigner";
  settings["py-io-impl"] = "pyiceberg.io.fsspec.FsspecFileIO";
  settings["client.session-token"] = "signed-by-" + path;
  return settings;
}

/// Keys reach a whole folder, and a grant on one table must not bring the files of the one before it.
void require_no_dropped_table(Call& call, const std::vector<std::string>& folders) {
  Backend& backend = call.backend;
  for (const catalog::DroppedEntry& dropped : catalog::dropped_entries_in(
           *backend.pointers, *backend.confinement.io(), catalog::real_locations(folders))) {
    throw forbidden(formatted("a grant on {} alone brings no credentials while it shares {}",
                              call.name.to_string(), catalog::describe_dropped_occupant(dropped)));
  }
}

std::vector<StorageCredential> credentials_for(Call& call, const std::vector<std::string>& all_folders,
                                               bool is_staged) {
  Backend& backend = call.backend;
  const std::vector<std::string> folders = only_in_s3(all_folders);
  if (!backend.sts || folders.empty()) return {};
  // The table may have been made by a program beside the server.
  for (const std::string& folder : folders) backend.confinement.check_inside_roots(folder);
  const bool may_write = call.may(Right::kWrite, call.name);
  if (!call.granted_id(call.name).empty()) require_no_dropped_table(call, folders);
  // Java reads a plan's files with these alone, and not with the table's `config`.
  Properties properties = overlaid(backend.client_settings.s3_rules, backend.client_settings.with_s3_keys);
  properties.merge(backend.sts->issue(call.caller.name, folders, may_write));
  properties["client.refresh-credentials-endpoint"] =
      path_below(call.name, "credentials", staged_text(folders, is_staged));
  // One entry, since Java's renewal takes no more. The policy, not the prefix, is what limits it.
  return {{folders.size() == 1 ? folders.front() : "s3", properties}};
}

void write_credential_list(JsonWriter& out, const std::vector<StorageCredential>& credentials) {
  out.key("storage-credentials").begin_array();
  for (const auto& [prefix, properties] : credentials)
    out.begin_object().key("prefix").string(prefix).key("config").properties(properties).end_object();
  out.end_array();
}

}  // namespace

std::vector<std::string> staged_folders(Call& call, const std::string& encoded) {
  call.require(Right::kWrite, call.name.parent);
  call.require_free(call.name, EntryKind::kTable);
  std::vector<std::string> folders;
  read_request_json(from_base64url(encoded).value_or(""), [&](Json list) {
    for (const Json folder : list.items()) folders.emplace_back(without_trailing_slashes(folder.as_view()));
  });
  call.check_folders(call.name, folders);
  return folders;
}

void write_credentials(JsonWriter& out, Call& call, const TableMetadata& table) {
  write_credential_list(out, credentials_for(call, folders_of(table), false));
}

Response credentials_result(Call& call) {
  JsonWriter out;
  out.begin_object();
  if (const auto staged = call.parameter("staged"); staged && !call.backend.pointers->find(call.name)) {
    write_credential_list(out, credentials_for(call, staged_folders(call, *staged), true));
  } else {
    write_credentials(out, call, *call.require_table(call.name)->state.metadata);
  }
  return {.body = out.end_object().finish()};
}

Response table_result(Call& call, const CachedTable& table) {
  const ClientSettings& settings = call.backend.client_settings;
  const std::vector<std::string> folders = folders_of(*table.state.metadata);
  const bool is_staged = table.state.metadata_location.empty();
  JsonWriter out;
  out.begin_object();
  if (!is_staged) out.key("metadata-location").string(table.state.metadata_location);
  // Clients write the data files, so the rules for those must reach them.
  Properties config = only_in_s3(folders).empty() ? Properties() : settings.s3_rules;
  if (const auto credentials = credentials_for(call, folders, is_staged); !credentials.empty()) {
    write_credential_list(out, credentials);
    config = credentials.front().properties;  // For clients from before `storage-credentials`.
  }
  if (call.backend.signing && !only_in_s3(folders).empty()) {
    const std::string staged = staged_text(only_in_s3(folders), is_staged);
    config = signer_settings(call, staged);
    out.key("remote-signing-config").begin_object().key("properties");
    out.properties(is_staged ? Properties{{"staged", staged}} : Properties()).end_object();
  }
  if (const auto mode = settings.planning_mode_of(table.state.metadata->properties))
    config["scan-planning-mode"] = *mode;
  out.key("config").properties(config).key("metadata").raw(table.metadata_json);
  Response response{.body = out.end_object().finish()};
  if (!table.etag.empty()) response.headers["ETag"] = formatted("\"{}\"", table.etag);
  return response;
}

}  // namespace bergy::server
