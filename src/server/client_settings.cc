#include "server/client_settings.h"

#include "base/properties.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "bergy/error.h"
#include "cloud/safety_settings.h"
#include "cloud/scoped_credentials.h"

namespace bergy::server {
namespace {

std::optional<std::string> valid_planning_mode(const Properties& properties) {
  std::string mode = to_lower(string_property(properties, "scan-planning-mode", ""));
  if (mode != "client" && mode != "server") return std::nullopt;
  return mode;
}

Properties s3_address(const Properties& properties, const std::optional<std::string>& region) {
  Properties address;
  // Java reads only the first, and PyIceberg prefers the second.
  if (region) address = {{"client.region", *region}, {"s3.region", *region}};
  const auto endpoint = first_property(properties, {"s3.public-endpoint", "s3.endpoint"});
  if (endpoint) address["s3.endpoint"] = *endpoint;
  const bool is_virtual = bool_property(properties, "s3.force-virtual-addressing", !endpoint);
  const bool has_path_style = bool_property(properties, "s3.path-style-access", !is_virtual);
  if (endpoint || has_path_style) address["s3.path-style-access"] = has_path_style ? "true" : "false";
  if (endpoint && !has_path_style) address["s3.force-virtual-addressing"] = "true";
  return address;
}

/// Java and PyIceberg each ignore the other's names for encryption, so both are given.
Properties s3_rules_for_all_clients(const Properties& properties) {
  Properties rules = cloud::shareable_s3_safety_settings(properties);
  const cloud::S3Encryption encryption = cloud::s3_encryption(properties);
  if (encryption.algorithm.empty()) return rules;
  const Properties java_types{{"AES256", "s3"}, {"aws:kms", "kms"}, {"aws:kms:dsse", "dsse-kms"}};
  rules["s3.sse.type"] = java_types.at(encryption.algorithm);
  rules["s3.server-side-encryption"] = encryption.algorithm;
  if (!encryption.kms_key.empty()) rules["s3.sse.key"] = rules["s3.sse-kms-key-id"] = encryption.kms_key;
  return rules;
}

}  // namespace

ClientSettings::ClientSettings(const Properties& properties, bool vends_credentials)
    : defaults(s3_address(properties, first_property(properties, {"s3.region", "client.region"}))),
      s3_rules(s3_rules_for_all_clients(properties)),
      planning_mode(valid_planning_mode(properties)) {
  if (!planning_mode && first_property(properties, {"scan-planning-mode"}))
    throw InvalidInputError("scan-planning-mode must be client or server");
  if (const auto host = find_property(properties, "gcs.service.host")) defaults["gcs.service.host"] = *host;
  if (!vends_credentials) return;
  const std::optional<std::string> region = cloud::known_s3_region(properties);
  with_s3_keys = s3_address(properties, region);
  if (!region) warn("no AWS region is set, so clients get S3 credentials without one; set s3.region");
}

std::optional<std::string> ClientSettings::planning_mode_of(const Properties& table_properties) const {
  // Java cannot even load a table whose mode it does not know, and so could not mend a mistyped one.
  const std::optional<std::string> own = valid_planning_mode(table_properties);
  return own ? own : planning_mode;
}

}  // namespace bergy::server
