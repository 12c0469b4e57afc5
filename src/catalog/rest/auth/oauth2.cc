#include "catalog/rest/auth/oauth2.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/properties.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "catalog/rest/services.h"
#include "cloud/jwt.h"

namespace bergy::catalog::rest {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr int64_t kLongestLifeSeconds = 86'400;

std::string token_url(const Properties& properties, const std::optional<std::string>& own) {
  return cloud::resolve_url(
      string_property(properties, "uri", ""),
      own.value_or(first_property(properties, {"oauth2-server-uri"}).value_or("v1/oauth/tokens")));
}

/// As Java sends it: with the catalog's headers, one of which may choose the realm.
cloud::HttpRequest token_request(const Properties& properties, Properties form) {
  form["scope"] = first_property(properties, {"scope"}).value_or("catalog");
  for (const char* key : {"audience", "resource"}) {
    if (const auto value = first_property(properties, {key})) form[key] = *value;
  }
  cloud::HttpRequest request{
      .method = "POST", .url = token_url(properties, std::nullopt), .body = to_form(form)};
  for (const auto& [name, value] : properties_under(properties, "header.")) {
    if (!value.empty()) request.headers[to_lower(name)] = value;
  }
  request.headers["content-type"] = "application/x-www-form-urlencoded";
  return request;
}

cloud::HttpRequest sign_in_by_form(const Properties& properties, std::string_view credential) {
  Properties form{{"grant_type", "client_credentials"}};
  const size_t colon = credential.find(':');
  if (colon != std::string_view::npos) form["client_id"] = trim(credential.substr(0, colon));
  form["client_secret"] = trim(credential.substr(colon + 1));
  return token_request(properties, std::move(form));
}

cloud::HttpRequest sign_in_by_header(const Properties& properties, const std::string& secret) {
  Properties form{{"grant_type", "client_credentials"}};
  if (const auto scope = auth_property(properties, "auth.oauth2.scope")) form["scope"] = *scope;
  const std::string id = auth_property(properties, "auth.oauth2.client_id").value_or("");
  return {.method = "POST",
          .url = token_url(properties, auth_property(properties, "auth.oauth2.token_url")),
          .headers = {{"authorization", "Basic " + to_base64(id + ':' + secret)},
                      {"content-type", "application/x-www-form-urlencoded"}},
          .body = to_form(form)};
}

std::optional<cloud::HttpRequest> sign_in_request(const Properties& properties) {
  const auto secret = auth_property(properties, "auth.oauth2.client_secret");
  const auto credential = first_property(properties, {"credential"});
  if (secret && (!credential || string_property(properties, "auth.type", "") == "oauth2"))
    return sign_in_by_header(properties, *secret);
  return credential ? std::optional(sign_in_by_form(properties, *credential)) : std::nullopt;
}

std::optional<seconds> seconds_property(const Properties& properties, const std::string& key) {
  const std::optional<std::string> text = auth_property(properties, key);
  if (!text) return std::nullopt;
  return seconds(std::min(integer_property({{key, *text}}, key, 0), kLongestLifeSeconds));
}

/// For a token that came without its lifetime.
std::optional<milliseconds> known_life(const Properties& properties, const std::string& token) {
  try {
    if (const auto end = find_int64(JsonDocument(cloud::Jwt(token).claims).root(), "exp")) {
      const seconds now = duration_cast<seconds>(std::chrono::system_clock::now().time_since_epoch());
      return seconds(std::clamp(*end, now.count(), now.count() + kLongestLifeSeconds)) - now;
    }
  } catch (const CorruptFileError&) {
    // It is no JWT, and says nothing of itself.
  }
  if (const auto life = seconds_property(properties, "auth.oauth2.expires_in")) return *life;
  if (!properties.contains("token-expires-in-ms")) return std::nullopt;
  return milliseconds(
      std::min(integer_property(properties, "token-expires-in-ms", 0), kLongestLifeSeconds * 1000));
}

std::optional<milliseconds> stated_life(Json reply) {
  const std::optional<Json> stated = reply.find("expires_in");
  if (!stated) return std::nullopt;
  // Entra's first endpoint puts it in quotes.
  const auto life = parse_integer(stated->is_string() ? stated->as_string() : stated->to_text());
  if (!life) return std::nullopt;
  return seconds(std::clamp<int64_t>(*life, 0, kLongestLifeSeconds));
}

std::string_view sign_in_advice(int status, std::string_view code) {
  if (code == "invalid_scope")
    return "set scope to one that it grants, such as PRINCIPAL_ROLE:ALL for Polaris";
  if (status == 404 || status == 405 || status == 501)
    return "set oauth2-server-uri to the token endpoint of its identity provider";
  return "check the credential";
}

}  // namespace

std::optional<std::string> auth_property(const Properties& properties, std::string key) {
  if (auto value = first_property(properties, {key})) return value;
  std::ranges::replace(key, '_', '-');
  return first_property(properties, {key});
}

OAuth2Tokens::OAuth2Tokens(std::shared_ptr<cloud::HttpClient> http, const Properties& properties,
                           const std::string& table_token)
    : http_(std::move(http)),
      properties_(properties),
      sign_in_(sign_in_request(properties)),
      renews_(bool_property(properties, "token-refresh-enabled", true)),
      token_(table_token) {
  if (sign_in_) return;
  if (token_.empty()) token_ = string_property(properties, "token", "");
  if (token_.empty() || !renews_ || !bool_property(properties, "token-exchange-enabled", true)) return;
  // No thread waits for the time, so the first request in the second half of its life does it.
  if (const auto life = known_life(properties, token_); life && life->count() > 0)
    renew_at_ = Clock::now() + (*life / 2);
}

std::string OAuth2Tokens::token() {
  const std::scoped_lock lock(mutex_);
  const bool is_due = Clock::now() >= renew_at_;
  if (sign_in_ && (token_.empty() || is_due)) {
    ask_for_token(*sign_in_);
  } else if (is_due) {
    exchange_token();
  }
  return token_;
}

bool OAuth2Tokens::forget(const std::string& token) {
  if (!sign_in_ || !renews_) return false;
  const std::scoped_lock lock(mutex_);
  if (token == token_) token_.clear();  // Another thread may have signed in again already.
  return true;
}

void OAuth2Tokens::exchange_token() {
  cloud::HttpRequest request =
      token_request(properties_, {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                                  {"subject_token", token_},
                                  {"subject_token_type", "urn:ietf:params:oauth:token-type:access_token"}});
  request.headers["authorization"] = "Bearer " + token_;
  try {
    ask_for_token(request);
  } catch (const IoError&) {
    renew_at_ = Clock::time_point::max();
    warn(formatted("the token cannot be renewed at {}, so it serves only until it expires",
                   cloud::printable_url(request.url)));
  }
}

void OAuth2Tokens::ask_for_token(const cloud::HttpRequest& request) {
  const auto asked_at = Clock::now();
  cloud::HttpResponse response;
  try {
    response = http_->send(request);
  } catch (const cloud::LostReplyError& error) {
    throw TransientError(error.what());  // The request that we sign in for has not left.
  }
  const std::string refusal =
      formatted("cannot sign in at {} for {}: it answered {}", cloud::printable_url(request.url),
                service_name(properties_), response.status);
  if (is_transient_status(response.status)) throw TransientError(refusal, cloud::busy_from(response));
  std::string code;
  try {
    const JsonDocument document(response.body);
    const Json body = document.root();
    if (response.status == 200) {
      token_ = body["access_token"].as_string();
      std::optional<milliseconds> life = stated_life(body);
      if (!life) life = known_life(properties_, token_).value_or(std::chrono::hours(1));
      milliseconds margin = std::min<milliseconds>(*life / (sign_in_ ? 5 : 2), std::chrono::minutes(5));
      if (const auto chosen = seconds_property(properties_, "auth.oauth2.refresh_margin")) margin = *chosen;
      renew_at_ = renews_ ? asked_at + *life - margin : Clock::time_point::max();
      return;
    }
    // Only the code is shown: a description may quote the secret.
    if (const auto error = body.find("error"); error && error->is_string()) code = error->as_string();
  } catch (const CorruptFileError&) {
    if (response.status == 200) throw AccessDeniedError(refusal + ", with no token in the reply");
  }
  throw AccessDeniedError(
      formatted("{}{}{}; {}", refusal, code.empty() ? "" : " ", code, sign_in_advice(response.status, code)));
}

}  // namespace bergy::catalog::rest
