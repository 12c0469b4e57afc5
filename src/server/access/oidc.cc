#include "server/access/oidc.h"

#include <algorithm>

#include "base/text.h"
#include "server/http/exchange.h"

namespace bergy::server {

OidcVerifier::OidcVerifier(const ServerOptions& options)
    : issuer_(options.oidc_issuer),
      audience_(options.oidc_audience),
      claim_(options.oidc_claim),
      groups_claim_(options.oidc_groups_claim),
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

std::vector<std::string> OidcVerifier::groups_in(Json claims) const {
  // Some providers name a claim by a URL, with dots in it. Others nest it, as Keycloak does its roles.
  std::optional<Json> claim = claims.find(groups_claim_);
  if (!claim && !groups_claim_.empty()) {
    claim = claims;
    for (const std::string& step : split(groups_claim_, '.'))
      claim = claim && claim->is_object() ? claim->find(step) : std::nullopt;
  }
  std::vector<std::string> groups;
  if (!claim) return groups;
  for (const Json group : claim->is_array() ? claim->items() : std::vector{*claim}) {
    if (group.is_string() && group.as_view().find('\0') == std::string_view::npos)
      groups.push_back(group.as_string());
  }
  std::ranges::sort(groups);
  return groups;
}

}  // namespace bergy::server
