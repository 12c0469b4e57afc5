#include "catalog/rest/connection.h"

#include <algorithm>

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

constexpr const char* kDelegationHeader = "x-iceberg-access-delegation";
constexpr const char* kIdempotencyHeader = "idempotency-key";

/// Whether the server may have refused only because we asked for credentials.
bool may_refuse_delegation(const cloud::HttpResponse& response) {
  const int status = response.status;
  return status == 400 || status == 403 || status == 406 || status == 501 ||
         (status == 500 && response.body.find("credential vending") != std::string::npos);
}

/// A commit whose outcome is unknown is looked for next, and that too must wait as long as the server asks.
void wait_as_asked(const TransientError& error) {
  if (!error.busy || !error.busy->retry_after) return;
  try {
    cancellable_sleep(std::min<std::chrono::milliseconds>(*error.busy->retry_after, std::chrono::minutes(1)));
  } catch (const CancelledError&) {  // NOLINT(bugprone-empty-catch): the outcome must still be reported.
  }
}

/// What a server that lists no endpoints is taken to serve.
bool is_classic(std::string_view method, std::string_view route, const Service& service,
                const Properties& properties) {
  if (method == "HEAD" || route.ends_with("/credentials") || route.starts_with("/bergy/")) return false;
  if (route.find("view") == std::string_view::npos)
    return std::ranges::count(service.missing_routes, route) == 0;
  return bool_property(properties, "view-endpoints-supported", service.has_views);
}

std::string time_ordered_uuid() {
  const std::string time = formatted("{:012x}", now_ms());
  return formatted("{}-{}-7{}", time.substr(0, 8), time.substr(8), random_uuid().substr(15));
}

}  // namespace

Connection::Connection(const Properties& properties)
    : service_(&service_of(properties)), http_(std::make_shared<cloud::HttpClient>(properties)) {
  use(properties);
  authenticator_ = std::make_shared<Authenticator>(http_, properties);
  Call call{.method = "GET", .url = resolve("v1/config"), .advice = "check uri and warehouse"};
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
  if (service_->key.empty()) service_ = &service_of(properties_);
  // The server may have said how to sign in. But only the user may hand it a token for a whole cloud.
  if (signs_in_to_cloud(properties) || signs_in_to_cloud(properties_)) return;
  for (const std::string_view key : {"token", "credential", "oauth2-server-uri", "rest.auth.type",
                                     "rest.sigv4-enabled", "rest.signing-name", "rest.signing-region"}) {
    if (find_property(properties_, key) == find_property(properties, key)) continue;
    authenticator_ = std::make_shared<Authenticator>(http_, properties_);
    break;
  }
}

void Connection::use(const Properties& properties) {
  properties_ = properties;
  retries_ = RetryPolicy::from(
      properties, "rest",
      properties.contains("rest.client.max-retries") ? "rest.client.max-retries" : "rest.sigv4.max-retries");
  base_url_ = without_trailing_slashes(string_property(properties, "uri", ""));
}

bool Connection::serves(std::string_view method, std::string_view route) const {
  if (!endpoints_.empty()) return endpoints_.contains(formatted("{} /v1/{{prefix}}{}", method, route));
  return is_classic(method, route, *service_, properties_);
}

std::string Connection::encode(const Namespace& name) const {
  std::vector<std::string> levels;
  for (const std::string& level : name.levels) levels.push_back(percent_encode(level));
  return join(levels, string_property(properties_, "namespace-separator", "%1F"));
}

std::string Connection::resolve(const std::string& path) const { return cloud::resolve_url(base_url_, path); }

std::shared_ptr<Authenticator> Connection::authenticator_for(const std::string& token) const {
  if (token.empty() || token == string_property(properties_, "token", "") || signs_in_to_cloud(properties_))
    return nullptr;
  return std::make_shared<Authenticator>(http_, properties_, token);
}

std::string Connection::url_of(const Call& call) const {
  std::string url = call.url;
  if (url.empty()) {
    if (!serves(call.method, call.route)) {
      throw UnsupportedError(formatted("{} at {} does not serve {} {}{}{}", service_->name,
                                       cloud::printable_url(base_url_), call.method, call.route,
                                       call.advice.empty() ? "" : "; ", call.advice));
    }
    std::string path(call.route);
    const std::string name = percent_encode(call.subject.name);
    for (const auto& [hole, value] :
         {std::pair<std::string_view, std::string>{"{namespace}", encode(call.subject.parent)},
          {"{table}", name},
          {"{view}", name},
          {"{plan-id}", percent_encode(call.plan_id)}}) {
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

cloud::HttpResponse Connection::exchange(const Call& call, cloud::HttpRequest& request) const {
  const Authenticator& authenticator = call.authenticator ? *call.authenticator : *authenticator_;
  authenticator.authorize(request);
  cloud::HttpResponse response = http_->send(request);
  if ((response.status == 401 || response.status == 419) && authenticator.forget_token_of(request)) {
    authenticator.authorize(request);
    response = http_->send(request);
  }
  return response;
}

/// The specification lets a server ignore the header. But some refuse a list in it, and others refuse the
/// header when they have no credentials to give.
cloud::HttpResponse Connection::exchange_for_access(const Call& call, cloud::HttpRequest& request) const {
  const bool signs = service_->signs_on_request || (!endpoints_.empty() && serves("POST", kSignRoute));
  request.headers[kDelegationHeader] = signs ? "vended-credentials,remote-signing" : "vended-credentials";
  cloud::HttpResponse first = exchange(call, request);
  if (!may_refuse_delegation(first)) return first;
  request.headers.erase(kDelegationHeader);
  // Under the same key, the server would repeat its answer.
  if (request.headers.contains(kIdempotencyHeader)) request.headers[kIdempotencyHeader] = time_ordered_uuid();
  const cloud::HttpResponse second = exchange(call, request);
  // Polaris creates the table before it finds that it has no credentials for it.
  if (first.status == 400 && second.status == 409)
    throw cloud::LostReplyError(
        formatted("{} may have carried out the request that it refused", service_->name));
  const bool misses_header =
      second.status == 400 && to_lower(second.body).find("delegation") != std::string::npos;
  return misses_header ? first : second;
}

cloud::HttpResponse Connection::send(const Call& call, const ReplyReader& read) const {
  cloud::HttpRequest request{
      .method = std::string(call.method), .url = url_of(call), .headers = call.headers, .body = call.body};
  request.headers["accept"] = "application/json";
  if (!call.body.empty()) request.headers["content-type"] = "application/json";
  for (const auto& [name, value] : properties_under(properties_, "header."))
    request.headers[to_lower(name)] = value;
  const bool negotiates = call.asks_for_access && !request.headers.contains(kDelegationHeader);
  std::erase_if(request.headers, [](const auto& header) { return header.second.empty(); });

  cloud::HttpResponse response = negotiates ? exchange_for_access(call, request) : exchange(call, request);
  if (response.status == 304 && call.headers.contains("if-none-match")) return response;
  const bool advises = response.status != 403 || call.advises_when_forbidden;
  if (is_refusal(response)) throw_refusal(service_->name, request, response, advises ? call.advice : "");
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
  with_retries(retries_, [&] { response = send(call, read); });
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
      if (reply.find("error")) throw CorruptFileError("it holds an error in place of a list");
      for (const Json item : items_of(reply, key)) read(item);
      token = string_or_empty(reply, "next-page-token");
      if (!seen.insert(token).second) throw CorruptFileError("it repeats a page");
    });
  } while (!token.empty());
}

void Connection::change(Call call, const std::function<bool()>& has_happened, const ReplyReader& read) const {
  if (takes_idempotency_keys_) call.headers[kIdempotencyHeader] = time_ordered_uuid();
  run_once([&] { send(call, read); }, has_happened, retries_);
}

cloud::HttpResponse Connection::commit(const Call& call, const ReplyReader& read) const {
  cloud::HttpResponse response;
  const auto request = [&] {
    try {
      response = send(call, read);
    } catch (const cloud::LostReplyError& error) {
      wait_as_asked(error);
      throw;
    }
  };
  run_commit_request(request, retries_);
  return response;
}

}  // namespace bergy::catalog::rest
