// Fetches documents from an HTTP service, with the trust and the timeouts of bergy's other connections.
#pragma once

#include <memory>
#include <string>

#include "bergy/snapshot.h"

namespace bergy {

/// Follows no redirects. Any number of threads may use it at once.
class WebDocuments {
 public:
  struct Reply {
    /// 0 if the server was not reached or gave no whole reply. The body then says why.
    int status = 0;
    std::string body;
    /// The same request may succeed later.
    bool may_pass = false;
  };

  /// Takes a REST catalog's `ssl.cabundle`, `ssl.client.cert` and `ssl.client.key`.
  explicit WebDocuments(const Properties& properties);

  /// Asks once. Throws IoError where asking again cannot help, as for a certificate that is not trusted.
  Reply get(const std::string& url, const Properties& headers) const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// The file of the certificate authorities that bergy trusts by default, for a library that makes its own
/// connections. Empty if the system has none.
std::string trusted_authorities();

}  // namespace bergy
