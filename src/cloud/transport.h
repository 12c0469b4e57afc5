// How connections to a service are made: whom to trust, through which proxy, and how long to wait.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "bergy/snapshot.h"

namespace bergy::cloud {

struct Proxy {
  /// Without the user and password.
  std::string url() const;

  /// `http` or `https`.
  std::string scheme;
  std::string host;
  int port = 0;
  std::string user;
  std::string password;
};

struct Transport {
  /// PEM files. Each may be empty.
  std::string ca_file;
  std::string client_certificate;
  std::string client_key;
  /// Without one, the environment's `https_proxy` and the like count.
  std::optional<Proxy> proxy;
  int64_t connect_ms = 0;
  /// How long a connection may stay silent.
  int64_t silence_ms = 0;
};

/// `service` is `rest`, `glue`, `s3`, `gcs` or `adls`. Each takes `SERVICE.proxy-uri`, `.connect-timeout` and
/// `.request-timeout`, as PyIceberg names them for S3. AWS's services also take Java's `http-client.*`, and
/// the catalogs its `rest.client.*`. Throws InvalidInputError.
///
/// A REST catalog trusts `ssl.cabundle` alone. The others trust it beside the default authorities, since it
/// may be meant only for the catalog.
Transport transport_for(const Properties& properties, std::string_view service);

/// The certificates to trust: `ssl.cabundle`, else SSL_CERT_FILE, else the system's. Empty if none is found.
std::string ca_bundle(const Properties& properties);
/// A file with the authorities of `ca_file`, which may be empty, and those of `ssl.cabundle`.
std::string with_own_authorities(const Properties& properties, const std::string& ca_file);

}  // namespace bergy::cloud
