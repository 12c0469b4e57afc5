#include "server/http/exchange.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/json.h"
#include "base/properties.h"
#include "base/text.h"

namespace bergy::server {

std::string Request::header(std::string_view name) const { return string_property(headers, name, ""); }

Response HttpError::response() const {
  // A message may quote bytes of a damaged file.
  std::string message = what();
  if (!is_valid_utf8(message))
    std::ranges::replace_if(message, [](unsigned char c) { return c >= 0x80; }, '?');
  JsonWriter out;
  out.begin_object().key("error").begin_object().key("message").string(message).key("type").string(type);
  Response response{status, out.key("code").integer(status).end_object().end_object().finish()};
  if (status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

HttpError bad_request(const std::string& message) { return {400, "BadRequestException", message}; }
HttpError forbidden(const std::string& message) { return {403, "ForbiddenException", message}; }
HttpError unauthorized(const std::string& message) { return {401, "NotAuthorizedException", message}; }

std::string url_decode(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  std::string decoded = percent_decode(spaced);
  // Each sound escape makes the text two bytes shorter.
  if (std::ssize(text) - std::ssize(decoded) != 2 * std::ranges::count(text, '%'))
    throw bad_request("a % must be followed by two hexadecimal digits");
  if (!is_valid_utf8(decoded) || decoded.find('\0') != std::string::npos)
    throw bad_request("text must be UTF-8 without NUL characters");
  return decoded;
}

Properties parse_form(std::string_view text) {
  Properties fields;
  for (const std::string& field : split(text, '&')) {
    const size_t equals = field.find('=');
    fields[url_decode(field.substr(0, equals))] =
        equals == std::string::npos ? "" : url_decode(field.substr(equals + 1));
  }
  return fields;
}

}  // namespace bergy::server
