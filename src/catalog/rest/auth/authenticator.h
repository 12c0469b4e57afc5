// Adds credentials to each request to a REST catalog.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "catalog/rest/auth/oauth2.h"
#include "cloud/http.h"

namespace bergy::catalog::rest {

/// Puts our credentials on requests: a token from OAuth2, Google or Entra, a password, or SigV4.
/// Safe to share between threads.
class Authenticator {
 public:
  /// `table_token` is one that the server gave for a table, if any.
  Authenticator(const std::shared_ptr<cloud::HttpClient>& http, const Properties& properties,
                const std::string& table_token = "");

  /// Signs in first if there is no token, or it is about to expire.
  void authorize(cloud::HttpRequest& request) const;
  /// Call when the request got a 401 or 419. Returns whether `authorize` will now use another token.
  bool forget_token_of(const cloud::HttpRequest& request) const;

 private:
  /// SigV4 needs the usual header for itself.
  const char* header_name() const { return aws_ ? "original-authorization" : "authorization"; }

  /// Gives the header's value, or empty text for none. It may be empty itself.
  std::function<std::string()> authorization_;
  std::shared_ptr<OAuth2Tokens> oauth2_;
  std::optional<cloud::AwsIdentity> aws_;
  std::string aws_service_;
};

/// Whether the properties ask for the user's token from Google or Entra, which opens more than the catalog.
bool signs_in_to_cloud(const Properties& properties);

}  // namespace bergy::catalog::rest
