// Gets and renews the bearer token of a REST catalog by OAuth2.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "cloud/http.h"

namespace bergy::catalog::rest {

/// `credential` signs in as Java and PyIceberg's older manager do, and `auth.oauth2.*` as PyIceberg's newer
/// one. Without either, `token` is used, and exchanged for a new one before it is known to expire.
/// Safe to share between threads.
class OAuth2Tokens {
 public:
  /// `table_token`, unless it is empty, is used for as long as the server takes it.
  OAuth2Tokens(std::shared_ptr<cloud::HttpClient> http, const Properties& properties,
               const std::string& table_token);

  /// Empty if the properties give neither. Throws AccessDeniedError, or TransientError.
  std::string token();
  /// Call when the server has refused the token. Returns whether there can be another.
  bool forget(const std::string& token);

 private:
  using Clock = std::chrono::system_clock;

  void ask_for_token(const cloud::HttpRequest& request);
  void exchange_token();

  std::shared_ptr<cloud::HttpClient> http_;
  Properties properties_;
  std::optional<cloud::HttpRequest> sign_in_;
  bool renews_;

  std::mutex mutex_;
  std::string token_;
  /// By the wall clock, which goes on while a laptop sleeps.
  Clock::time_point renew_at_ = Clock::time_point::max();
};

/// One of PyIceberg's settings, such as `auth.oauth2.client_id`. A variable's name gives it dashes.
std::optional<std::string> auth_property(const Properties& properties, std::string key);

}  // namespace bergy::catalog::rest
