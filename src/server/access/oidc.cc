#include "server/access/oidc.h"

#include <algorithm>

#include "server/http/exchange.h"

namespace bergy::server {

OidcVerifier::OidcVerifier(const ServerOptions& options)
    : issuer_(options.oidc_issuer),
      audience_(options.oidc_audience),
      claim_(options.oidc_claim),
      keys_(options) {}

std::string OidcVerifier::verify(const cloud::Jwt& token, Json claims) {
  const Json audience = claims["aud"];
  const bool is_for_us = audience.is_array() ? std::ranges::count(strings_of(claims, "aud"), audience_) > 0
                                             : audience.as_view() == audience_;
  if (claims["iss"].as_view() != issuer_ || !is_for_us)
    throw unauthorized("the token has another issuer or audience");
  if (keys_.have_signed(token)) return claims[claim_].as_string();
  throw unauthorized("the token's signature is not valid");
}

}  // namespace bergy::server
