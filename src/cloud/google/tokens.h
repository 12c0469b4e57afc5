// Gets access tokens from Google's Application Default Credentials, and renews them.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "cloud/http.h"

namespace bergy::cloud {

/// The credentials are the file that GOOGLE_APPLICATION_CREDENTIALS names, else gcloud's, else those of the
/// metadata server. Safe to share between threads.
class GoogleTokens {
 public:
  explicit GoogleTokens(std::shared_ptr<HttpClient> http) : http_(std::move(http)) {}

  /// One that is valid now, for the scope `cloud-platform`. Throws TransientError if another attempt may
  /// succeed, AccessDeniedError, InvalidInputError for a damaged file, and UnsupportedError for another kind.
  std::string token();

 private:
  std::shared_ptr<HttpClient> http_;
  std::mutex mutex_;
  std::string token_;
  /// By the wall clock, which goes on while a laptop sleeps.
  std::chrono::system_clock::time_point renew_at_;
};

/// "`server` answered 403", with the reason from the body of a reply of Google's.
std::string describe_google_refusal(std::string_view server, const HttpResponse& reply);

}  // namespace bergy::cloud
