#include "catalog/known_settings.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "bergy/error.h"
#include "cloud/safety_settings.h"

namespace bergy::catalog {
namespace {

/// Each entry is a prefix, and the keys that follow it. A `*` at the end stands for any rest.
constexpr auto kHonoured = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"",
     "uri warehouse type catalog-impl py-catalog-impl table-default.* table-override.* "
     "io.manifest.cache.max-total-bytes bergy.disk-cache.directory bergy.disk-cache.max-total-bytes "
     "bergy.ignored-settings trusted-folders jdbc.user jdbc.password ssl.cabundle ssl.client.cert "
     "ssl.client.key"},
    {"",
     "token credential scope audience resource oauth2-server-uri token-expires-in-ms token-refresh-enabled "
     "token-exchange-enabled prefix header.* namespace-separator rest-page-size view-endpoints-supported "
     "scan-planning-mode signer.uri signer.endpoint gcp.auth.credentials-json gcp.auth.credentials-path "
     "gcp.auth.scopes"},
    {"auth.",
     "type basic.username basic.password oauth2.client_id oauth2.client_secret oauth2.token_url oauth2.scope "
     "oauth2.expires_in oauth2.refresh_margin google.credentials_path google.scopes entra.scopes "
     "entra.managed_identity_client_id"},
    {"rest.",
     "service staged-create auth.type auth.basic.username auth.basic.password auth.sigv4.delegate-auth-type "
     "sigv4-enabled signing-name sigv4.max-retries signing-region client.max-retries "
     "client.connection-timeout-ms "
     "client.socket-timeout-ms client.proxy.hostname client.proxy.port client.proxy.username "
     "client.proxy.password"},
    {"glue.", "id endpoint skip-archive max-retries"},
    {"",
     "ugi hive.check-old-pointer hive.metastore.execute.setugi iceberg.engine.hive.lock-enabled "
     "iceberg.hive.keep.stats "
     "iceberg.hive.lock-timeout-ms iceberg.hive.table-property-max-size engine.hive.lock-enabled"},
    // Hive's client refuses these itself, unless they ask for what it does.
    {"hive. hadoop.hive. hadoop.",
     "kerberos-* metastore.kerberos.* metastore.sasl.enabled metastore.use.SSL metastore.client.auth.mode "
     "metastore.client.thrift.transport.mode metastore.thrift.framed.transport.enabled "
     "metastore.thrift.compact.protocol.enabled metastore.catalog.default"},
    {"", "iceberg.engine.hive.enabled rest-scan-planning.poll-timeout-ms"},
    {"client.",
     "assume-role.arn assume-role.session-name assume-role.external-id assume-role.region "
     "assume-role.timeout-sec refresh-credentials-endpoint refresh-credentials-enabled"},
    {"bergy.", "undrop.retention-ms drop-unreachable"},
    {"encryption.", "kms-type kms-impl key-file"},
    {"kms.", "endpoint encryption-algorithm-spec data-key-spec"},
    {"sts.", "endpoint duration-seconds kms-keys"},
    {"http-client.",
     "proxy-endpoint apache.connection-timeout-ms apache.socket-timeout-ms "
     "urlconnection.connection-timeout-ms urlconnection.socket-timeout-ms"},
    {"s3.",
     "session-token-expires-at-ms anonymous endpoint public-endpoint path-style-access "
     "force-virtual-addressing sse.type "
     "sse.key sse.md5 server-side-encryption sse-kms-key-id acl write.storage-class write.tags.* "
     "delete.tags.* "
     "delete-enabled checksum-enabled access-points.* use-arn-region-enabled acceleration-enabled "
     "dualstack-enabled "
     "requester-pays multipart.num-threads remote-signing-enabled signer signer.uri signer.endpoint"},
    {"gcs.",
     "oauth2.token oauth2.token-expires-at oauth2.refresh-credentials-endpoint "
     "oauth2.refresh-credentials-enabled "
     "no-auth service.host user-project requester-pays project-id encryption-key decryption-key kms-key-name "
     "impersonate.service-account impersonate.delegates impersonate.scopes impersonate.lifetime-seconds "
     "impersonate.endpoint"},
    {"adls.",
     "connection-string* sas-token* account-name account-key auth.shared-key.account.name "
     "auth.shared-key.account.key credential anon token client-secret client-id tenant-id account-host "
     "blob-storage-authority blob-storage-scheme refresh-credentials-endpoint refresh-credentials-enabled"},
    {"client. s3. glue. kms. rest.",
     "region access-key-id secret-access-key session-token profile-name role-arn role-session-name"},
    {"s3. gcs. adls. glue. kms. rest.",
     "retry.num-retries retry.min-wait-ms retry.max-wait-ms retry.total-timeout-ms proxy-uri "
     "connect-timeout request-timeout"},
});

struct Unhonoured {
  std::string_view keys;
  std::string_view consequence;
  /// Endings of the values that ask for what bergy does anyway, in lower case.
  std::string_view harmless_values;
  bool is_unsafe = false;
};

/// The first that has a key decides.
constexpr auto kUnhonoured = std::to_array<Unhonoured>({
    {"client.credentials-provider s3.client-factory-impl adls.token-credential-provider client.factory",
     "a Java class would choose the identity, so bergy might act as someone else; give a profile, a role or "
     "keys",
     ".defaultcredentialsprovider .environmentvariablecredentialsprovider "
     ".instanceprofilecredentialsprovider "
     ".webidentitytokenfilecredentialsprovider .vendedcredentialsprovider .assumeroleawsclientfactory "
     "$defaulttokencredentialprovider",
     true},
    {"client.assume-role.tags.*",
     "the session would lack its tags, so a policy that denies by them would not apply", "", true},
    {"gcs.access", "bergy's token would be able to write", "read_write full_control", true},
    {"lock-impl lock.table", "writers that rely on that lock could overwrite bergy's commits",
     ".inmemorylockmanager $inmemorylockmanager", true},
    {"rest.client.tls.configurer-impl",
     "its rules for TLS would not apply; use ssl.cabundle, ssl.client.cert and ssl.client.key", "", true},
    {"jdbc.ssl* jdbc.currentSchema jdbc.options",
     "the connection would differ from Java's; put libpq's parameter in the uri", "", true},
    {"glue.lakeformation-enabled s3.access-grants.enabled",
     "storage is reached with your own identity, which may be denied", "false"},
    {"s3.write.table-tag-enabled s3.write.namespace-tag-enabled",
     "objects will lack those tags; use s3.write.tags.NAME", "false"},
    {"s3.multipart.part-size-bytes", "parts are of 8 MiB"},
    {"s3.retry-strategy-impl glue.retry-mode", "set retry.num-retries and the like under the same prefix"},
    {"http-client.proxy-use-environment-variable-values", "https_proxy and the like still count", "true"},
    {"gcs.session-kwargs*", "use gcs.proxy-uri, gcs.connect-timeout and gcs.request-timeout"},
    {"gcs.version-aware", "a generation in a location is taken as part of its name", "false"},
    {"init_catalog_tables init-catalog-tables jdbc.init-catalog-tables",
     "bergy creates the catalog's own tables at its first write", "true"},
    {"azure.keyvault.*", "bergy's key services are AWS KMS and a local file"},
    {"metrics-reporter-impl", "bergy reports no metrics"},
    {"io-impl py-io-impl", "bergy has its own clients for storage",
     ".s3fileio .gcsfileio .adlsfileio .resolvingfileio .hadoopfileio .pyarrowfileio .fsspecfileio"},
});

/// Keys that are honoured only beside another setting, which is given as `KEY=PART`, with a part of its
/// value.
constexpr auto kDependent = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"rest.auth.basic.* auth.basic.*",
     "rest.auth.type=basic auth.type=basic rest.auth.sigv4.delegate-auth-type=basic"},
    {"gcp.auth.* auth.google.*",
     "rest.auth.type=google auth.type=google rest.service=biglake uri=googleapis"},
    {"rest.client.proxy.port rest.client.proxy.username rest.client.proxy.password",
     "rest.client.proxy.hostname="},
    {"adls.client-id adls.tenant-id", "adls.client-secret="},
});

bool is_among(std::string_view key, std::span<const std::string> patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? key.starts_with(pattern.substr(0, pattern.size() - 1)) : key == pattern;
  });
}

const std::vector<std::string>& honoured_keys() {
  static const std::vector<std::string> kKeys = [] {
    std::vector<std::string> keys;
    for (const auto& [prefixes, endings] : kHonoured) {
      for (const std::string& prefix :
           prefixes.empty() ? std::vector<std::string>{""} : split(prefixes, ' ')) {
        for (const std::string& ending : split(endings, ' ')) keys.push_back(prefix + ending);
      }
    }
    return keys;
  }();
  return kKeys;
}

/// For a key that bergy honours, but not among these properties.
std::optional<std::string> remark_on_company(const std::string& key, const Properties& properties) {
  const auto is_set = [&](std::string_view setting) {
    const size_t equals = setting.find('=');
    const std::optional<std::string> value = first_property(properties, {setting.substr(0, equals)});
    return value && to_lower(*value).find(setting.substr(equals + 1)) != std::string::npos;
  };
  for (const auto& [keys, needed] : kDependent) {
    if (!is_among(key, split(keys, ' ')) || std::ranges::any_of(split(needed, ' '), is_set)) continue;
    const std::string_view first = needed.substr(0, needed.find(' '));
    return formatted("bergy ignores the property {} without {}", key,
                     first.ends_with('=') ? first.substr(0, first.size() - 1) : first);
  }
  const std::string type =
      to_lower(first_property(properties, {"rest.auth.type", "auth.type"}).value_or("oauth2"));
  if ((key == "token" || key == "credential") && type.find("oauth2") == std::string::npos &&
      type.find("sigv4") == std::string::npos)
    return formatted("bergy ignores the property {}, since the type of sign-in is not oauth2", key);
  return std::nullopt;
}

/// As one about encryption or deletion is, when that store is first used.
bool is_refused_by_its_store(const std::string& key, const std::string& value) {
  try {
    for (const char* prefix : {"s3.", "gcs.", "adls.", "fs.s3a.", "hadoop.fs.s3a."})
      cloud::refuse_unknown_safety_settings({{key, value}}, prefix);
    return false;
  } catch (const UnsupportedError&) {
    return true;
  }
}

std::optional<std::string> remark_on(const std::string& key, const std::string& value) {
  const auto known = std::ranges::find_if(
      kUnhonoured, [&](const Unhonoured& entry) { return is_among(key, split(entry.keys, ' ')); });
  if (known == kUnhonoured.end()) {
    if (is_refused_by_its_store(key, value)) return std::nullopt;
    const std::optional<std::string> meant = closest_name(key, honoured_keys());
    return formatted("bergy ignores the property {}{}", key,
                     meant ? formatted("; is {} meant?", *meant) : "");
  }
  const auto ends_value = [lower = to_lower(value)](const std::string& ending) {
    return lower.ends_with(ending);
  };
  if (std::ranges::any_of(split(known->harmless_values, ' '), ends_value)) return std::nullopt;
  if (!known->is_unsafe) return formatted("bergy ignores the property {}: {}", key, known->consequence);
  throw UnsupportedError(
      formatted("bergy cannot honour the property {}: {}. To go on without it, list it in {}", key,
                known->consequence, kIgnoredSettingsProperty));
}

}  // namespace

std::vector<std::string> ignored_settings(const Properties& properties) {
  std::vector<std::string> accepted = split(string_property(properties, kIgnoredSettingsProperty, ""), ',');
  for (std::string& key : accepted) key = std::string(trim(key));
  std::vector<std::string> remarks;
  for (const auto& [key, value] : properties) {
    std::string spelling = key;  // A variable gives the underscores of PyIceberg's `auth.` keys as dashes.
    if (key.starts_with("auth.")) std::ranges::replace(spelling, '-', '_');
    if (value.empty() || is_among(key, accepted)) continue;
    auto remark =
        is_among(spelling, honoured_keys()) ? remark_on_company(key, properties) : remark_on(key, value);
    if (remark) remarks.push_back(std::move(*remark));
  }
  return remarks;
}

void warn_of_ignored_settings(const Properties& properties) {
  static std::mutex mutex;
  static std::set<std::string> given;
  for (const std::string& remark : ignored_settings(properties)) {
    std::unique_lock lock(mutex);
    if (!given.insert(remark).second) continue;
    lock.unlock();
    warn(remark);
  }
}

}  // namespace bergy::catalog
