#include "catalog/hive/hive_settings.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy::catalog {
namespace {

/// Spark puts `hadoop.` before Hive's keys, and from Hive 3 they may go without `hive.`.
std::string bare_hive_key(std::string_view key) {
  for (const std::string_view prefix : {"hadoop.", "hive."}) {
    if (key.starts_with(prefix)) key.remove_prefix(prefix.size());
  }
  return to_lower(key);
}

struct HiveSwitch {
  std::string_view key;
  /// The one value that bergy can honour.
  std::string_view plain;
  std::string_view feature;
};

constexpr auto kHiveSwitches =
    std::to_array<HiveSwitch>({{"kerberos-authentication", "false", "Kerberos"},
                               {"metastore.sasl.enabled", "false", "Kerberos"},
                               {"metastore.use.ssl", "false", "TLS"},
                               {"metastore.client.auth.mode", "nosasl", "signing in"},
                               {"metastore.client.thrift.transport.mode", "binary", "Thrift over HTTP"},
                               {"metastore.thrift.framed.transport.enabled", "false", "framed Thrift"},
                               {"metastore.thrift.compact.protocol.enabled", "false", "compact Thrift"},
                               {"metastore.catalog.default", "hive", "another of the metastore's catalogs"}});

[[noreturn]] void refuse_hive_setting(const std::string& key, std::string_view feature) {
  throw UnsupportedError(formatted(
      "{} asks for {}, which bergy's client for the Hive metastore does not support. Remove it if "
      "the metastore does not need it; otherwise put an Iceberg REST server in front of the metastore",
      key, feature));
}

}  // namespace

HiveUser HiveUser::of(const Properties& properties) {
  HiveUser user{.name = "bergy",
                .is_announced = bool_property(properties, "hive.metastore.execute.setugi", true)};
  if (const auto ugi = first_property(properties, {"ugi"})) {
    const size_t colon = ugi->find(':');
    user.name = ugi->substr(0, colon);
    if (user.name.empty()) throw InvalidInputError("ugi is written USER or USER:GROUP,GROUP");
    if (colon != std::string::npos) user.groups = split(ugi->substr(colon + 1), ',');
    return user;
  }
  for (const char* variable : {"USER", "HADOOP_USER_NAME"}) {
    if (const char* name = std::getenv(variable); name != nullptr && *name != 0) user.name = name;
  }
  return user;
}

void refuse_unsupported_hive_settings(const Properties& properties) {
  bool is_kerberos_off = false;
  for (const auto& [key, value] : properties) {
    const auto known = std::ranges::find(kHiveSwitches, bare_hive_key(key), &HiveSwitch::key);
    if (known == kHiveSwitches.end() || value.empty()) continue;
    if (!equals_ignoring_case(value, known->plain)) refuse_hive_setting(key, known->feature);
    is_kerberos_off |= known->feature == "Kerberos";
  }
  if (is_kerberos_off) return;
  for (const auto& [key, value] : properties) {
    const std::string bare = bare_hive_key(key);
    if (!value.empty() && (bare.starts_with("kerberos-") || bare.starts_with("metastore.kerberos.")))
      refuse_hive_setting(key, "Kerberos");
  }
}

}  // namespace bergy::catalog
