#include "cloud/aws_json_error.h"

#include "base/formatted.h"
#include "base/json.h"
#include "bergy/error.h"

namespace bergy::cloud {

AwsJsonError::AwsJsonError(const HttpResponse& response, std::string_view server, std::string_view action)
    : type(response.headers.contains("x-amzn-errortype") ? response.headers.at("x-amzn-errortype") : "") {
  std::string cause;
  try {
    const JsonDocument body(response.body);
    if (type.empty()) type = string_or_empty(body.root(), "__type");
    cause = string_or_empty(body.root(), body.root().find("Message") ? "Message" : "message");
  } catch (const CorruptFileError&) {  // NOLINT(bugprone-empty-catch): a proxy's page has only its status.
  }
  // The message for a wrong signature goes on to quote the request, with its session token.
  message = formatted("{} answered {} with {} {}: {}", server, action, response.status, type,
                      cause.substr(0, cause.find('\n')));
}

}  // namespace bergy::cloud
