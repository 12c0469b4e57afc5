#include "cloud/transport.h"

#include <curl/curl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include "base/files/posix.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "bergy/error.h"
#include "bergy/storage/file_io.h"
#include "storage/retry.h"

namespace bergy::cloud {
namespace {

Proxy parse_proxy(const std::string& key, const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which, unsigned flags) {
    char* found = nullptr;
    curl_url_get(url.get(), which, &found, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owned(found, curl_free);
    return std::string(found != nullptr ? found : "");
  };
  const std::string whole = text.find("://") == std::string::npos ? "http://" + text : text;
  if (curl_url_set(url.get(), CURLUPART_URL, whole.c_str(), 0) != CURLUE_OK ||
      !part(CURLUPART_SCHEME, 0).starts_with("http"))
    throw InvalidInputError(formatted("the property {} must be a URL such as http://proxy:8080", key));
  return {part(CURLUPART_SCHEME, 0), part(CURLUPART_HOST, 0),
          std::stoi(part(CURLUPART_PORT, CURLU_DEFAULT_PORT)), part(CURLUPART_USER, CURLU_URLDECODE),
          part(CURLUPART_PASSWORD, CURLU_URLDECODE)};
}

void take_aws_settings(Transport& transport, const Properties& properties) {
  for (const std::string client : {"http-client.urlconnection", "http-client.apache"}) {
    transport.connect_ms =
        integer_property(properties, client + ".connection-timeout-ms", transport.connect_ms);
    transport.silence_ms = integer_property(properties, client + ".socket-timeout-ms", transport.silence_ms);
  }
  if (const auto url = first_property(properties, {"http-client.proxy-endpoint"}))
    transport.proxy = parse_proxy("http-client.proxy-endpoint", *url);
}

void take_catalog_settings(Transport& transport, const Properties& properties) {
  transport.client_certificate = string_property(properties, "ssl.client.cert", "");
  transport.client_key = string_property(properties, "ssl.client.key", "");
  transport.connect_ms =
      integer_property(properties, "rest.client.connection-timeout-ms", transport.connect_ms, 1);
  transport.silence_ms =
      integer_property(properties, "rest.client.socket-timeout-ms", transport.silence_ms, 1);
  if (const auto host = first_property(properties, {"rest.client.proxy.hostname"})) {
    const int64_t port = integer_property(properties, "rest.client.proxy.port", 0, 1);
    if (port == 0) throw InvalidInputError("rest.client.proxy.hostname needs rest.client.proxy.port");
    transport.proxy = parse_proxy("rest.client.proxy.hostname", formatted("{}:{}", *host, port));
    transport.proxy->user = string_property(properties, "rest.client.proxy.username", "");
    transport.proxy->password = string_property(properties, "rest.client.proxy.password", "");
  }
}

int64_t seconds_property_in_ms(const Properties& properties, const std::string& key, int64_t fallback_ms) {
  constexpr double kLongestSeconds = 1e6;
  if (!first_property(properties, {key})) return fallback_ms;
  const double seconds = double_property(properties, key, 0);
  if (seconds <= 0) throw InvalidInputError(formatted("the property {} must be above 0 seconds", key));
  return static_cast<int64_t>(std::ceil(std::min(seconds, kLongestSeconds) * 1000));
}

/// The clouds' SDKs take one file of authorities, so this makes one in memory, which lasts as the process
/// does.
std::string joined_bundle(const std::string& first, const std::string& second) {
  static std::mutex mutex;
  static std::map<std::string, std::string> path_of_content;
  std::string content;
  for (const std::string& path : {first, second}) {
    try {
      content += local_file_io()->read_all(path) + '\n';
    } catch (const Error& error) {
      throw InvalidInputError(
          formatted("cannot load the certificate authorities to trust: {}", error.what()));
    }
  }
  const std::scoped_lock lock(mutex);
  std::string& path = path_of_content[content];
  if (path.empty()) {
    const std::string name = "a copy of " + first;
    posix::Descriptor file(::memfd_create("authorities", MFD_CLOEXEC));
    if (!file.is_open()) posix::fail("create", name);
    posix::write_fully(file, content, name);
    path = formatted("/proc/self/fd/{}", file.release());
  }
  return path;
}

}  // namespace

std::string Proxy::url() const { return formatted("{}://{}:{}", scheme, host, port); }

Transport transport_for(const Properties& properties, std::string_view service) {
  using std::chrono::milliseconds;
  const bool is_aws = service == "s3" || service == "glue";
  Transport transport{.ca_file = ca_bundle(service == "rest" ? properties : Properties()),
                      .connect_ms = milliseconds(kConnectTimeout).count(),
                      .silence_ms = milliseconds(kStallTimeout).count()};
  if (const char* own = std::getenv("AWS_CA_BUNDLE"); is_aws && own != nullptr && *own != 0)
    transport.ca_file = own;
  if (service != "rest") transport.ca_file = with_own_authorities(properties, transport.ca_file);
  if (service == "rest" || service == "glue") take_catalog_settings(transport, properties);
  if (is_aws) take_aws_settings(transport, properties);

  const auto key = [&](std::string_view name) { return formatted("{}.{}", service, name); };
  if (const auto url = first_property(properties, {key("proxy-uri")}))
    transport.proxy = parse_proxy(key("proxy-uri"), *url);
  transport.connect_ms = seconds_property_in_ms(properties, key("connect-timeout"), transport.connect_ms);
  transport.silence_ms = seconds_property_in_ms(properties, key("request-timeout"), transport.silence_ms);
  return transport;
}

std::string with_own_authorities(const Properties& properties, const std::string& ca_file) {
  const auto own = first_property(properties, {"ssl.cabundle"});
  return own && !ca_file.empty() ? joined_bundle(*own, ca_file) : own.value_or(ca_file);
}

std::string ca_bundle(const Properties& properties) {
  if (auto chosen = first_property(properties, {"ssl.cabundle"})) return *chosen;
  if (const char* chosen = std::getenv("SSL_CERT_FILE"); chosen != nullptr && *chosen != 0) return chosen;
  // libcurl's own default is a path on the machine that built it.
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code error; std::filesystem::exists(path, error)) return path;
  }
  return "";
}

}  // namespace bergy::cloud
