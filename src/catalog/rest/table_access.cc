#include "catalog/rest/table_access.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"

namespace bergy::catalog::rest {
namespace {

using Credentials = std::vector<StorageCredential>;

/// OneLake spells a prefix as `https://host/container/path`, though its files are under `abfss`.
std::string as_location(const std::string& prefix) {
  if (!prefix.starts_with("https://") || prefix.find(".dfs.") == std::string::npos) return prefix;
  const ObjectPath url = object_path(prefix);
  const size_t slash = std::min(url.key.find('/'), url.key.size());
  return formatted("abfss://{}@{}{}", url.key.substr(0, slash), url.authority, url.key.substr(slash));
}

/// Older servers vend credentials in `config`.
Credentials credentials_in_table(Json result) {
  Credentials credentials = credentials_in(result);
  if (credentials.empty()) credentials.push_back({"", properties_of(result, "config")});
  return credentials;
}

cloud::Headers joined_headers(Json lists) {
  cloud::Headers headers;
  lists.for_each_member([&](std::string_view name, Json /*values*/) {
    headers[to_lower(name)] = join(strings_of(lists, name), ",");
  });
  return headers;
}

cloud::RequestSigner remote_signer(const std::shared_ptr<const Connection>& connection, Call call,
                                   const Properties& properties, Json result) {
  const std::optional<Json> config = result.find("remote-signing-config");
  const bool is_enabled =
      bool_property(properties, "s3.remote-signing-enabled", config || properties.contains("s3.signer"));
  if (!is_enabled) return nullptr;
  const auto base = first_property(properties, {"signer.uri", "s3.signer.uri"});
  const auto endpoint = first_property(properties, {"signer.endpoint", "s3.signer.endpoint"});
  if (endpoint || !(config && connection->serves(call.method, call.route))) {
    const std::string path = endpoint.value_or("v1/aws/s3/sign");
    call.url = base ? cloud::resolve_url(*base, path) : connection->resolve(path);
  }
  if (const auto headers = config ? config->find("headers") : std::nullopt)
    call.headers = joined_headers(*headers);
  return [connection, call, passed = config ? properties_of(*config, "properties") : Properties()](
             cloud::HttpRequest& request, const std::string& region) {
    JsonWriter out;
    out.begin_object()
        .key("region")
        .string(region)
        .key("method")
        .string(request.method)
        .key("uri")
        .string(request.url);
    out.key("headers").begin_object();
    for (const auto& [name, value] : request.headers) out.key(name).strings({&value, 1});
    out.end_object().key("properties").properties(passed);
    Call signing = call;
    signing.body = out.end_object().finish();
    try {
      connection->ask(signing, [&](Json reply) {
        request.url = reply["uri"].as_string();
        request.headers = joined_headers(reply["headers"]);
      });
    } catch (const NotFoundError& error) {
      throw IoError(error.what());  // It is not the file that is missing.
    }
  };
}

}  // namespace

std::vector<StorageCredential> credentials_in(Json reply) {
  Credentials credentials;
  for (const Json item : items_of(reply, "storage-credentials"))
    credentials.push_back({as_location(item["prefix"].as_string()), item["config"].as_properties()});
  return credentials;
}

cloud::StorageAccess table_access(const std::shared_ptr<const Connection>& connection,
                                  const Identifier& table, const Call& load, Json result) {
  const Properties config = properties_of(result, "config");
  cloud::StorageAccess access{.properties = overlaid(connection->properties(), config),
                              .credentials = credentials_in_table(result)};
  const auto authenticator = connection->authenticator_for(string_property(config, "token", ""));
  // Signing costs a request to the catalog for each one to S3.
  if (std::ranges::none_of(access.credentials, [](const auto& vended) {
        return vended.properties.contains("s3.access-key-id");
      })) {
    access.signer = remote_signer(
        connection, {.method = "POST", .route = kSignRoute, .subject = table, .authenticator = authenticator},
        access.properties, result);
  }

  Call refresh{.method = "GET",
               .route = kCredentialsRoute,
               .subject = table,
               .authenticator = authenticator,
               .asks_for_access = true};
  if (const auto endpoint = first_property(access.properties, {"client.refresh-credentials-endpoint",
                                                               "gcs.oauth2.refresh-credentials-endpoint",
                                                               "adls.refresh-credentials-endpoint"}))
    refresh.url = connection->resolve(*endpoint);
  access.renew = [connection, refresh, load, table] {
    Credentials credentials;
    try {
      if (!refresh.url.empty() || connection->serves(refresh.method, refresh.route))
        connection->ask_if_present(refresh, [&](Json reply) { credentials = credentials_in(reply); });
    } catch (const BadRequestError&) {
      // BigLake lists the route also for a catalog that vends nothing.
    }
    const auto take = [&](Json reply) { credentials = credentials_in_table(reply); };
    // A table that is only staged cannot be loaded, but it can be staged again.
    if (credentials.empty() &&
        !connection->ask_if_present(
            {.method = "GET", .route = kTableRoute, .subject = table, .asks_for_access = true}, take)) {
      if (load.method == "GET")
        throw IoError(
            formatted("cannot renew the credentials for {}: it was dropped or renamed", table.to_string()));
      connection->ask(load, take);
    }
    return credentials;
  };
  return access;
}

}  // namespace bergy::catalog::rest
