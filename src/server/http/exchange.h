// The server's requests, responses and refusals as plain values, and the decoding of URLs and forms.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/error.h"
#include "bergy/snapshot.h"

namespace bergy::server {

struct Request {
  std::string method;
  /// As it was sent, with the query.
  std::string target;
  /// Names are in lower case.
  Properties headers;
  std::string_view body;

  std::string header(std::string_view name) const;
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  Properties headers;
};

inline Response no_content() { return {.status = 204}; }

/// A refusal, with the status and the exception type that the protocol has for it.
class HttpError : public Error {
 public:
  HttpError(int code, std::string kind, const std::string& message)
      : Error(message), status(code), type(std::move(kind)) {}

  Response response() const;

  int status;
  std::string type;
};

HttpError bad_request(const std::string& message);
HttpError forbidden(const std::string& message);
HttpError unauthorized(const std::string& message);

/// Takes `+` for a space, as Java's clients send it. Throws HttpError unless the result is UTF-8 without NUL.
std::string url_decode(std::string_view text);
/// A query, or the body of a form.
Properties parse_form(std::string_view text);

}  // namespace bergy::server
