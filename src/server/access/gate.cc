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

bool reaches_namespace(const Account& account, const Namespace& name, Right right) {
  return std::ranges::any_of(account.grants, [&](const Grant& grant) {
    return !grant.is_on_object() && grant.right >= right && is_within_namespace(name, grant.scope);
  });
}

}  // namespace

bool is_loopback(std::string_view host) {
  in_addr address{};
  const bool is_ipv4 = ::inet_pton(AF_INET, std::string(host).c_str(), &address) == 1;
  return host == "localhost" || host == "::1" || host == "[::1]" || (is_ipv4 && host.starts_with("127."));
}

Gate::Gate(const ServerOptions& options, std::shared_ptr<catalog::Database> database,
           const std::string& catalog_name, ObjectIds& ids)
    : options_(options), ids_(ids) {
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

Caller Gate::identify(const Request& request) {
  if (!accounts_) {
    Caller anyone;
    anyone.name = "anonymous";
    return anyone;
  }
  const std::string token = credentials_of(request, "bearer ");
  if (token.empty()) throw unauthorized("this catalog needs a bearer token");
  return verify(token);
}

Caller Gate::verify(const std::string& token) {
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
    Caller caller;
    if (jwt.algorithm != "HS256" && oidc_) {
      caller.name = std::string(kOidcPrefix) + oidc_->verify(jwt, claims);
      caller.groups = oidc_->groups_in(claims);
      return caller;
    }
    caller.name = claims["sub"].as_string();
    const auto is_genuine = [&](const Account& account) {
      return account.secret_hash && jwt.is_signed_with(signing_key_ + *account.secret_hash);
    };
    if (caller.name.find('\0') == std::string::npos && holds(caller, is_genuine)) return caller;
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

const Account& Gate::fresh_account(const Caller& caller) {
  constexpr size_t kMostKnown = 10'000;
  if (caller.fresh_account_) return *caller.fresh_account_;
  const auto account = std::make_shared<Account>(Account{.read_at = std::chrono::steady_clock::now()});
  if (accounts_) {
    std::vector<std::string> principals{caller.name};
    for (const std::string& group : caller.groups) principals.push_back(std::string(kGroupPrefix) + group);
    account->secret_hash = accounts_->secret_hash_of(caller.name);
    account->roles = accounts_->roles_of(principals);
    for (const std::string& role : account->roles) principals.push_back(std::string(kRolePrefix) + role);
    account->grants = accounts_->grants(principals);
    const std::scoped_lock lock(mutex_);
    if (known_.size() == kMostKnown) known_.clear();
    // The names in forged tokens must not crowd the others out.
    if (account->secret_hash || !account->grants.empty()) {
      known_[{caller.name, caller.groups}] = account;
    } else {
      known_.erase({caller.name, caller.groups});
    }
  }
  caller.fresh_account_ = account;
  return *account;
}

bool Gate::holds(const Caller& caller, const std::function<bool(const Account&)>& test) {
  std::shared_ptr<const Account> recent;
  if (!caller.fresh_account_) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = known_.find({caller.name, caller.groups}); known != known_.end())
      recent = known->second;
  }
  const bool is_recent =
      recent && std::chrono::steady_clock::now() - recent->read_at < std::chrono::seconds(1);
  return (is_recent && test(*recent)) || test(fresh_account(caller));
}

bool Gate::allows(const Caller& caller, const Namespace& name, Right right) {
  return !accounts_ ||
         holds(caller, [&](const Account& account) { return reaches_namespace(account, name, right); });
}

bool Gate::allows(const Caller& caller, const Identifier& name, Right right, std::string& granted_id) {
  if (!accounts_) return true;
  const auto may_fit = [&](const Grant& grant) {
    return grant.is_on_object() && grant.right >= right && grant.scope == name.parent;
  };
  std::optional<std::string> id;
  const auto test = [&](const Account& account) {
    if (reaches_namespace(account, name.parent, right)) return true;
    if (!id && std::ranges::any_of(account.grants, may_fit)) id = ids_.if_readable(name);
    const auto fits = [&](const Grant& grant) { return may_fit(grant) && grant.object_id == id; };
    if (std::ranges::none_of(account.grants, fits)) return false;
    granted_id = *id;
    return true;
  };
  if (holds(caller, test)) return true;
  const auto waits = [&](const Grant& grant) {
    return may_fit(grant) && grant.is_waiting() && grant.object == name.name;
  };
  if (!id || std::ranges::none_of(fresh_account(caller).grants, waits)) return false;
  accounts_->settle(name, *id);
  caller.fresh_account_.reset();
  return test(fresh_account(caller));
}

bool Gate::may_see(const Caller& caller, const Namespace& name) {
  return !accounts_ || holds(caller, [&](const Account& account) {
    return reaches_namespace(account, name, Right::kRead) ||
           std::ranges::any_of(account.grants,
                               [&](const Grant& grant) { return is_within_namespace(grant.scope, name); });
  });
}

void Gate::settle_grants(const Identifier& name) {
  if (!accounts_ || !accounts_->has_waiting_grants(name)) return;
  if (const std::optional<std::string> id = ids_.if_readable(name)) accounts_->settle(name, *id);
}

}  // namespace bergy::server
