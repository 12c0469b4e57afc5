#include "server/access/provider_keys.h"

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/threads.h"
#include "server/http/exchange.h"

namespace bergy::server {
namespace {

HttpError keys_unavailable(const std::string& reason) {
  return {503, "ServiceUnavailableException",
          formatted("no known key has signed the token, and the OIDC provider's keys cannot be fetched: {}. "
                    "Try again later",
                    reason)};
}

}  // namespace

ProviderKeys::ProviderKeys(const ServerOptions& options)
    : issuer_(options.oidc_issuer),
      limits_(options.oidc_limits),
      http_(options.catalog.properties),
      fetcher_(run_on_thread([this] { keep_fresh(); })) {}

ProviderKeys::~ProviderKeys() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  fetcher_.wait();
}

bool ProviderKeys::have_signed(const cloud::Jwt& token) {
  const Keys old = known();
  if (old && old->have_signed(token)) return true;
  const Keys current = newest();
  return current != old && current->have_signed(token);
}

ProviderKeys::Keys ProviderKeys::known() {
  const std::scoped_lock lock(mutex_);
  return keys_;
}

ProviderKeys::Keys ProviderKeys::newest() {
  std::unique_lock lock(mutex_);
  if (is_fetching_ || Clock::now() - ended_at_ >= limits_.pause) {
    if (waiting_ == limits_.most_waiting) throw keys_unavailable("too many requests wait for them");
    is_fetching_ = true;
    changed_.notify_all();
    const size_t before = fetches_ended_;
    const Clock::time_point deadline = Clock::now() + limits_.longest_wait;
    ++waiting_;
    while (fetches_ended_ == before && Clock::now() < deadline && !is_cancelled())
      changed_.wait_for(lock, kCancelCheckInterval);
    --waiting_;
    if (fetches_ended_ == before) throw keys_unavailable("it has not answered yet");
  }
  if (!failure_.empty()) throw keys_unavailable(failure_);
  return keys_;
}

void ProviderKeys::keep_fresh() {
  std::unique_lock lock(mutex_);
  while (!is_ending_) {
    is_fetching_ = true;
    lock.unlock();
    Keys fetched;
    std::string failure;
    try {
      fetched = fetch_keys();
    } catch (const std::exception& error) {
      failure = error.what();
    }
    lock.lock();
    if (fetched) keys_ = fetched;
    failure_ = std::move(failure);
    is_fetching_ = false;
    ended_at_ = Clock::now();
    ++fetches_ended_;
    changed_.notify_all();
    changed_.wait_for(lock, fetched ? limits_.refresh : limits_.refresh / 10,
                      [&] { return is_fetching_ || is_ending_; });
  }
}

ProviderKeys::Keys ProviderKeys::fetch_keys() {
  // A reply that only trickles would pass the connection's own time-out for ever.
  const CancelScope scope(
      [this, deadline = Clock::now() + kLongestSilence] { return is_ending_ || Clock::now() > deadline; });
  const JsonDocument discovery(
      fetch(formatted("{}/.well-known/openid-configuration", without_trailing_slashes(issuer_))));
  const JsonDocument key_set(fetch(discovery.root()["jwks_uri"].as_string()));
  return std::make_shared<const cloud::JwtKeys>(key_set.root());
}

std::string ProviderKeys::fetch(const std::string& url) {
  cloud::HttpResponse response = http_.send({.url = url});
  if (response.status != 200)
    throw IoError(formatted("{} answered {}", cloud::printable_url(url), response.status));
  return std::move(response.body);
}

}  // namespace bergy::server
