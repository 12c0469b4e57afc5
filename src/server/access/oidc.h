// Checks a token from an OpenID Connect provider against that provider's published keys.
#pragma once

#include <string>
#include <vector>

#include "server/access/provider_keys.h"

namespace bergy::server {

/// Verifies the tokens of one OpenID Connect provider. Safe to share between threads.
class OidcVerifier {
 public:
  explicit OidcVerifier(const ServerOptions& options);

  /// Gives the claim that names the user. The caller checks the expiry. Throws HttpError.
  std::string verify(const cloud::Jwt& token, Json claims);
  /// Sorted. None if the token lacks the claim.
  std::vector<std::string> groups_in(Json claims) const;

 private:
  std::string issuer_;
  std::string audience_;
  std::string claim_;
  std::string groups_claim_;
  ProviderKeys keys_;
};

}  // namespace bergy::server
