#include "server/access/gate.h"

#include <arpa/inet.h>
#include <algorithm>

#include "base/encodings.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/engine/namespaces.h"
#include "server/access/crypto.h"

namespace bergy::server {
namespace {

Response oauth_error(int status, const std::string& code, const std::string& description) {
  return {status, JsonWriter().properties({{"error", code}, {"error_description", description}}).finish()};
}

std::string credentials_of(const Request& request, std::string_view scheme) {
  const std::string header = request.header("authorization");
  return to_lower(header).starts_with(scheme) ? std::string(trim(header.substr(scheme.size()))) : "";
}

}  // namespace

bool is_loopback(std::string_view host) {
  in_addr address{};
  const bool is_ipv4 = ::inet_pton(AF_INET, std::string(host).c_str(), &address) == 1;
  return host == "localhost" || host == "::1" || host == "[::1]" || (is_ipv4 && host.starts_with("127."));
}

Gate::Gate(const ServerOptions& options, std::shared_ptr<catalog::Database> database,
           const std::string& catalog_name)
    : options_(options) {
  if (!options.requires_auth) return;
  signing_key_ = accounts_.emplace(std::move(database), catalog_name).signing_key();
  if (!options.oidc_issuer.empty()) oidc_.emplace(options);
}

void Gate::check_origin(const Request& request) const {
  const std::string authority = to_lower(request.header("host"));
  const std::string host =
      authority.substr(0, authority.ends_with(']') ? std::string::npos : authority.rfind(':'));
  // A page can point its own name at 127.0.0.1, and then its requests count as of the same origin.
  const bool checks_host = !options_.allowed_hosts.empty() || (!accounts_ && is_loopback(options_.host));
  if (checks_host && !is_loopback(host) && std::ranges::count(options_.allowed_hosts, host) == 0)
    throw forbidden("this server does not answer to that Host; start it with --allow-host");
  const std::string origin = to_lower(request.header("origin"));
  if (!origin.empty() && origin != "http://" + authority && origin != "https://" + authority)
    throw forbidden("requests from pages of another origin are refused");
}

std::string Gate::identify(const Request& request) {
  if (!accounts_) return "anonymous";
  const std::string token = credentials_of(request, "bearer ");
  if (token.empty()) throw unauthorized("this catalog needs a bearer token");
  return verify(token);
}

std::string Gate::verify(const std::string& token) {
  constexpr double kClockSkewSeconds = 60;
  try {
    const cloud::Jwt jwt(token);
    const JsonDocument document(jwt.claims);
    const Json claims = document.root();
    // jwt-cpp's own check would pass a token that never expires, and overflows after the year 2262.
    const double now = static_cast<double>(now_ms()) / 1000;
    if (claims["exp"].as_double() <= now) throw unauthorized("the token has expired");
    if (const auto start = claims.find("nbf"); start && start->as_double() > now + kClockSkewSeconds)
      throw unauthorized("the token is not valid yet");
    if (jwt.algorithm != "HS256" && oidc_) return std::string(kOidcPrefix) + oidc_->verify(jwt, claims);
    std::string client = claims["sub"].as_string();
    const auto is_genuine = [&](const Account& account) {
      return account.secret_hash && jwt.is_signed_with(signing_key_ + *account.secret_hash);
    };
    if (client.find('\0') == std::string::npos && holds(client, is_genuine)) return client;
  } catch (const CorruptFileError&) {
    // As any other token that is not ours.
  }
  throw unauthorized("the token is not valid");
}

Response Gate::issue_token(const Request& request) {
  const Properties form = parse_form(request.body);
  const auto field = [&](std::string_view name) { return string_property(form, name, ""); };
  std::string client = field("client_id");
  std::string secret = field("client_secret");
  if (const std::string basic = from_base64url(credentials_of(request, "basic ")).value_or("");
      secret.empty() && !basic.empty()) {
    client = url_decode(basic.substr(0, basic.find(':')));
    secret = url_decode(basic.substr(basic.find(':') + 1));
  }
  // Java renews a token by exchanging it. That needs the secret too, or a stolen token would never expire;
  // Java sends it when its first try is refused.
  if (field("grant_type") != "client_credentials" &&
      field("grant_type") != "urn:ietf:params:oauth:grant-type:token-exchange")
    return oauth_error(400, "unsupported_grant_type", "use client_credentials");
  const std::string hash = Accounts::hash_of(secret);
  if (accounts_ && !are_same_secret(accounts_->secret_hash_of(client).value_or(""), hash))
    return oauth_error(401, "invalid_client", "the client or its secret is wrong");

  // With the hash in its key, a token ends when its client is removed or gets a new secret.
  const std::string token = cloud::sign_hs256({{"iss", "bergy"}, {"sub", client}, {"jti", random_uuid()}},
                                              options_.token_lifetime, signing_key_ + hash);
  JsonWriter out;
  out.begin_object().key("access_token").string(token).key("token_type").string("bearer");
  out.key("issued_token_type").string("urn:ietf:params:oauth:token-type:access_token");
  out.key("expires_in").integer(options_.token_lifetime.count());
  return {.body = out.end_object().finish(), .headers = {{"Cache-Control", "no-store"}}};
}

bool Gate::holds(const std::string& principal, const std::function<bool(const Account&)>& test) {
  constexpr size_t kMostKnown = 10'000;
  const auto now = std::chrono::steady_clock::now();
  {
    const std::scoped_lock lock(mutex_);
    const auto known = known_.find(principal);
    if (known != known_.end() && now - known->second.read_at < std::chrono::seconds(1) && test(known->second))
      return true;
  }
  Account account{accounts_->secret_hash_of(principal), accounts_->grants(principal), now};
  if (!test(account)) return false;
  const std::scoped_lock lock(mutex_);
  if (known_.size() == kMostKnown) known_.clear();
  known_[principal] = std::move(account);
  return true;
}

bool Gate::allows(const std::string& principal, const Namespace& name, Right right) {
  return !accounts_ || holds(principal, [&](const Account& account) {
    return std::ranges::any_of(account.grants, [&](const Grant& grant) {
      return grant.right >= right && is_within_namespace(name, grant.scope);
    });
  });
}

bool Gate::may_see(const std::string& principal, const Namespace& name) {
  return !accounts_ || holds(principal, [&](const Account& account) {
    return std::ranges::any_of(account.grants, [&](const Grant& grant) {
      return is_within_namespace(name, grant.scope) || is_within_namespace(grant.scope, name);
    });
  });
}

}  // namespace bergy::server
