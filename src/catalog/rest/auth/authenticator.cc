#include "catalog/rest/auth/authenticator.h"

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "cloud/digests.h"
#include "cloud/entra_tokens.h"
#include "cloud/google/tokens.h"

namespace bergy::catalog::rest {
namespace {

constexpr std::string_view kBearer = "Bearer ";

/// Java also takes the name of a class, such as `org.apache.iceberg.gcp.auth.GoogleAuthManager`.
std::string short_type(const std::string& type) {
  constexpr std::string_view kEnding = "authmanager";
  std::string name = to_lower(type);
  if (!name.starts_with("org.apache.iceberg.") || !name.ends_with(kEnding)) return name;
  name.erase(0, name.rfind('.') + 1);
  name.resize(name.size() - kEnding.size());
  return name == "restsigv4" ? "sigv4" : name;
}

std::string stated_type(const Properties& properties) {
  return short_type(first_property(properties, {"rest.auth.type", "auth.type"}).value_or("oauth2"));
}

/// SigV4 goes with any of these.
std::string token_type(const Properties& properties) {
  std::string type = stated_type(properties);
  if (type != "sigv4") return type;
  return short_type(string_property(properties, "rest.auth.sigv4.delegate-auth-type", "oauth2"));
}

std::string basic_authorization(const Properties& properties) {
  const auto user = first_property(properties, {"rest.auth.basic.username", "auth.basic.username"});
  const auto password = first_property(properties, {"rest.auth.basic.password", "auth.basic.password"});
  return "Basic " + to_base64(user.value_or("") + ':' + password.value_or(""));
}

std::shared_ptr<cloud::GoogleTokens> google_tokens(const Properties& properties) {
  cloud::GoogleSignIn sign_in{
      .file = first_property(properties, {"gcp.auth.credentials-path"})
                  .value_or(auth_property(properties, "auth.google.credentials_path").value_or("")),
      .json = string_property(properties, "gcp.auth.credentials-json", "")};
  for (const std::string& scope :
       split(first_property(properties, {"gcp.auth.scopes", "auth.google.scopes"}).value_or(""), ','))
    sign_in.scopes.emplace_back(trim(scope));
  // The catalog's own client may trust nothing but a private authority.
  return std::make_shared<cloud::GoogleTokens>(std::make_shared<cloud::HttpClient>(properties, "gcs"),
                                               std::move(sign_in));
}

}  // namespace

bool signs_in_to_cloud(const Properties& properties) {
  const std::string type = token_type(properties);
  return type == "google" || type == "entra";
}

Authenticator::Authenticator(const std::shared_ptr<cloud::HttpClient>& http, const Properties& properties,
                             const std::string& table_token) {
  const std::string type = token_type(properties);
  if (type == "oauth2" || type == "legacyoauth2") {
    oauth2_ = std::make_shared<OAuth2Tokens>(http, properties, table_token);
    authorization_ = [tokens = oauth2_] {
      const std::string token = tokens->token();
      return token.empty() ? token : std::string(kBearer) + token;
    };
  } else if (type == "basic") {
    authorization_ = [value = basic_authorization(properties)] { return value; };
  } else if (type == "google") {
    authorization_ = [tokens = google_tokens(properties)] { return std::string(kBearer) + tokens->token(); };
  } else if (type == "entra") {
    authorization_ = [token = cloud::entra_tokens(properties)] { return std::string(kBearer) + token(); };
  } else if (type != "none" && type != "noop") {
    throw UnsupportedError(
        formatted("the authentication type '{}' is not supported; there are oauth2, basic, sigv4, google, "
                  "entra and none",
                  type));
  }
  if (stated_type(properties) == "sigv4" || bool_property(properties, "rest.sigv4-enabled", false)) {
    aws_ = cloud::aws_identity(properties, "rest");
    aws_->region = string_property(properties, "rest.signing-region", aws_->region);
    aws_service_ = string_property(properties, "rest.signing-name", "execute-api");
  }
}

void Authenticator::authorize(cloud::HttpRequest& request) const {
  if (aws_) {
    request.sigv4 = {aws_->region, aws_service_, aws_->credentials()};
    request.headers["x-amz-content-sha256"] = to_hex(cloud::sha256_of(request.body));
  }
  if (std::string value = authorization_ ? authorization_() : ""; !value.empty())
    request.headers[header_name()] = std::move(value);
}

bool Authenticator::forget_token_of(const cloud::HttpRequest& request) const {
  const auto sent = request.headers.find(header_name());
  return oauth2_ && sent != request.headers.end() && sent->second.starts_with(kBearer) &&
         oauth2_->forget(sent->second.substr(kBearer.size()));
}

}  // namespace bergy::catalog::rest
