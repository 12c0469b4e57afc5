#include "server/access/oidc.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/text.h"
#include "server/access/crypto.h"
#include "server/http/exchange.h"

namespace bergy::server {

Jwt::Jwt(std::string_view token) {
  const std::vector<std::string> parts = split(token, '.');
  std::vector<std::string> decoded;
  for (const std::string& part : parts) {
    if (auto bytes = from_base64url(part)) decoded.push_back(std::move(*bytes));
  }
  if (parts.size() != 3 || decoded.size() != 3) throw unauthorized("the token is not valid");
  header = decoded[0];
  claims = decoded[1];
  signed_text = token.substr(0, token.rfind('.'));
  signature = decoded[2];
}

OidcVerifier::OidcVerifier(const ServerOptions& options)
    : issuer_(options.oidc_issuer),
      audience_(options.oidc_audience),
      claim_(options.oidc_claim),
      http_(options.catalog.properties) {}

std::string OidcVerifier::verify(const Jwt& token, Json header, Json claims) {
  const Json audience = claims["aud"];
  const bool is_for_us = audience.is_array() ? std::ranges::count(strings_of(claims, "aud"), audience_) > 0
                                             : audience.as_view() == audience_;
  if (claims["iss"].as_view() != issuer_ || !is_for_us)
    throw unauthorized("the token has another issuer or audience");
  const std::string key_id = string_or_empty(header, "kid");
  for (const bool missed : {false, true}) {
    const JsonDocument key_set(keys(missed));
    for (const Json key : key_set.root()["keys"].items()) {
      if (!key_id.empty() && string_or_empty(key, "kid") != key_id) continue;
      if (has_signed(key, header["alg"].as_view(), token.signed_text, token.signature))
        return claims[claim_].as_string();
    }
  }
  throw unauthorized("the token's signature is not valid");
}

std::string OidcVerifier::keys(bool missed) {
  using namespace std::chrono_literals;
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  std::string failure = "it failed a moment ago";
  // Forged tokens must not make us flood the provider.
  if (!asked_at_ || now - *asked_at_ > (missed || keys_.empty() ? 2s : 600s)) {
    asked_at_ = now;
    try {
      const JsonDocument discovery(
          fetch(formatted("{}/.well-known/openid-configuration", without_trailing_slashes(issuer_))));
      const JsonDocument key_set(fetch(discovery.root()["jwks_uri"].as_string()));
      key_set.root()["keys"].items();
      keys_ = key_set.root().to_text();
    } catch (const Error& error) {
      failure = error.what();
    }
  }
  if (keys_.empty())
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
