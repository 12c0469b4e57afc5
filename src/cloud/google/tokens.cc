#include "cloud/google/tokens.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/encodings.h"
#include "base/errors.h"
#include "base/formatted.h"
#include "base/text.h"
#include "cloud/jwt.h"

namespace bergy::cloud {
namespace {

constexpr const char* kGoogleScope = "https://www.googleapis.com/auth/cloud-platform";
constexpr std::chrono::seconds kUsualLifetime{3600};

struct AccessToken {
  std::string text;
  std::chrono::seconds lifetime;
};

std::string variable_or(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : fallback;
}

/// It may be a pipe, which has no size.
std::string read_credentials(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) throw InvalidInputError("cannot read the file " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string granted_reply(HttpClient& http, const HttpRequest& request) {
  HttpResponse reply = http.send(request);
  if (reply.status == 200) return std::move(reply.body);
  const std::string message = describe_google_refusal(printable_url(request.url), reply);
  if (is_transient_status(reply.status)) throw TransientError(message);
  throw AccessDeniedError(message);
}

AccessToken oauth_token(HttpClient& http, const HttpRequest& request) {
  const JsonDocument reply(granted_reply(http, request));
  return {reply.root()["access_token"].as_string(),
          std::chrono::seconds(find_int32(reply.root(), "expires_in").value_or(kUsualLifetime.count()))};
}

AccessToken token_for_form(HttpClient& http, const std::string& url, const Properties& form) {
  return oauth_token(http,
                     {"POST", url, {{"content-type", "application/x-www-form-urlencoded"}}, to_form(form)});
}

/// Trades a token for that of the service account which the credentials name.
AccessToken impersonate(HttpClient& http, Json credentials, const AccessToken& own) {
  const std::optional<Json> options = credentials.find("service_account_impersonation");
  const int32_t seconds = (options ? find_int32(*options, "token_lifetime_seconds") : std::nullopt)
                              .value_or(kUsualLifetime.count());
  JsonWriter body;
  body.begin_object().key("scope").begin_array().string(kGoogleScope).end_array();
  body.key("delegates").strings(strings_of(credentials, "delegates"));
  body.key("lifetime").string(formatted("{}s", seconds)).end_object();
  const JsonDocument reply(
      granted_reply(http, {"POST",
                           credentials["service_account_impersonation_url"].as_string(),
                           {{"authorization", "Bearer " + own.text}, {"content-type", "application/json"}},
                           body.finish()}));
  return {reply.root()["accessToken"].as_string(), std::chrono::seconds(seconds)};
}

/// What another provider has issued to an external account.
std::string subject_token(HttpClient& http, Json source) {
  for (const std::string_view kind : {"environment_id", "executable", "certificate"}) {
    if (!source.find(kind)) continue;
    throw UnsupportedError(
        formatted("an external account whose token comes from {} is not supported; use a file or a URL, or "
                  "set gcs.oauth2.token",
                  kind == "environment_id" ? "AWS" : formatted("its {}", kind)));
  }
  Headers headers;
  for (const auto& [name, value] : properties_of(source, "headers")) headers[to_lower(name)] = value;
  const std::string text = source.find("file")
                               ? read_credentials(source["file"].as_string())
                               : granted_reply(http, {.url = source["url"].as_string(), .headers = headers});
  const std::optional<Json> format = source.find("format");
  if (!format || string_or_empty(*format, "type") != "json") return std::string(trim(text));
  return JsonDocument(text).root()[(*format)["subject_token_field_name"].as_view()].as_string();
}

AccessToken external_token(HttpClient& http, Json account) {
  Properties form{{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                  {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                  {"scope", kGoogleScope},
                  {"audience", account["audience"].as_string()},
                  {"subject_token_type", account["subject_token_type"].as_string()},
                  {"subject_token", subject_token(http, account["credential_source"])}};
  if (const auto project = account.find("workforce_pool_user_project"))
    form["options"] = formatted(R"({{"userProject":{}}})", json_string(project->as_view()));
  const AccessToken token = token_for_form(http, account["token_url"].as_string(), form);
  return account.find("service_account_impersonation_url") ? impersonate(http, account, token) : token;
}

AccessToken token_from(HttpClient& http, Json credentials) {
  const auto member = [&](std::string_view name) { return credentials[name].as_string(); };
  if (credentials.find("universe_domain") && member("universe_domain") != "googleapis.com")
    throw UnsupportedError(formatted("the universe domain {} is not supported", member("universe_domain")));
  const std::string type = member("type");
  const std::string url =
      credentials.find("token_uri") ? member("token_uri") : "https://oauth2.googleapis.com/token";
  if (type == "service_account") {
    const std::string assertion = sign_rs256(
        {{"iss", member("client_email")}, {"aud", url}, {"scope", kGoogleScope}}, std::chrono::minutes(30),
        string_or_empty(credentials, "private_key_id"), member("private_key"));
    return token_for_form(
        http, url, {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"}, {"assertion", assertion}});
  }
  if (type == "authorized_user") {
    Properties form{{"grant_type", "refresh_token"}};
    for (const char* name : {"client_id", "client_secret", "refresh_token"}) form[name] = member(name);
    return token_for_form(http, url, form);
  }
  if (type == "impersonated_service_account")
    return impersonate(http, credentials, token_from(http, credentials["source_credentials"]));
  if (type == "external_account") return external_token(http, credentials);
  throw UnsupportedError(
      formatted("credentials of the type '{}' are not supported; there are service_account, "
                "authorized_user, impersonated_service_account and external_account",
                type));
}

AccessToken default_token(HttpClient& http, const std::string& file) {
  if (file.empty()) {
    const std::string host =
        variable_or("GCE_METADATA_HOST", variable_or("GCE_METADATA_ROOT", "metadata.google.internal"));
    return oauth_token(
        http, {.url = formatted("http://{}/computeMetadata/v1/instance/service-accounts/default/token", host),
               .headers = {{"metadata-flavor", "Google"}}});
  }
  const std::string text = read_credentials(file);
  if (!trim(text).starts_with('{'))
    throw UnsupportedError("it is not JSON, and a key in PKCS #12 is not supported");
  return token_from(http, JsonDocument(text).root());
}

}  // namespace

std::string GoogleTokens::token() {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::system_clock::now();
  if (now < renew_at_) return token_;
  const std::string gcloud = variable_or("CLOUDSDK_CONFIG", variable_or("HOME", "") + "/.config/gcloud") +
                             "/application_default_credentials.json";
  std::error_code ignored;
  const std::string file =
      variable_or("GOOGLE_APPLICATION_CREDENTIALS", std::filesystem::exists(gcloud, ignored) ? gcloud : "");
  const std::string context =
      file.empty() ? "found no file of Google credentials, and the metadata server gave no token"
                   : "cannot sign in to Google with " + file;
  try {
    const auto [text, lifetime] = default_token(*http_, file);
    renew_at_ = now + lifetime - std::min<std::chrono::seconds>(lifetime / 4, std::chrono::minutes(5));
    return token_ = text;
  } catch (const TransientError& error) {
    throw TransientError(formatted("{}: {}", context, error.what()));
  } catch (const AccessDeniedError& error) {
    throw AccessDeniedError(formatted("{}: {}", context, error.what()));
  } catch (const CorruptFileError& error) {
    // Callers would take this type for damage to the file that they are reading.
    throw InvalidInputError(formatted("{}: {}", context, error.what()));
  } catch (const Error&) {
    rethrow_with_context(context);
  }
}

std::string describe_google_refusal(std::string_view server, const HttpResponse& reply) {
  std::string reason;
  try {
    const JsonDocument body(reply.body);
    const Json error = body.root()["error"];
    reason = error.is_object() ? error["message"].as_string()
                               : error.as_string() + ' ' + string_or_empty(body.root(), "error_description");
  } catch (const CorruptFileError&) {
    // Downloads and proxies answer in plain text.
    if (is_valid_utf8(reply.body)) reason = utf8_prefix(reply.body, 200);
  }
  return std::string(trim(formatted("{} answered {} {}", server, reply.status, reason)));
}

}  // namespace bergy::cloud
