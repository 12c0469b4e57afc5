// Turns a REST catalog's refusal into an error that names the service, the request and the way out.
#pragma once

#include <string_view>

#include "cloud/http.h"

namespace bergy::catalog::rest {

/// The status 400, which servers also give for a name that they could not hold.
class BadRequestError : public InvalidInputError {
 public:
  using InvalidInputError::InvalidInputError;
};

/// Whether the request was not carried out. AWS answers an operation that it does not know with 200.
bool is_refusal(const cloud::HttpResponse& response);

/// Throws NotFoundError, AlreadyExistsError, StaleBaseError and so on, or LostReplyError if the request may
/// have been carried out. `advice`, if any, is the way out when the server will not do such a thing.
[[noreturn]] void throw_refusal(std::string_view service, const cloud::HttpRequest& request,
                                const cloud::HttpResponse& response, std::string_view advice);

}  // namespace bergy::catalog::rest
