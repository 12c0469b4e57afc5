// Signs in to a REST catalog, and adds credentials to each request.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "cloud/http.h"

namespace bergy::catalog::rest {

/// Puts our credentials on requests: a bearer token, OAuth2 client credentials, a password, or SigV4.
/// Safe to share between threads.
class Authenticator {
 public:
  Authenticator(std::shared_ptr<cloud::HttpClient> http, const Properties& properties);

  /// Signs in first if there is no token, or it is about to expire.
  void authorize(cloud::HttpRequest& request);
  /// Call when the request got a 401 or 419. Returns whether `authorize` will now use another token.
  bool forget_token_of(const cloud::HttpRequest& request);

 private:
  void sign_in();

  std::shared_ptr<cloud::HttpClient> http_;
  std::string token_url_;
  /// The body of a request for a token; empty if we have no client credentials.
  std::string sign_in_form_;
  std::optional<cloud::AwsIdentity> aws_;
  std::string aws_service_;

  std::mutex mutex_;
  std::string authorization_;
  std::chrono::steady_clock::time_point renew_at_ = std::chrono::steady_clock::time_point::max();
};

}  // namespace bergy::catalog::rest
