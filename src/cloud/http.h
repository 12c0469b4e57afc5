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
#include "cloud/transport.h"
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
  /// For a machine's own metadata server, which no proxy can reach for it.
  bool bypasses_proxy = false;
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
  /// With the Transport that the properties give `service`.
  explicit HttpClient(const Properties& properties, std::string_view service = "rest");
  ~HttpClient();

  /// Sends the request at most once. Throws LostReplyError, TransientError if nothing was sent, or IoError if
  /// trying again cannot help. Messages name the server. A cancellation ends it as a broken connection would,
  /// so that the caller learns whether the request has left; `with_retries` then throws CancelledError.
  HttpResponse send(const HttpRequest& request);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// For a TransientError: whether the reply says that the server is busy, by the status 429 or 503 or by a
/// Retry-After, and for how long.
std::optional<Busy> busy_from(const HttpResponse& reply);

/// `path` below `base`, unless it is a whole URL itself.
std::string resolve_url(std::string_view base, std::string_view path);
/// The URL without its user, password, query and fragment, for messages.
std::string printable_url(std::string_view url);

}  // namespace bergy::cloud
