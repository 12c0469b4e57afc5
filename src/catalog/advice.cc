#include "catalog/advice.h"

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "catalog/description.h"
#include "catalog/open.h"
#include "catalog/rest/services.h"
#include "cloud/http.h"

namespace bergy::catalog {
namespace {

constexpr std::string_view kAwsIdentity =
    "client.profile-name, or client.access-key-id and client.secret-access-key, or AWS's own variables";

Advice rest_advice(const Properties& properties) {
  const std::string uri = string_property(properties, "uri", "");
  Advice advice{
      .description = formatted("{} at {}", rest::service_name(properties), cloud::printable_url(uri)),
      .identity = "with no credentials",
      .url_to_knock_at = cloud::resolve_url(uri, "v1/config"),
      .on_reaching =
          "check uri, and any proxy (rest.proxy-uri, https_proxy); for a private authority, set ssl.cabundle",
      .on_signing_in = "set credential (ID:SECRET) or token, or rest.auth.type",
      .on_refusal =
          "check warehouse, and that uri ends just before /v1; rest.service names a service that its address "
          "does not"};
  const std::string type = to_lower(first_property(properties, {"rest.auth.type", "auth.type"}).value_or(""));
  const auto by = [&](std::string_view identity, std::string_view settings) {
    advice.identity = formatted("with {}", identity);
    advice.on_signing_in = formatted("check {}", settings);
  };
  if (type == "sigv4" || bool_property(properties, "rest.sigv4-enabled", false)) {
    by("an AWS signature",
       formatted("rest.signing-name, rest.signing-region and the identity: {}", kAwsIdentity));
    advice.forbids_strangers = true;
  } else if (type == "none" || type == "noop") {
    by("no credentials", "rest.auth.type, which turns signing in off");
  } else if (type == "google") {
    by("Google's credentials",
       "GOOGLE_APPLICATION_CREDENTIALS or auth.google.credentials_path, and header.x-goog-user-project");
  } else if (type == "entra") {
    by("Microsoft Entra",
       "AZURE_TENANT_ID, AZURE_CLIENT_ID and its secret, or run az login; and auth.entra.scopes");
  } else if (type == "basic") {
    by("a password", "rest.auth.basic.username and rest.auth.basic.password");
  } else if (first_property(properties, {"credential", "auth.oauth2.client_secret"})) {
    by("OAuth2 client credentials", "credential, scope and oauth2-server-uri, or those under auth.oauth2");
  } else if (first_property(properties, {"token"})) {
    by("a token", "token, which may have expired; with credential, bergy renews it");
  }
  return advice;
}

}  // namespace

Advice advice_for(const CatalogOptions& options) {
  const Description catalog(options);
  switch (catalog.kind()) {
    case CatalogKind::kRest: return rest_advice(rest::with_service_defaults(catalog.properties));
    case CatalogKind::kGlue:
      return {
          .description = "AWS Glue",
          .identity = "with an AWS signature",
          .on_reaching = formatted("check glue.region and glue.endpoint, and the identity: {}", kAwsIdentity),
          .on_signing_in =
              formatted("check glue.id, the policy's glue: actions, and the identity: {}", kAwsIdentity)};
    case CatalogKind::kHive:
      return {.description = "a Hive metastore at " + catalog.uri,
              .identity = "Thrift has none",
              .on_reaching =
                  "check uri, as in thrift://HOST:9083; the metastore must not require Kerberos or TLS"};
    case CatalogKind::kDirectory:
      return {.description = "a directory catalog",
              .identity = "the storage's own rights apply",
              .on_reaching = storage_advice(catalog.uri + catalog.warehouse, true, false)};
    case CatalogKind::kSql: break;
  }
  if (is_postgres(catalog.uri)) {
    return {.description = "a SQL catalog in PostgreSQL",
            .identity = "as a role of the database",
            .on_reaching =
                "check the host, port, database, user and password in uri, or jdbc.user and jdbc.password",
            .on_signing_in = "check the user and password in uri, or jdbc.user and jdbc.password"};
  }
  return {.description = "a SQL catalog in " + sql_catalog_parts(options).file,
          .identity = "the file's own rights apply",
          .on_reaching = "check uri or warehouse, and the file's permissions"};
}

std::string storage_advice(std::string_view place, bool is_denied, bool may_be_vended) {
  const auto has = [&](std::string_view scheme) { return place.find(scheme) != std::string_view::npos; };
  const auto check = [&](std::string_view identity, std::string_view address) {
    if (!is_denied) return formatted("check {}", address);
    return formatted("check {}{}",
                     may_be_vended ? "that the catalog vends credentials for the table, or else set " : "",
                     identity);
  };
  if (has("s3://") || has("s3a://") || has("s3n://"))
    return check("s3.access-key-id and s3.secret-access-key, or s3.profile-name; and the bucket's policy",
                 "s3.endpoint, s3.region and s3.path-style-access, and that there are credentials");
  if (has("gs://") || has("gcs://"))
    return check("GOOGLE_APPLICATION_CREDENTIALS or gcs.oauth2.token; and gcs.user-project",
                 "gcs.service.host and gcs.proxy-uri");
  if (has("abfs") || has("wasb"))
    return check("adls.account-key, adls.sas-token or Azure's own variables",
                 "adls.account-host and adls.proxy-uri");
  return "check warehouse, and that this machine has that folder and may use it";
}

}  // namespace bergy::catalog
