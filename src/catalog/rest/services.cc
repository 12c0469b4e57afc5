#include "catalog/rest/services.h"

#include <algorithm>
#include <optional>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy::catalog::rest {
namespace {

/// tests/interop/rest/profiles.py has the source of each entry.
const std::vector<Service>& known_services() {
  static const std::vector<Service> kServices{
      {.key = "s3tables",
       .name = "Amazon S3 Tables",
       .hosts = {"s3tables.*.amazonaws.com", "s3tables.*.amazonaws.com.cn", "s3tables.*.api.aws"},
       .path = "/iceberg",
       .defaults = {{"rest.sigv4-enabled", "true"},
                    {"rest.signing-name", "s3tables"},
                    {"rest.signing-region", "{region}"},
                    {"client.region", "{region}"},
                    {"rest.staged-create", "false"}},
       .missing_routes = {"/transactions/commit", "/namespaces/{namespace}/register",
                          "/namespaces/{namespace}/properties"}},
      {.key = "glue",
       .name = "AWS Glue",
       .hosts = {"glue.*.amazonaws.com", "glue.*.amazonaws.com.cn", "glue.*.api.aws",
                 "glue-fips.*.amazonaws.com"},
       .path = "/iceberg",
       .defaults = {{"rest.sigv4-enabled", "true"},
                    {"rest.signing-name", "glue"},
                    {"rest.signing-region", "{region}"},
                    {"rest.staged-create", "false"}},
       .missing_routes = {"/transactions/commit", "/namespaces/{namespace}/register", "/tables/rename"}},
      {.key = "biglake",
       .name = "Google BigLake",
       .hosts = {"biglake.googleapis.com"},
       .path = "/iceberg/v1/restcatalog",
       .defaults = {{"rest.auth.type", "google"}}},
      {.key = "onelake",
       .name = "Microsoft OneLake",
       .hosts = {"*.table.fabric.microsoft.com"},
       .path = "/iceberg",
       .defaults = {{"rest.auth.type", "entra"}, {"rest.staged-create", "false"}},
       .takes_updates_once = true},
      {.key = "unity",
       .name = "Databricks Unity Catalog",
       .hosts = {"*.cloud.databricks.com", "*.gcp.databricks.com", "*.azuredatabricks.net"},
       .path = "/api/2.1/unity-catalog/iceberg-rest",
       .defaults = {{"oauth2-server-uri", "{origin}/oidc/v1/token"}, {"scope", "all-apis"}}},
      {.key = "open-catalog",
       .name = "Snowflake Open Catalog",
       .hosts = {"*.snowflakecomputing.com"},
       .path = "/polaris/api/catalog",
       .defaults = {{"scope", "PRINCIPAL_ROLE:ALL"}}},
      {.key = "horizon",
       .name = "Snowflake Horizon",
       .path = "/polaris/api/catalog",
       .defaults = {{"rest.staged-create", "false"}}},
      {.key = "r2", .name = "Cloudflare R2 Data Catalog", .hosts = {"catalog.cloudflarestorage.com"}},
      {.key = "polaris",
       .name = "Apache Polaris",
       .path = "/api/catalog",
       .defaults = {{"scope", "PRINCIPAL_ROLE:ALL"}}},
      {.key = "lakekeeper", .name = "Lakekeeper", .path = "/catalog", .checks_statistics = true},
      {.key = "gravitino", .name = "Apache Gravitino", .path = "/iceberg"},
      {.key = "nessie",
       .name = "Nessie",
       .path = "/iceberg",
       .signs_on_request = true,
       .checks_statistics = true,
       .has_views = true,
       .has_only_main = true},
  };
  return kServices;
}

const Service& service_called(std::string_view key) {
  std::vector<std::string> keys;
  for (const Service& service : known_services()) {
    if (equals_ignoring_case(service.key, key)) return service;
    keys.emplace_back(service.key);
  }
  throw InvalidInputError(formatted("rest.service must be one of {}, not '{}'", join(keys, ", "), key));
}

struct Address {
  explicit Address(const Properties& properties) {
    const std::string uri = string_property(properties, "uri", "");
    const size_t scheme_end = uri.find("://");
    if (scheme_end == std::string::npos) return;
    origin = uri.substr(0, uri.find_first_of("/?#\\", scheme_end + 3));
    path = without_trailing_slashes(std::string_view(uri).substr(origin.size()));
    if (path == "/") path.clear();
    // The host decides who gets the user's token for a whole cloud, so nothing doubtful may pass for one.
    if (scheme_of(uri) != "https" || origin.find('@') != std::string::npos) return;
    host = to_lower(origin.substr(scheme_end + 3));
    host = host.substr(0, host.find(':'));
  }

  std::string origin;
  /// Empty unless it is reached by TLS.
  std::string host;
  std::string path;
};

/// What the `*` stands for, or empty text if there is none. Nothing if the host is none of the service's.
std::optional<std::string> match_host(const Service& service, std::string_view host) {
  for (const std::string_view pattern : service.hosts) {
    if (pattern == host) return "";
    const size_t star = pattern.find('*');
    if (star == std::string_view::npos || host.size() < pattern.size()) continue;
    if (!host.starts_with(pattern.substr(0, star)) || !host.ends_with(pattern.substr(star + 1))) continue;
    std::string middle(host.substr(star, host.size() - pattern.size() + 1));
    if (star == 0 || middle.find('.') == std::string::npos) return middle;
  }
  return std::nullopt;
}

bool is_bucket_arn(std::string_view text) {
  const std::vector<std::string> parts = split(text, ':');
  return parts.size() >= 3 && parts[0] == "arn" && parts[2] == "s3tables";
}

std::string region_of_bucket(const std::string& arn) {
  const std::vector<std::string> parts = split(arn, ':');
  if (parts.size() != 6 || parts[3].empty() || !parts[5].starts_with("bucket/") ||
      parts[3].find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos ||
      std::ranges::count(parts[5], '/') != 1) {
    throw InvalidInputError(
        formatted("'{}' names no table bucket; write arn:aws:s3tables:REGION:ACCOUNT:bucket/NAME", arn));
  }
  return parts[3];
}

void turn_bucket_into_url(Properties& properties) {
  const std::string arn = first_property(properties, {"uri", "warehouse"}).value_or("");
  if (first_property(properties, {"warehouse"}).value_or(arn) != arn)
    throw InvalidInputError(formatted("the table bucket {} is the warehouse; do not give another", arn));
  properties["warehouse"] = arn;
  properties["uri"] = formatted("https://s3tables.{}.amazonaws.com{}", region_of_bucket(arn),
                                arn.starts_with("arn:aws-cn:") ? ".cn" : "");
}

bool says_how_to_sign_in(const Properties& properties) {
  return first_property(properties, {"token", "credential", "auth.type"}) ||
         std::ranges::any_of(properties, [](const auto& property) {
           return equals_ignoring_case(property.first, "header.authorization");
         });
}

}  // namespace

const Service& service_of(const Properties& properties) {
  if (const auto key = first_property(properties, {"rest.service"})) return service_called(*key);
  const Address address(properties);
  for (const Service& service : known_services()) {
    if (!match_host(service, address.host)) continue;
    // Snowflake's two catalogs share their addresses, and differ in the scope.
    const bool is_horizon =
        service.key == "open-catalog" && string_property(properties, "scope", "").starts_with("session:role");
    return is_horizon ? service_called("horizon") : service;
  }
  const std::string signing_name = string_property(properties, "rest.signing-name", "");
  if (signing_name == "glue" || signing_name == "s3tables") return service_called(signing_name);
  if (names_table_bucket(properties) || is_bucket_arn(string_property(properties, "warehouse", "")))
    return service_called("s3tables");
  if (string_property(properties, "nessie.is-nessie-catalog", "") == "true") return service_called("nessie");
  static const Service kUnknown{.name = "the REST catalog"};
  return kUnknown;
}

std::string service_name(const Properties& properties) { return std::string(service_of(properties).name); }

bool names_table_bucket(const Properties& properties) {
  return is_bucket_arn(first_property(properties, {"uri", "warehouse"}).value_or(""));
}

Properties with_service_defaults(Properties properties) {
  if (names_table_bucket(properties)) turn_bucket_into_url(properties);
  const Service& service = service_of(properties);
  const Address address(properties);
  const std::optional<std::string> matched = match_host(service, address.host);
  // A proxy that only signs as the service does may have the catalog at its root.
  const bool is_named = !address.host.empty() && std::ranges::any_of(known_services(), [&](const auto& any) {
    return match_host(any, address.host).has_value();
  });
  if (address.path.empty() && !address.origin.empty() && (is_named || properties.contains("rest.service")))
    properties["uri"] = address.origin + std::string(service.path);

  const std::string warehouse = string_property(properties, "warehouse", "");
  const std::string region = is_bucket_arn(warehouse) ? region_of_bucket(warehouse) : matched.value_or("");
  for (auto [key, value] : service.defaults) {
    if (key == "rest.auth.type" && says_how_to_sign_in(properties)) continue;
    if (value == "{region}") value = region;
    if (value.starts_with("{origin}")) value.replace(0, value.find('}') + 1, address.origin);
    if (!value.empty()) properties.try_emplace(key, value);
  }
  if (const std::vector<std::string> steps = split(address.path, '/');
      service.key == "r2" && steps.size() == 3)
    properties.try_emplace("warehouse", steps[1] + '_' + steps[2]);  // The account and the bucket.
  return properties;
}

}  // namespace bergy::catalog::rest
