#include "cloud/google/aws_subject.h"

#include <algorithm>
#include <cstdlib>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/text.h"
#include "cloud/digests.h"
#include "cloud/google/tokens.h"
#include "cloud/signing/sigv4.h"

namespace bergy::cloud {
namespace {

std::string aws_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The metadata server at the URLs that the credentials give. It is asked only for what the environment
/// lacks.
class Ec2Instance {
 public:
  Ec2Instance(HttpClient& http, Json source) : http_(http), source_(source) {}

  std::string region() {
    for (const char* name : {"AWS_REGION", "AWS_DEFAULT_REGION"}) {
      if (std::string region = aws_variable(name); !region.empty()) return region;
    }
    const std::string zone = read(source_["region_url"].as_string());
    return zone.substr(0, zone.size() - 1);  // From us-east-2b.
  }

  AwsCredentials credentials() {
    AwsCredentials given{aws_variable("AWS_ACCESS_KEY_ID"), aws_variable("AWS_SECRET_ACCESS_KEY"),
                         aws_variable("AWS_SESSION_TOKEN")};
    if (!given.key_id.empty() && !given.secret.empty()) return given;
    const std::string roles = source_["url"].as_string();
    const JsonDocument keys(read(resolve_url(roles, percent_encode(read(roles), "+=,@"))));
    return {keys.root()["AccessKeyId"].as_string(), keys.root()["SecretAccessKey"].as_string(),
            string_or_empty(keys.root(), "Token")};
  }

 private:
  std::string read(const std::string& url) {
    if (const auto session = source_.find("imdsv2_session_token_url"); session && headers_.empty()) {
      headers_["x-aws-ec2-metadata-token"] =
          granted_reply(http_, {.method = "PUT",
                                .url = session->as_string(),
                                .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "300"}},
                                .bypasses_proxy = true});
    }
    return std::string(trim(granted_reply(http_, {.url = url, .headers = headers_, .bypasses_proxy = true})));
  }

  HttpClient& http_;
  Json source_;
  Headers headers_;
};

}  // namespace

Headers sign_caller_identity(const std::string& url, const std::string& audience, const SigV4& identity,
                             const std::string& time) {
  const size_t scheme_end = url.find("://");
  const size_t question = url.find('?');
  if (scheme_end == std::string::npos || question == std::string::npos || question < scheme_end)
    throw InvalidInputError("regional_cred_verification_url is not a URL with a query");
  const size_t host = scheme_end + 3;
  const size_t path = url.find_first_of("/?", host);
  std::vector<std::string> query = split(url.substr(question + 1), '&');
  std::ranges::sort(query);

  Headers headers{{"host", url.substr(host, path - host)},
                  {"x-amz-date", time},
                  {"x-goog-cloud-target-resource", audience}};
  if (!identity.credentials.session_token.empty())
    headers["x-amz-security-token"] = identity.credentials.session_token;
  headers["authorization"] =
      sigv4_authorization({"POST", path == question ? "/" : url.substr(path, question - path),
                           join(query, "&"), headers, to_hex(sha256_of(""))},
                          identity);
  return headers;
}

std::string aws_subject_token(HttpClient& http, Json source, const std::string& audience) {
  if (const std::string_view environment = source["environment_id"].as_view(); environment != "aws1")
    throw UnsupportedError(formatted("the environment_id '{}' is not supported; there is aws1", environment));
  constexpr std::string_view kRegion = "{region}";
  std::string url = source["regional_cred_verification_url"].as_string();
  Ec2Instance instance(http, source);
  const SigV4 identity{instance.region(), "sts", instance.credentials()};
  if (const size_t at = url.find(kRegion); at != std::string::npos)
    url.replace(at, kRegion.size(), identity.region);

  JsonWriter call;
  call.begin_object().key("url").string(url).key("method").string("POST").key("headers").begin_array();
  for (const auto& [name, value] : sign_caller_identity(url, audience, identity, signing_time())) {
    // Google's clients spell this one so.
    call.begin_object().key("key").string(name == "authorization" ? "Authorization" : name);
    call.key("value").string(value).end_object();
  }
  call.end_array().end_object();
  return percent_encode(call.finish());
}

}  // namespace bergy::cloud
