#include "catalog/glue/glue_client.h"

#include "base/formatted.h"
#include "base/properties.h"
#include "bergy/engine/errors.h"

namespace bergy::catalog {
namespace {

[[noreturn]] void throw_glue_error(const cloud::HttpResponse& response, const std::string& server) {
  std::string type =
      response.headers.contains("x-amzn-errortype") ? response.headers.at("x-amzn-errortype") : "";
  std::string cause;
  try {
    const JsonDocument body(response.body);
    if (type.empty()) type = string_or_empty(body.root(), "__type");
    cause = string_or_empty(body.root(), body.root().find("Message") ? "Message" : "message");
  } catch (const CorruptFileError&) {
    // A proxy's page has only its status to tell.
  }
  const auto is = [&](std::string_view name) { return type.find(name) != std::string::npos; };
  // The message for a wrong signature goes on to quote the request, with its session token.
  const std::string message = formatted("Glue at {} answered {} {}: {}", server, response.status, type,
                                        cause.substr(0, cause.find('\n')));
  if (is("EntityNotFound")) throw NotFoundError(message);
  if (is("AlreadyExists")) throw AlreadyExistsError(message);
  if (is("ConcurrentModification") || is("VersionMismatch")) throw StaleBaseError(message);
  if (is("Throttling") || response.status == 429) throw TransientError(message);
  if (response.status >= 500 || is("OperationTimeout") || is("InternalService"))
    throw cloud::LostReplyError(message);
  if (is("InvalidInput") || is("Validation")) throw InvalidInputError(message);
  throw IoError(message);
}

}  // namespace

GlueClient::GlueClient(const Properties& properties)
    : http_(properties),
      identity_(cloud::aws_identity(properties, "glue")),
      endpoint_(first_property(properties, {"glue.endpoint"})
                    .value_or(formatted("https://glue.{}.amazonaws.com{}", identity_.region,
                                        identity_.region.starts_with("cn-") ? ".cn" : ""))),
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
  if (response.status != 200) throw_glue_error(response, cloud::printable_url(endpoint_));
  try {
    if (read) read(JsonDocument(response.body).root());
  } catch (const CorruptFileError& error) {
    throw IoError(formatted("the reply from Glue at {} is malformed: {}", cloud::printable_url(endpoint_),
                            error.what()));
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
    with_retries([&] { call(action, with_token, read_page); });
  } while (!token.empty());
}

}  // namespace bergy::catalog
