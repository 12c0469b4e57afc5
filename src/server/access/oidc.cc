#include "server/access/oidc.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "server/http/exchange.h"

namespace bergy::server {

OidcVerifier::OidcVerifier(const ServerOptions& options)
    : issuer_(options.oidc_issuer),
      audience_(options.oidc_audience),
      claim_(options.oidc_claim),
      http_(options.catalog.properties) {}

std::string OidcVerifier::verify(const cloud::Jwt& token, Json claims) {
  const Json audience = claims["aud"];
  const bool is_for_us = audience.is_array() ? std::ranges::count(strings_of(claims, "aud"), audience_) > 0
                                             : audience.as_view() == audience_;
  if (claims["iss"].as_view() != issuer_ || !is_for_us)
    throw unauthorized("the token has another issuer or audience");
  if (keys(false)->have_signed(token) || keys(true)->have_signed(token)) return claims[claim_].as_string();
  throw unauthorized("the token's signature is not valid");
}

std::shared_ptr<const cloud::JwtKeys> OidcVerifier::keys(bool missed) {
  using namespace std::chrono_literals;
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  std::string failure = "it failed a moment ago";
  // Forged tokens must not make us flood the provider.
  if (!asked_at_ || now - *asked_at_ > (missed || !keys_ ? 2s : 600s)) {
    asked_at_ = now;
    try {
      const JsonDocument discovery(
          fetch(formatted("{}/.well-known/openid-configuration", without_trailing_slashes(issuer_))));
      const JsonDocument key_set(fetch(discovery.root()["jwks_uri"].as_string()));
      keys_ = std::make_shared<const cloud::JwtKeys>(key_set.root());
    } catch (const Error& error) {
      failure = error.what();
    }
  }
  if (!keys_)
    throw HttpError(503, "ServiceUnavailableException", "cannot fetch the OIDC provider's keys: " + failure);
  return keys_;
}

std::string OidcVerifier::fetch(const std::string& url) {
  cloud::HttpResponse response = http_.send({.url = url});
  if (response.status != 200)
    throw IoError(formatted("{} answered {}", cloud::printable_url(url), response.status));
  return std::move(response.body);
}

}  // namespace bergy::server
