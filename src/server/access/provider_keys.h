// Keeps an OpenID Connect provider's published keys fresh, on a thread of its own.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <string>

#include "cloud/http.h"
#include "cloud/jwt.h"
#include "server/options.h"

namespace bergy::server {

/// No request's thread talks to the provider, so a slow one holds up only tokens whose key is not known.
/// While it fails, the last keys stay good. Safe to share between threads.
class ProviderKeys {
 public:
  explicit ProviderKeys(const ServerOptions& options);
  ProviderKeys(const ProviderKeys&) = delete;
  ProviderKeys& operator=(const ProviderKeys&) = delete;
  ~ProviderKeys();

  /// Answers at once if a known key has. Throws a 503 if the provider cannot say soon enough.
  bool have_signed(const cloud::Jwt& token);

 private:
  using Clock = std::chrono::steady_clock;
  using Keys = std::shared_ptr<const cloud::JwtKeys>;

  Keys known();
  Keys newest();
  void keep_fresh();
  Keys fetch_keys();
  std::string fetch(const std::string& url);

  std::string issuer_;
  OidcLimits limits_;
  cloud::HttpClient http_;
  std::atomic<bool> is_ending_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  Keys keys_;
  /// Also while a fetch is only asked for.
  bool is_fetching_ = true;
  size_t fetches_ended_ = 0;
  /// Of the last fetch. `failure_` is empty if it succeeded.
  Clock::time_point ended_at_;
  std::string failure_;
  size_t waiting_ = 0;
  /// Last, since its thread uses the rest.
  std::future<void> fetcher_;
};

}  // namespace bergy::server
