// Sends HTTP requests through libcurl, each at most once, and builds and prints URLs.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "bergy/snapshot.h"
#include "cloud/aws_credentials.h"
#include "storage/retry.h"

namespace bergy::cloud {

/// Names are in lower case. Commas join the values of a header that came more than once.
using Headers = std::map<std::string, std::string>;

struct SigV4 {
  std::string region;
  std::string service;
  AwsCredentials credentials;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string body;
  std::optional<SigV4> sigv4;
  /// Every request accepts a reply in gzip.
  bool unpacks_reply = true;
};

struct HttpResponse {
  int status = 0;
  Headers headers;
  std::string body;
};

/// The request left, and no whole reply came. The server may have carried it out.
class LostReplyError : public TransientError {
 public:
  using TransientError::TransientError;
};

/// Keeps connections open between requests, and follows no redirects. Safe to share between threads.
class HttpClient {
 public:
  /// Takes `ssl.cabundle`, `ssl.client.cert`, `ssl.client.key` and the time-outs of Java's REST client.
  explicit HttpClient(const Properties& properties);
  ~HttpClient();

  /// Sends the request at most once. Throws LostReplyError, TransientError if nothing was sent, or IoError if
  /// trying again cannot help. Messages name the server. A cancellation ends it as a broken connection would,
  /// so that the caller learns whether the request has left; `with_retries` then throws CancelledError.
  HttpResponse send(const HttpRequest& request);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// `path` below `base`, unless it is a whole URL itself.
std::string resolve_url(std::string_view base, std::string_view path);
/// The URL without its user, password, query and fragment, for messages.
std::string printable_url(std::string_view url);
/// The certificates to trust: `ssl.cabundle`, else SSL_CERT_FILE, else the system's. Empty if none is found.
std::string ca_bundle(const Properties& properties);

}  // namespace bergy::cloud
