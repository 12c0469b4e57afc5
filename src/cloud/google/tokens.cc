#include "cloud/google/tokens.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/encodings.h"
#include "base/errors.h"
#include "base/formatted.h"
#include "base/text.h"
#include "cloud/google/aws_subject.h"
#include "cloud/jwt.h"

namespace bergy::cloud {
namespace {

constexpr const char* kGoogleScope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* kUsualUniverse = "googleapis.com";
constexpr std::chrono::seconds kUsualLifetime{3600};
constexpr std::chrono::seconds kSignedLifetime{1800};

using Scopes = std::vector<std::string>;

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

AccessToken oauth_token(HttpClient& http, const HttpRequest& request) {
  const JsonDocument reply(granted_reply(http, request));
  return {reply.root()["access_token"].as_string(),
          std::chrono::seconds(find_int32(reply.root(), "expires_in").value_or(kUsualLifetime.count()))};
}

AccessToken token_for_form(HttpClient& http, const std::string& url, const Properties& form) {
  return oauth_token(http,
                     {"POST", url, {{"content-type", "application/x-www-form-urlencoded"}}, to_form(form)});
}

/// Trades a token for that of a service account.
AccessToken impersonate(HttpClient& http, const Impersonation& account, const AccessToken& own,
                        const Scopes& scopes) {
  JsonWriter body;
  body.begin_object().key("scope").strings(scopes).key("delegates").strings(account.delegates);
  body.key("lifetime").string(formatted("{}s", account.lifetime_seconds)).end_object();
  const JsonDocument reply(
      granted_reply(http, {"POST",
                           account.url,
                           {{"authorization", "Bearer " + own.text}, {"content-type", "application/json"}},
                           body.finish()}));
  return {reply.root()["accessToken"].as_string(), std::chrono::seconds(account.lifetime_seconds)};
}

Impersonation impersonation_in(Json credentials) {
  const std::optional<Json> options = credentials.find("service_account_impersonation");
  return {credentials["service_account_impersonation_url"].as_string(), strings_of(credentials, "delegates"),
          (options ? find_int32(*options, "token_lifetime_seconds") : std::nullopt)
              .value_or(kUsualLifetime.count())};
}

/// What another provider has issued to an external account.
std::string subject_token(HttpClient& http, Json account) {
  const Json source = account["credential_source"];
  if (source.find("environment_id")) return aws_subject_token(http, source, account["audience"].as_string());
  for (const std::string_view kind : {"executable", "certificate"}) {
    if (!source.find(kind)) continue;
    throw UnsupportedError(formatted(
        "an external account whose token comes from its {} is not supported; use a file, a URL or AWS, or "
        "set gcs.oauth2.token",
        kind));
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

AccessToken external_token(HttpClient& http, Json account, const Scopes& scopes) {
  const bool impersonates = account.find("service_account_impersonation_url").has_value();
  Properties form{{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                  {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                  {"scope", impersonates ? kGoogleScope : join(scopes, " ")},
                  {"audience", account["audience"].as_string()},
                  {"subject_token_type", account["subject_token_type"].as_string()},
                  {"subject_token", subject_token(http, account)}};
  if (const auto project = account.find("workforce_pool_user_project"))
    form["options"] = formatted(R"({{"userProject":{}}})", json_string(project->as_view()));
  const AccessToken token = token_for_form(http, account["token_url"].as_string(), form);
  return impersonates ? impersonate(http, impersonation_in(account), token, scopes) : token;
}

std::string universe_of(Json credentials) {
  if (const auto own = credentials.find("universe_domain")) return own->as_string();
  const auto source = credentials.find("source_credentials");
  return source ? universe_of(*source) : kUsualUniverse;
}

AccessToken token_from(HttpClient& http, Json credentials, const Scopes& scopes) {
  const auto member = [&](std::string_view name) { return credentials[name].as_string(); };
  const std::string type = member("type");
  const std::string universe = universe_of(credentials);
  const std::string url =
      credentials.find("token_uri") ? member("token_uri") : "https://oauth2.googleapis.com/token";
  if (type == "service_account") {
    const auto signed_with = [&](const char* claim, const std::string& value) {
      return sign_rs256({{"iss", member("client_email")}, {"scope", join(scopes, " ")}, {claim, value}},
                        kSignedLifetime, string_or_empty(credentials, "private_key_id"),
                        member("private_key"));
    };
    // Other universes exchange no assertions. There the account signs its own token.
    if (universe != kUsualUniverse) return {signed_with("sub", member("client_email")), kSignedLifetime};
    return token_for_form(http, url,
                          {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                           {"assertion", signed_with("aud", url)}});
  }
  if (type == "authorized_user") {
    if (universe != kUsualUniverse)
      throw UnsupportedError(
          formatted("Google has no authorized users in the universe {}; use an external or a service account",
                    universe));
    Properties form{{"grant_type", "refresh_token"}};
    for (const char* name : {"client_id", "client_secret", "refresh_token"}) form[name] = member(name);
    return token_for_form(http, url, form);
  }
  if (type == "impersonated_service_account")
    return impersonate(http, impersonation_in(credentials),
                       token_from(http, credentials["source_credentials"], {kGoogleScope}), scopes);
  if (type == "external_account") return external_token(http, credentials, scopes);
  throw UnsupportedError(
      formatted("credentials of the type '{}' are not supported; there are service_account, "
                "authorized_user, impersonated_service_account and external_account",
                type));
}

AccessToken token_of_machine(HttpClient& http) {
  const std::string host =
      variable_or("GCE_METADATA_HOST", variable_or("GCE_METADATA_ROOT", "metadata.google.internal"));
  return oauth_token(
      http, {.url = formatted("http://{}/computeMetadata/v1/instance/service-accounts/default/token", host),
             .headers = {{"metadata-flavor", "Google"}},
             .bypasses_proxy = true});
}

AccessToken token_from_text(HttpClient& http, const std::string& text, const Scopes& scopes,
                            const std::string& universe) {
  if (!trim(text).starts_with('{'))
    throw UnsupportedError("it is not JSON, and a key in PKCS #12 is not supported");
  const JsonDocument credentials(text);
  if (const std::string own = universe_of(credentials.root()); !universe.empty() && own != universe) {
    throw InvalidInputError(formatted(
        "they are for the universe {0}, not {1}; set GOOGLE_CLOUD_UNIVERSE_DOMAIN to {0}", own, universe));
  }
  return token_from(http, credentials.root(), scopes);
}

/// Without a file or a text, that of the machine.
AccessToken token_for(HttpClient& http, const GoogleSignIn& sign_in, const std::string& file) {
  const Scopes scopes = sign_in.scopes.empty() ? Scopes{kGoogleScope} : sign_in.scopes;
  const AccessToken own =
      file.empty() && sign_in.json.empty()
          ? token_of_machine(http)
          : token_from_text(http, file.empty() ? sign_in.json : read_credentials(file),
                            sign_in.impersonation ? Scopes{kGoogleScope} : scopes, sign_in.universe);
  return sign_in.impersonation ? impersonate(http, *sign_in.impersonation, own, scopes) : own;
}

/// Empty if there is none.
std::string default_credentials_file() {
  const std::string gcloud = variable_or("CLOUDSDK_CONFIG", variable_or("HOME", "") + "/.config/gcloud") +
                             "/application_default_credentials.json";
  std::error_code ignored;
  return variable_or("GOOGLE_APPLICATION_CREDENTIALS",
                     std::filesystem::exists(gcloud, ignored) ? gcloud : "");
}

}  // namespace

std::string GoogleTokens::token() {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::system_clock::now();
  if (now < renew_at_) return token_;
  const std::string file =
      sign_in_.file.empty() && sign_in_.json.empty() ? default_credentials_file() : sign_in_.file;
  std::string context = "cannot sign in to Google with " + (file.empty() ? "the given credentials" : file);
  if (file.empty() && sign_in_.json.empty())
    context = "found no file of Google credentials, and cannot sign in through the metadata server";
  try {
    const auto [text, lifetime] = token_for(*http_, sign_in_, file);
    renew_at_ = now + lifetime - std::min<std::chrono::seconds>(lifetime / 4, std::chrono::minutes(5));
    return token_ = text;
  } catch (const TransientError& error) {
    throw TransientError(formatted("{}: {}", context, error.what()), error.busy);
  } catch (const AccessDeniedError& error) {
    throw AccessDeniedError(formatted("{}: {}", context, error.what()));
  } catch (const CorruptFileError& error) {
    // Callers would take this type for damage to the file that they are reading.
    throw InvalidInputError(formatted("{}: {}", context, error.what()));
  } catch (const Error&) {
    rethrow_with_context(context);
  }
}

std::string google_universe() { return variable_or("GOOGLE_CLOUD_UNIVERSE_DOMAIN", kUsualUniverse); }

std::string granted_reply(HttpClient& http, const HttpRequest& request) {
  HttpResponse reply = http.send(request);
  if (reply.status == 200) return std::move(reply.body);
  const std::string message = describe_google_refusal(printable_url(request.url), reply);
  if (is_transient_status(reply.status)) throw TransientError(message, busy_from(reply));
  throw AccessDeniedError(message);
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
