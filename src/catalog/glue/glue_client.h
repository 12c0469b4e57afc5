// Sends signed requests to AWS Glue, and turns its refusals into bergy's errors.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "cloud/http.h"

namespace bergy::catalog {

/// AWS Glue's JSON protocol. Safe to share between threads.
class GlueClient {
 public:
  /// Writes the members of a request.
  using Arguments = std::function<void(JsonWriter&)>;
  using Reader = std::function<void(Json)>;

  /// Throws InvalidInputError if it finds no region, since each region has a catalog of its own.
  explicit GlueClient(const Properties& properties);

  /// One attempt. Throws NotFoundError, AlreadyExistsError, StaleBaseError, AccessDeniedError, or as
  /// HttpClient::send.
  void call(std::string_view action, const Arguments& arguments, const Reader& read = {});
  /// For an action that changes nothing: tries again, and follows `NextToken`.
  void ask(std::string_view action, const Arguments& arguments, const Reader& read);
  const RetryPolicy& retries() const { return retries_; }

 private:
  cloud::HttpClient http_;
  RetryPolicy retries_;
  cloud::AwsIdentity identity_;
  std::string endpoint_;
  /// For messages.
  std::string name_;
  std::string catalog_id_;
};

}  // namespace bergy::catalog
