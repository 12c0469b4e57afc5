#include "catalog/rest/refusals.h"

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"

namespace bergy::catalog::rest {
namespace {

/// The table exists, but not its metadata file. It must not pass for a table that is missing.
constexpr std::string_view kMissingFileType = "NotFoundException";

struct Cause {
  explicit Cause(const cloud::HttpResponse& response) {
    try {
      const JsonDocument body(response.body);
      const std::optional<Json> inner = body.root().find("error");
      const Json error = inner && inner->is_object() ? *inner : body.root();
      message = string_or_empty(error, error.find("message") ? "message" : "Message");
      type = string_or_empty(error, "type");
    } catch (const CorruptFileError&) {
      // A proxy's page has only its status to tell.
    }
  }

  std::string type;
  std::string message;
};

/// Some servers quote the credentials that they refuse.
std::string without_credentials(std::string text, const cloud::HttpRequest& request) {
  constexpr size_t kShortestSecret = 8;
  const auto hide = [&](const std::string& secret) {
    if (secret.size() < kShortestSecret) return;
    for (size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 1))
      text.replace(at, secret.size(), "***");
  };
  for (const auto& [name, value] : request.headers) {
    if (name.ends_with("authorization")) hide(value.substr(value.find(' ') + 1));
  }
  if (request.sigv4) hide(request.sigv4->credentials.session_token);
  return text;
}

/// Nessie puts a token in the path of its signer.
std::string without_tokens(const std::string& url) {
  constexpr size_t kLongestStep = 255;
  std::vector<std::string> steps = split(cloud::printable_url(url), '/');
  for (std::string& step : steps) {
    if (step.size() > kLongestStep) step = "***";
  }
  return join(steps, "/");
}

std::string way_out(const cloud::HttpRequest& request, int status, std::string_view advice) {
  if (status == 401 || status == 419) return "check token, credential or rest.auth.type";
  if (status == 403) {
    const std::string grant = request.sigv4 ? "check the AWS credentials, and what their policies allow"
                                            : "ask its administrator for that right";
    return advice.empty() ? grant : formatted("{}, or {}", grant, advice);
  }
  if (status < 400 && status >= 300) return "bergy follows no redirects, so give the final address as uri";
  const bool will_not = status < 300 || status == 400 || status == 405 || status == 406 || status == 501;
  return std::string(will_not ? advice : "");
}

}  // namespace

bool is_refusal(const cloud::HttpResponse& response) {
  if (response.status / 100 != 2) return true;
  constexpr size_t kLongestNotice = 500;
  if (response.body.size() > kLongestNotice) return false;
  try {
    const JsonDocument body(response.body);
    const std::optional<Json> output = body.root().find("Output");
    return output && string_or_empty(*output, "__type").ends_with("Exception");
  } catch (const CorruptFileError&) {
    return false;
  }
}

void throw_refusal(std::string_view service, const cloud::HttpRequest& request,
                   const cloud::HttpResponse& response, std::string_view advice) {
  constexpr size_t kLongestCause = 1000;
  const int status = response.status;
  const auto [type, cause] = Cause(response);
  std::string message =
      formatted("{} answered {} to {} {}", service, status, request.method, without_tokens(request.url));
  if (status / 100 == 2) message += ", but does not know that operation";
  if (!cause.empty())
    message += formatted(": {}", utf8_prefix(without_credentials(cause, request), kLongestCause));
  if (const std::string way = way_out(request, status, advice); !way.empty()) {
    if (message.ends_with('.')) message.pop_back();
    message += "; " + way;
  }

  if (status == 429 || status == 408) throw TransientError(message, cloud::busy_from(response));
  if (status / 100 == 2 || status == 406 || status == 405 || status == 501) throw UnsupportedError(message);
  // Nessie's word for that. Were it wrong of a commit that has files, those would be deleted.
  if (type == "UnsupportedOperationException" && status == 500 &&
      request.body.find(R"("add-snapshot")") == std::string::npos)
    throw UnsupportedError(message);
  if (status >= 500) throw cloud::LostReplyError(message, cloud::busy_from(response));
  if (status == 403) throw ForbiddenError(message);
  if (status == 401 || status == 419) throw AccessDeniedError(message);
  if (status == 404 && type == kMissingFileType) throw CorruptFileError(message);
  if (status == 404) throw NotFoundError(message);
  if (type == "NamespaceNotEmptyException") throw NamespaceNotEmptyError(message);
  if (status == 409 && (type.find("AlreadyExists") != std::string::npos)) throw AlreadyExistsError(message);
  // Either may answer a request that a gateway sent again after it had landed.
  if (status == 409 || status == 412) throw StaleBaseError(message);
  if (status == 400) throw BadRequestError(message);
  if (status > 400) throw InvalidInputError(message);
  throw IoError(message);
}

}  // namespace bergy::catalog::rest
