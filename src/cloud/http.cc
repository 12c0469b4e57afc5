#include "cloud/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "base/time/clock.h"

namespace bergy::cloud {
namespace {

constexpr size_t kLargestReplyBytes = size_t{2} << 30;

using CurlList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

/// The multi handle keeps the connections, and lets us look up from a request that hangs.
struct CurlHandle {
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};

  CURL* get() const { return easy.get(); }

  /// Nothing if the work was cancelled first.
  std::optional<CURLcode> perform() const {
    std::optional<CURLcode> result;
    CURLMcode code = curl_multi_add_handle(multi.get(), get());
    while (code == CURLM_OK) {
      int count = 0;
      code = curl_multi_perform(multi.get(), &count);
      if (const CURLMsg* done = curl_multi_info_read(multi.get(), &count)) result = done->data.result;
      if (code != CURLM_OK || result || is_cancelled()) break;
      code = curl_multi_poll(multi.get(), nullptr, 0, kCancelCheckInterval.count(), nullptr);
    }
    curl_multi_remove_handle(multi.get(), get());
    return code == CURLM_OK ? result : CURLE_FAILED_INIT;
  }
};

struct Exchange {
  HttpResponse response;
  int sendings = 0;
};

size_t take_body(char* bytes, size_t /*one*/, size_t size, void* exchange) {
  std::string& body = static_cast<Exchange*>(exchange)->response.body;
  if (body.size() + size > kLargestReplyBytes) return 0;
  body.append(bytes, size);
  return size;
}

size_t take_header(char* bytes, size_t /*one*/, size_t size, void* exchange) {
  const std::string_view line(bytes, size);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    std::string& value = static_cast<Exchange*>(exchange)->response.headers[to_lower(line.substr(0, colon))];
    value += (value.empty() ? "" : ", ") + std::string(trim(line.substr(colon + 1)));
  }
  return size;
}

/// libcurl sends a request again, silently, when a reused connection closes without a reply. That could
/// double a commit.
int allow_one_sending(void* exchange, char* /*server*/, char* /*client*/, int /*server_port*/,
                      int /*client_port*/) {
  return ++static_cast<Exchange*>(exchange)->sendings == 1 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

CurlList header_list(const HttpRequest& request) {
  Headers headers = request.headers;
  if (request.sigv4 && !request.sigv4->credentials.session_token.empty())
    headers["x-amz-security-token"] = request.sigv4->credentials.session_token;
  CurlList list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    const std::string line = formatted("{}: {}", name, value);
    if (name.find(':') != std::string::npos ||
        line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
      throw InvalidInputError("an HTTP header cannot hold a line break, nor its name a colon");
    curl_slist_append(list.get(), line.c_str());
  }
  return list;
}

[[noreturn]] void throw_curl_failure(CURLcode code, const Exchange& exchange, const std::string& url,
                                     std::string_view details) {
  const std::string server = printable_url(url);
  if (exchange.sendings > 0) {
    throw LostReplyError(
        formatted("no reply from {}: {}", server, exchange.sendings > 1 ? "the connection closed" : details));
  }
  const std::string message = formatted("cannot reach {}: {}", server, details);
  if (code == CURLE_PEER_FAILED_VERIFICATION)
    throw IoError(message + "; to trust another certificate authority, set ssl.cabundle");
  constexpr std::array kLasting{CURLE_UNSUPPORTED_PROTOCOL, CURLE_URL_MALFORMAT, CURLE_SSL_CACERT_BADFILE,
                                CURLE_SSL_CERTPROBLEM, CURLE_BAD_FUNCTION_ARGUMENT};
  if (std::ranges::count(kLasting, code) != 0) throw IoError(message);
  throw TransientError(message);
}

}  // namespace

struct HttpClient::Impl {
  Transport transport;
  std::mutex mutex;
  std::vector<CurlHandle> idle;

  CurlHandle take() {
    const std::scoped_lock lock(mutex);
    if (idle.empty()) return {};
    CurlHandle handle = std::move(idle.back());
    idle.pop_back();
    return handle;
  }

  void give_back(CurlHandle handle) {
    curl_easy_reset(handle.get());
    const std::scoped_lock lock(mutex);
    idle.push_back(std::move(handle));
  }

  void configure(CURL* curl) const {
    const auto set_text = [&](CURLoption option, const std::string& text) {
      if (!text.empty()) curl_easy_setopt(curl, option, text.c_str());
    };
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    // Set here, it stays out of signatures, which a proxy that rewrites it would break.
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "bergy/" BERGY_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(transport.connect_ms));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>((transport.silence_ms + 999) / 1000));
    set_text(CURLOPT_CAINFO, transport.ca_file);
    set_text(CURLOPT_SSLCERT, transport.client_certificate);
    set_text(CURLOPT_SSLKEY, transport.client_key);
    if (const auto& proxy = transport.proxy) {
      set_text(CURLOPT_PROXY, proxy->url());
      set_text(CURLOPT_PROXYUSERNAME, proxy->user);
      set_text(CURLOPT_PROXYPASSWORD, proxy->password);
    }
  }
};

HttpClient::HttpClient(const Properties& properties, std::string_view service)
    : impl_(std::make_unique<Impl>()) {
  impl_->transport = transport_for(properties, service);
}

HttpClient::~HttpClient() = default;

HttpResponse HttpClient::send(const HttpRequest& request) {
  const CurlList headers = header_list(request);
  Exchange exchange;
  std::array<char, CURL_ERROR_SIZE> details{};
  CurlHandle handle = impl_->take();
  CURL* curl = handle.get();
  impl_->configure(curl);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (request.bypasses_proxy) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  if (!request.unpacks_reply) curl_easy_setopt(curl, CURLOPT_HTTP_CONTENT_DECODING, 0L);
  if (request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  if (const auto& sigv4 = request.sigv4) {
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4,
                     formatted("aws:amz:{}:{}", sigv4->region, sigv4->service).c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, sigv4->credentials.key_id.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, sigv4->credentials.secret.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, details.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, allow_one_sending);
  curl_easy_setopt(curl, CURLOPT_PREREQDATA, &exchange);

  const std::optional<CURLcode> code = handle.perform();
  if (!code)
    throw_curl_failure(CURLE_ABORTED_BY_CALLBACK, exchange, request.url, "the request was cancelled");
  if (*code != CURLE_OK)
    throw_curl_failure(*code, exchange, request.url,
                       details[0] != 0 ? details.data() : curl_easy_strerror(*code));
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  exchange.response.status = static_cast<int>(status);
  impl_->give_back(std::move(handle));
  return std::move(exchange.response);
}

std::optional<Busy> busy_from(const HttpResponse& reply) {
  constexpr int64_t kLongestSeconds = 31'536'000;
  std::optional<int64_t> seconds;
  if (const auto header = reply.headers.find("retry-after"); header != reply.headers.end()) {
    const auto time_in = [&](const char* name) -> int64_t {
      const auto found = reply.headers.find(name);
      return found == reply.headers.end() ? -1 : curl_getdate(found->second.c_str(), nullptr);
    };
    seconds = parse_integer(trim(header->second));
    // A date is by the server's clock, which may differ from ours.
    if (const int64_t until = time_in("retry-after"), now = time_in("date"); !seconds && until >= 0)
      seconds = until - (now >= 0 ? now : now_ms() / 1000);
  }
  if (seconds) return Busy{std::chrono::seconds(std::clamp<int64_t>(*seconds, 0, kLongestSeconds))};
  if (reply.status == 429 || reply.status == 503) return Busy();
  return std::nullopt;
}

std::string resolve_url(std::string_view base, std::string_view path) {
  if (!scheme_of(path).empty()) return std::string(path);
  return formatted("{}{}{}", without_trailing_slashes(base), path.starts_with('/') ? "" : "/", path);
}

std::string printable_url(std::string_view url) {
  std::string text(url);
  const size_t scheme_end = text.find("://");
  const size_t host = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  // A password may hold any of `/?#` unescaped, so the last @ decides.
  if (const size_t at = text.rfind('@'); at != std::string::npos && at >= host) {
    const size_t query = text.find('?');
    const bool is_in_query = query < at && text.find('=', query) < at;
    if (!is_in_query) text.erase(host, at + 1 - host);
  }
  return text.substr(0, text.find_first_of("?#"));
}

namespace {

CURL* with_default_certificates(CURL* curl) noexcept {
  if (const std::string file = ca_bundle({}); curl != nullptr && !file.empty())
    curl_easy_setopt(curl, CURLOPT_CAINFO, file.c_str());
  return curl;
}

}  // namespace

// In a package with its own libraries, the SDKs call these in place of libcurl's; see packaging/bundle.py.
// The clients that fetch AWS's credentials have no setting for certificates that we can reach.
extern "C" CURL* bergy_curl_easy_init() { return with_default_certificates(curl_easy_init()); }

extern "C" void bergy_curl_easy_reset(CURL* curl) {
  curl_easy_reset(curl);
  with_default_certificates(curl);
}

}  // namespace bergy::cloud
