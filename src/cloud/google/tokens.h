// Gets access tokens from Google's Application Default Credentials, and renews them.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cloud/http.h"

namespace bergy::cloud {

/// A service account to act as.
struct Impersonation {
  /// Of its `generateAccessToken`.
  std::string url;
  std::vector<std::string> delegates;
  int64_t lifetime_seconds = 3600;
};

/// All of it may be empty.
struct GoogleSignIn {
  /// The credentials, as a file's path or as its text. Without either they are the file that
  /// GOOGLE_APPLICATION_CREDENTIALS names, else gcloud's, else those of the metadata server.
  std::string file;
  std::string json;
  /// Without any, `cloud-platform`.
  std::vector<std::string> scopes;
  std::optional<Impersonation> impersonation;
  /// The universe domain where the tokens will be sent. A file for another one is refused.
  std::string universe;
};

/// Safe to share between threads.
class GoogleTokens {
 public:
  explicit GoogleTokens(std::shared_ptr<HttpClient> http, GoogleSignIn sign_in = {})
      : http_(std::move(http)), sign_in_(std::move(sign_in)) {}

  /// One that is valid now. Throws TransientError if another attempt may succeed, AccessDeniedError,
  /// InvalidInputError for a damaged file, and UnsupportedError for another kind.
  std::string token();

 private:
  std::shared_ptr<HttpClient> http_;
  GoogleSignIn sign_in_;
  std::mutex mutex_;
  std::string token_;
  /// By the wall clock, which goes on while a laptop sleeps.
  std::chrono::system_clock::time_point renew_at_;
};

/// The domain of Google's servers: GOOGLE_CLOUD_UNIVERSE_DOMAIN, else `googleapis.com`.
std::string google_universe();

/// The body of a reply of 200. Throws TransientError or AccessDeniedError for any other.
std::string granted_reply(HttpClient& http, const HttpRequest& request);

/// "`server` answered 403", with the reason from the body of a reply of Google's.
std::string describe_google_refusal(std::string_view server, const HttpResponse& reply);

}  // namespace bergy::cloud
