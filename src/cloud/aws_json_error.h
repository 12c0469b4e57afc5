// Reads a refusal in AWS's JSON protocol, which Glue and KMS speak.
#pragma once

#include <string>
#include <string_view>

#include "cloud/http.h"

namespace bergy::cloud {

struct AwsJsonError {
  /// `server` and `action` are for the message.
  AwsJsonError(const HttpResponse& response, std::string_view server, std::string_view action);

  bool is(std::string_view name) const { return type.find(name) != std::string::npos; }

  /// Such as `AccessDeniedException`, perhaps with more around it.
  std::string type;
  std::string message;
};

}  // namespace bergy::cloud
