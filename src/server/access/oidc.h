// Checks a token from an OpenID Connect provider against that provider's published keys.
#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "cloud/http.h"
#include "cloud/jwt.h"
#include "server/options.h"

namespace bergy::server {

/// Verifies the tokens of one OpenID Connect provider. Safe to share between threads.
class OidcVerifier {
 public:
  explicit OidcVerifier(const ServerOptions& options);

  /// Gives the claim that names the user. The caller checks the expiry. Throws HttpError.
  std::string verify(const cloud::Jwt& token, Json claims);

 private:
  /// The provider's key set. After `missed`, it is fetched again sooner.
  std::shared_ptr<const cloud::JwtKeys> keys(bool missed);
  std::string fetch(const std::string& url);

  std::string issuer_;
  std::string audience_;
  std::string claim_;
  cloud::HttpClient http_;
  std::mutex mutex_;
  std::shared_ptr<const cloud::JwtKeys> keys_;
  std::optional<std::chrono::steady_clock::time_point> asked_at_;
};

}  // namespace bergy::server
