// Reads the properties that say how to sign in to a Hive metastore, and refuses the ways that bergy lacks.
#pragma once

#include <string>
#include <vector>

#include "bergy/snapshot.h"

namespace bergy::catalog {

/// Who we say we are. A metastore without Kerberos takes our word for it.
struct HiveUser {
  std::string name;
  std::vector<std::string> groups;
  /// Whether the metastore is asked to act as this user, and not as its own.
  bool is_announced = true;

  /// From `ugi`, or else the environment.
  static HiveUser of(const Properties& properties);
};

/// Throws UnsupportedError, naming the property, if one asks for Kerberos, TLS or another transport.
void refuse_unsupported_hive_settings(const Properties& properties);

}  // namespace bergy::catalog
