// What the server tells its clients about its storage, and about who plans scans.
#pragma once

#include <optional>
#include <string>

#include "bergy/snapshot.h"

namespace bergy::server {

/// None of them is a secret.
struct ClientSettings {
  /// From the server's own. Throws InvalidInputError for a bad one.
  ClientSettings(const Properties& properties, bool vends_credentials);

  /// `client` or `server`, as the table says or else the server. Nothing leaves it to the client.
  std::optional<std::string> planning_mode_of(const Properties& table_properties) const;

  /// Where the storage is. A client's own settings go before these.
  Properties defaults;
  /// The region and the endpoint for which vended keys and signatures are good.
  Properties with_s3_keys;
  /// How objects are to be written, such as their encryption.
  Properties s3_rules;
  std::optional<std::string> planning_mode;
};

}  // namespace bergy::server
