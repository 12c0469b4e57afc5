#include "catalog/glue/glue_client.h"

#include "base/formatted.h"
#include "base/properties.h"
#include "bergy/engine/errors.h"
#include "cloud/aws_json_error.h"

namespace bergy::catalog {
namespace {

[[noreturn]] void throw_glue_error(const cloud::HttpResponse& response, std::string_view action,
                                   const std::string& server) {
  const cloud::AwsJsonError error(response, server, action);
  const auto is = std::bind_front(&cloud::AwsJsonError::is, &error);
  const std::string& message = error.message;
  if (is("EntityNotFound")) throw NotFoundError(message);
  if (is("AlreadyExists")) throw AlreadyExistsError(message);
  if (is("ConcurrentModification") || is("VersionMismatch")) throw StaleBaseError(message);
  if (is("Throttling") || response.status == 429)
    throw TransientError(message, cloud::busy_from(response).value_or(Busy()));
  if (response.status >= 500 || is("OperationTimeout") || is("InternalService") || is("Retryable"))
    throw cloud::LostReplyError(message, cloud::busy_from(response));
  if (is("InvalidInput") || is("Validation")) throw InvalidInputError(message);
  if (is("AccessDenied")) {
    throw AccessDeniedError(formatted(
        "{}. Allow glue:{} in IAM, and grant the like in Lake Formation if that governs the database",
        message, action));
  }
  if (is("UnrecognizedClient") || is("InvalidSignature") || is("ExpiredToken") || response.status == 403)
    throw AccessDeniedError(message +
                            ". Check or renew the credentials: glue.access-key-id, glue.profile-name, or "
                            "those of AWS's own tools");
  if (is("ResourceNumberLimitExceeded") && action == "UpdateTable")
    throw IoError(message + ". Delete old versions of the table in Glue, and leave glue.skip-archive on");
  throw IoError(message);
}

}  // namespace

GlueClient::GlueClient(const Properties& properties)
    : http_(properties, "glue"),
      retries_(RetryPolicy::from(properties, "glue", "glue.max-retries")),
      identity_(cloud::regional_aws_identity(properties, "glue")),
      endpoint_(cloud::aws_endpoint(properties, "glue", "glue", identity_.region)),
      name_(formatted("Glue at {} ({})", cloud::printable_url(endpoint_), identity_.region)),
      catalog_id_(string_property(properties, "glue.id", "")) {}

void GlueClient::call(std::string_view action, const Arguments& arguments, const Reader& read) {
  JsonWriter body;
  arguments(body.begin_object());
  if (!catalog_id_.empty()) body.key("CatalogId").string(catalog_id_);
  const cloud::HttpResponse response =
      http_.send({.method = "POST",
                  .url = endpoint_,
                  .headers = {{"content-type", "application/x-amz-json-1.1"},
                              {"x-amz-target", formatted("AWSGlue.{}", action)}},
                  .body = body.end_object().finish(),
                  .sigv4 = cloud::SigV4{identity_.region, "glue", identity_.credentials()}});
  if (response.status != 200) throw_glue_error(response, action, name_);
  try {
    if (read) read(JsonDocument(response.body).root());
  } catch (const CorruptFileError& error) {
    throw IoError(formatted("the reply of {} to {} is malformed: {}", name_, action, error.what()));
  }
}

void GlueClient::ask(std::string_view action, const Arguments& arguments, const Reader& read) {
  std::string token;
  const auto with_token = [&](JsonWriter& out) {
    arguments(out);
    if (!token.empty()) out.key("NextToken").string(token);
  };
  const auto read_page = [&](Json page) {
    read(page);
    const std::string next = string_or_empty(page, "NextToken");
    if (!next.empty() && next == token) throw CorruptFileError("it repeats one page");
    token = next;
  };
  do {
    with_retries(retries_, [&] { call(action, with_token, read_page); });
  } while (!token.empty());
}

}  // namespace bergy::catalog
