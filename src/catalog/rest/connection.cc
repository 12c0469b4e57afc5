#include "catalog/rest/connection.h"

#include "base/encodings.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/engine/errors.h"
#include "catalog/metastore/uncertain.h"

namespace bergy::catalog::rest {
namespace {

/// The table exists, but not its metadata file. It must not pass for a table that is missing.
constexpr std::string_view kMissingFileType = "NotFoundException";

[[noreturn]] void throw_rest_error(const cloud::HttpRequest& request, const cloud::HttpResponse& response) {
  constexpr size_t kLongestCause = 1000;
  std::string type;
  std::string cause;
  try {
    const JsonDocument body(response.body);
    const Json error = body.root().find("error").value_or(body.root());
    type = string_or_empty(error, "type");
    cause = utf8_prefix(string_or_empty(error, "message"), kLongestCause);
  } catch (const CorruptFileError&) {
    // A proxy's page has only its status to tell.
  }
  const int status = response.status;
  const std::string message = formatted("{} answered {}{}{}", cloud::printable_url(request.url), status,
                                        cause.empty() ? "" : ": ", cause);
  if (status == 429 || status == 408) throw TransientError(message);
  if (status == 406 || status == 405 || status == 501) throw UnsupportedError(message);
  if (status >= 500) throw cloud::LostReplyError(message);
  if (status == 401 || status == 403 || status == 419) throw AccessDeniedError(message);
  if (status == 404 && type == kMissingFileType) throw CorruptFileError(message);
  if (status == 404) throw NotFoundError(message);
  if (type == "NamespaceNotEmptyException") throw NamespaceNotEmptyError(message);
  if (status == 409 && (type.find("AlreadyExists") != std::string::npos)) throw AlreadyExistsError(message);
  // Either may answer a request that a gateway sent again after it had landed.
  if (status == 409 || status == 412) throw StaleBaseError(message);
  if (status >= 400) throw InvalidInputError(message);
  throw IoError(message + "; bergy follows no redirects");
}

/// What a server that lists no endpoints is taken to serve.
bool is_classic(std::string_view method, std::string_view route, const Properties& properties) {
  if (method == "HEAD" || route.ends_with("/credentials")) return false;
  return route.find("view") == std::string_view::npos ||
         bool_property(properties, "view-endpoints-supported", false);
}

std::string time_ordered_uuid() {
  const std::string time = formatted("{:012x}", now_ms());
  return formatted("{}-{}-7{}", time.substr(0, 8), time.substr(8), random_uuid().substr(15));
}

}  // namespace

Connection::Connection(const Properties& properties)
    : http_(std::make_shared<cloud::HttpClient>(properties)) {
  use(properties);
  authenticator_ = std::make_shared<Authenticator>(http_, properties);
  Call call{.method = "GET", .url = resolve("v1/config")};
  if (const auto warehouse = first_property(properties, {"warehouse"}))
    call.query = "warehouse=" + percent_encode(*warehouse);
  const auto read_config = [&](Json config) {
    use(overlaid(overlaid(properties_of(config, "defaults"), properties),
                 properties_of(config, "overrides")));
    for (std::string& endpoint : strings_of(config, "endpoints")) endpoints_.insert(std::move(endpoint));
    takes_idempotency_keys_ = config.find("idempotency-key-lifetime").has_value();
  };
  try {
    ask(call, read_config);
  } catch (const NotFoundError& error) {
    throw IoError(formatted("there is no REST catalog there, or no such warehouse: {}", error.what()));
  }
  // The server may have said how to sign in.
  for (const std::string_view key : {"token", "credential", "oauth2-server-uri", "rest.auth.type",
                                     "rest.sigv4-enabled", "rest.signing-name", "rest.signing-region"}) {
    if (find_property(properties_, key) == find_property(properties, key)) continue;
    authenticator_ = std::make_shared<Authenticator>(http_, properties_);
    break;
  }
}

void Connection::use(const Properties& properties) {
  properties_ = properties;
  base_url_ = without_trailing_slashes(string_property(properties, "uri", ""));
}

bool Connection::serves(std::string_view method, std::string_view route) const {
  return endpoints_.empty() ? is_classic(method, route, properties_)
                            : endpoints_.contains(formatted("{} /v1/{{prefix}}{}", method, route));
}

std::string Connection::encode(const Namespace& name) const {
  std::vector<std::string> levels;
  for (const std::string& level : name.levels) levels.push_back(percent_encode(level));
  return join(levels, string_property(properties_, "namespace-separator", "%1F"));
}

std::string Connection::resolve(const std::string& path) const { return cloud::resolve_url(base_url_, path); }

std::shared_ptr<Authenticator> Connection::authenticator_for(const std::string& token) const {
  if (token.empty() || token == string_property(properties_, "token", "")) return nullptr;
  return std::make_shared<Authenticator>(http_, overlaid(properties_, {{"token", token}}));
}

std::string Connection::url_of(const Call& call) const {
  std::string url = call.url;
  if (url.empty()) {
    if (!serves(call.method, call.route))
      throw UnsupportedError(formatted("the catalog {} does not serve {} {}", cloud::printable_url(base_url_),
                                       call.method, call.route));
    std::string path(call.route);
    const std::string name = percent_encode(call.subject.name);
    for (const auto& [hole, value] :
         {std::pair<std::string_view, std::string>{"{namespace}", encode(call.subject.parent)},
          {"{table}", name},
          {"{view}", name}}) {
      const size_t at = path.find(hole);
      if (at == std::string::npos) continue;
      // A server or a proxy would take these for steps in the path, and act on another resource.
      if (value.empty() || value == "." || value == "..")
        throw InvalidInputError(formatted("'{}' cannot be a name in a REST catalog", value));
      path.replace(at, hole.size(), value);
    }
    const std::string prefix(without_trailing_slashes(string_property(properties_, "prefix", "")));
    url = formatted("{}/v1{}{}{}", base_url_, prefix.empty() ? "" : "/", prefix, path);
  }
  return call.query.empty() ? url : url + '?' + call.query;
}

cloud::HttpResponse Connection::send(const Call& call, const ReplyReader& read) const {
  cloud::HttpRequest request{
      .method = std::string(call.method), .url = url_of(call), .headers = call.headers, .body = call.body};
  request.headers["accept"] = "application/json";
  if (!call.body.empty()) request.headers["content-type"] = "application/json";
  for (const auto& [name, value] : properties_under(properties_, "header."))
    request.headers[to_lower(name)] = value;

  Authenticator& authenticator = call.authenticator ? *call.authenticator : *authenticator_;
  authenticator.authorize(request);
  cloud::HttpResponse response = http_->send(request);
  if ((response.status == 401 || response.status == 419) && authenticator.forget_token_of(request)) {
    authenticator.authorize(request);
    response = http_->send(request);
  }
  if (response.status == 304 && call.headers.contains("if-none-match")) return response;
  if (response.status / 100 != 2) throw_rest_error(request, response);
  try {
    if (read) read(JsonDocument(response.body).root());
  } catch (const CorruptFileError& error) {
    const std::string message =
        formatted("the reply from {} is malformed: {}", cloud::printable_url(request.url), error.what());
    if (call.method == "GET") throw IoError(message);
    throw cloud::LostReplyError(message);
  }
  return response;
}

cloud::HttpResponse Connection::ask(const Call& call, const ReplyReader& read) const {
  cloud::HttpResponse response;
  with_retries([&] { response = send(call, read); });
  return response;
}

std::optional<cloud::HttpResponse> Connection::ask_if_present(const Call& call,
                                                              const ReplyReader& read) const {
  try {
    return ask(call, read);
  } catch (const NotFoundError&) {
    return std::nullopt;
  }
}

void Connection::list(const Call& call, std::string_view key, const ReplyReader& read) const {
  std::set<std::string> seen;
  std::string token;
  do {
    Call page = call;
    page.query += formatted("{}pageToken={}", page.query.empty() ? "" : "&", percent_encode(token));
    if (const auto size = first_property(properties_, {"rest-page-size"}))
      page.query += "&pageSize=" + percent_encode(*size);
    ask(page, [&](Json reply) {
      for (const Json item : items_of(reply, key)) read(item);
      token = string_or_empty(reply, "next-page-token");
      if (!seen.insert(token).second) throw CorruptFileError("it repeats a page");
    });
  } while (!token.empty());
}

void Connection::change(Call call, const std::function<bool()>& has_happened) const {
  if (takes_idempotency_keys_) call.headers["idempotency-key"] = time_ordered_uuid();
  run_once([&] { send(call); }, has_happened);
}

}  // namespace bergy::catalog::rest
