// Reads a profile of AWS's own `config` and `credentials` files, which the properties may name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bergy/snapshot.h"

namespace bergy::cloud {

/// `SERVICE.NAME`, or else `client.NAME`.
std::optional<std::string> aws_property(const Properties& properties, std::string_view service,
                                        std::string_view name);
/// Empty if it is not set.
std::string aws_variable(const char* name);

/// Use it only while an AwsSdk lives, since the SDK reads the files when it starts.
struct AwsProfile {
  std::string name;
  /// Whether a property names it. Otherwise it is AWS_PROFILE's, or `default`.
  bool is_chosen = false;

  static AwsProfile of(const Properties& properties, std::string_view service);

  /// Throws InvalidInputError if a property names a profile that neither file has.
  void require_if_chosen() const;
  /// Empty if it is not set.
  std::string setting(const std::string& key) const;
  /// For these, the environment overrules the profile.
  bool wants_fips() const;
  bool wants_dual_stack() const;
};

/// From the properties, the environment or the profile. Asks no server.
std::optional<std::string> configured_aws_region(const Properties& properties, std::string_view service);

}  // namespace bergy::cloud
