#include "catalog/rest/authenticator.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/properties.h"
#include "base/text.h"

namespace bergy::catalog::rest {
namespace {

std::string sign_in_form(const Properties& properties) {
  auto id = first_property(properties, {"auth.oauth2.client_id"});
  auto secret = first_property(properties, {"auth.oauth2.client_secret"});
  if (const auto credential = first_property(properties, {"credential"})) {
    const size_t colon = credential->find(':');
    if (colon != std::string::npos) id = credential->substr(0, colon);
    secret = credential->substr(colon + 1);
  }
  if (!secret) return "";
  std::string form = "grant_type=client_credentials&client_secret=" + percent_encode(*secret);
  if (id) form += "&client_id=" + percent_encode(*id);
  form += "&scope=" +
          percent_encode(first_property(properties, {"scope", "auth.oauth2.scope"}).value_or("catalog"));
  for (const std::string_view key : {"audience", "resource"}) {
    if (const auto value = first_property(properties, {key}))
      form += formatted("&{}={}", key, percent_encode(*value));
  }
  return form;
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return to_hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace

Authenticator::Authenticator(std::shared_ptr<cloud::HttpClient> http, const Properties& properties)
    : http_(std::move(http)), sign_in_form_(sign_in_form(properties)) {
  const std::string token_path =
      first_property(properties, {"oauth2-server-uri", "auth.oauth2.token_url"}).value_or("v1/oauth/tokens");
  token_url_ = cloud::resolve_url(string_property(properties, "uri", ""), token_path);

  const std::string type =
      to_lower(first_property(properties, {"rest.auth.type", "auth.type"}).value_or("oauth2"));
  if (type == "basic") {
    authorization_ =
        "Basic " +
        to_base64(
            first_property(properties, {"rest.auth.basic.username", "auth.basic.username"}).value_or("") +
            ':' +
            first_property(properties, {"rest.auth.basic.password", "auth.basic.password"}).value_or(""));
  } else if (type == "none" || type == "noop") {
    sign_in_form_.clear();
  } else if (type != "oauth2" && type != "legacyoauth2" && type != "sigv4") {
    throw UnsupportedError(formatted(
        "the authentication type '{}' is not supported; there are oauth2, basic, sigv4 and none", type));
  } else if (const auto token = first_property(properties, {"token"})) {
    authorization_ = "Bearer " + *token;
  }
  if (type == "sigv4" || bool_property(properties, "rest.sigv4-enabled", false)) {
    aws_ = cloud::aws_identity(properties, "rest");
    aws_->region = string_property(properties, "rest.signing-region", aws_->region);
    aws_service_ = string_property(properties, "rest.signing-name", "execute-api");
  }
}

void Authenticator::authorize(cloud::HttpRequest& request) {
  if (aws_) {
    request.sigv4 = {aws_->region, aws_service_, aws_->credentials()};
    request.headers["x-amz-content-sha256"] = sha256_hex(request.body);
  }
  const std::scoped_lock lock(mutex_);
  if (!sign_in_form_.empty() && (authorization_.empty() || std::chrono::steady_clock::now() >= renew_at_))
    sign_in();
  // SigV4 needs the usual header for itself.
  if (!authorization_.empty())
    request.headers[aws_ ? "original-authorization" : "authorization"] = authorization_;
}

bool Authenticator::forget_token_of(const cloud::HttpRequest& request) {
  if (sign_in_form_.empty()) return false;
  const std::scoped_lock lock(mutex_);
  // Another thread may have signed in again already.
  if (request.headers.at(aws_ ? "original-authorization" : "authorization") == authorization_)
    authorization_.clear();
  return true;
}

void Authenticator::sign_in() {
  const std::string server = cloud::printable_url(token_url_);
  const auto asked_at = std::chrono::steady_clock::now();
  cloud::HttpResponse response;
  try {
    response = http_->send({.method = "POST",
                            .url = token_url_,
                            .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                            .body = sign_in_form_});
  } catch (const cloud::LostReplyError& error) {
    throw TransientError(error.what());  // The request that we sign in for has not left.
  }
  const std::string refusal = formatted("cannot sign in at {}: it answered {}", server, response.status);
  if (is_transient_status(response.status)) throw TransientError(refusal);
  try {
    const JsonDocument document(response.body);
    const Json body = document.root();
    if (response.status != 200) {
      // Only the code is shown: a description may quote the secret.
      const auto code = body.find("error");
      throw AccessDeniedError(formatted("{} {}; check the credential", refusal,
                                        code && code->is_string() ? code->as_view() : ""));
    }
    authorization_ = "Bearer " + body["access_token"].as_string();
    const std::chrono::milliseconds life =
        std::chrono::seconds(std::clamp<int64_t>(find_int64(body, "expires_in").value_or(3600), 0, 86'400));
    renew_at_ = asked_at + life - std::min<std::chrono::milliseconds>(life / 5, std::chrono::minutes(5));
  } catch (const CorruptFileError&) {
    throw AccessDeniedError(refusal + ", with no token in the reply");
  }
}

}  // namespace bergy::catalog::rest
