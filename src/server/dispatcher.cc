#include "server/dispatcher.h"

#include <algorithm>
#include <chrono>

#include "base/formatted.h"
#include "base/master_key_error.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/spec/value_text.h"
#include "catalog/rest/view_updates.h"

namespace bergy::server {
namespace {

/// Call in a catch block.
HttpError as_http_error() {
  try {
    throw;
  } catch (const HttpError& error) {
    return error;
  } catch (const NamespaceNotEmptyError& error) {
    return {409, "NamespaceNotEmptyException", error.what()};
  } catch (const catalog::rest::RepeatedDialectError& error) {
    return {400, "IllegalArgumentException", error.what()};
  } catch (const InvalidInputError& error) {
    return bad_request(error.what());
  } catch (const UnsupportedError& error) {
    return bad_request(error.what());
  } catch (const AlreadyExistsError& error) {
    return {409, "AlreadyExistsException", error.what()};
  } catch (const ConflictError& error) {
    return {409, "CommitFailedException", error.what()};
  } catch (const NotFoundError& error) {
    return {404, "NotFoundException", error.what()};
  } catch (const MasterKeyError& error) {
    // A client would send a 500 again, and take a 400 for a fault of the table.
    return forbidden(formatted("this needs the table's key on the server: {}", error.what()));
  } catch (const CommitUnknownError& error) {
    return {500, "CommitStateUnknownException", error.what()};
  } catch (const CancelledError&) {
    return {503, "ServiceUnavailableException", "the server is shutting down"};
  } catch (const std::exception& error) {
    return {500, "InternalServerError", error.what()};
  }
}

}  // namespace

Response or_refusal(const std::function<Response()>& act) {
  try {
    return act();
  } catch (const std::exception&) {
    return as_http_error().response();
  }
}

namespace {

bool is_placeholder(const std::string& segment) { return segment.starts_with('{'); }

/// Those who watch a server must hear from it most when it is busy.
bool is_for_monitoring(const Route& route) {
  return route.path == "/health" || route.path == "/ready" || route.path == "/metrics";
}

bool is_load(const Call& call, const Route& route) {
  return route.right == Right::kRead && !call.name.name.empty() && route.method != "HEAD" &&
         route.method != "DELETE" && !route.path.ends_with("/metrics") && !route.path.ends_with("/sign");
}

/// Nothing has been begun, so a client may send even a commit again, as Java does when it sees Retry-After.
Response too_busy(const RequestLimits& limits) {
  Response response =
      HttpError(503, "ServiceUnavailableException",
                formatted("the server is working on {} requests, which is its limit (--max-requests). "
                          "This one was not begun; send it again",
                          limits.at_once))
          .response();
  response.headers["Retry-After"] = "1";
  return response;
}

/// A change may have landed just as its time ran out. Clients take a 503 for an unknown outcome, and keep
/// their files. It must have no Retry-After: a commit that was sent again would lose to itself, and get the
/// 409 on which clients delete them.
Response out_of_time(const RequestLimits& limits, const Route& route) {
  return HttpError(
             503, "ServiceUnavailableException",
             formatted(
                 "the request took more than {} seconds, which is the server's limit (--request-timeout){}",
                 std::chrono::duration<double>(limits.time).count(),
                 route.replay != nullptr ? ". The change may or may not have been made" : ""))
      .response();
}

}  // namespace

Dispatcher::Dispatcher(Backend& backend) : backend_(backend), admission_(backend.options.request_limits) {
  for (const auto& routes : {protocol_routes(), service_routes(), access_routes(), explorer_routes()}) {
    for (const Route& route : routes) entries_.push_back({route, split(route.path, '/')});
  }
}

std::vector<Route> Dispatcher::routes() const {
  std::vector<Route> all;
  for (const Entry& entry : entries_) all.push_back(entry.route);
  return all;
}

const Route& Dispatcher::find_route(Call& call) const {
  const std::string_view target = call.request.target;
  const size_t question = target.find('?');
  // Split before decoding, since a name may hold a slash.
  const std::vector<std::string> segments = split(target.substr(0, question), '/');
  const auto fits = [](const std::string& wanted, const std::string& given) {
    return is_placeholder(wanted) ? !given.empty() : wanted == given;
  };
  bool has_other_method = false;
  for (const auto& [route, pattern] : entries_) {
    if (!std::ranges::equal(pattern, segments, fits)) continue;
    has_other_method = true;
    if (route.method != call.request.method) continue;
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] == "{namespace}") {
        call.name.parent = Namespace(split(url_decode(segments[i]), '\x1f'));
      } else if (is_placeholder(pattern[i])) {
        (pattern[i] == "{plan-id}" ? call.plan_id : call.name.name) = url_decode(segments[i]);
      }
    }
    if (question != std::string_view::npos) call.query = parse_form(target.substr(question + 1));
    return route;
  }
  if (has_other_method)
    throw HttpError(405, "UnsupportedOperationException", "this route does not take that method");
  throw HttpError(404, "NotFoundException", "there is no such route; /v1/config lists them");
}

Response Dispatcher::run(Call& call, const Route& route) const {
  if (route.needs_token) call.caller = backend_.gate.identify(call.request);
  if (route.right && call.name.name.empty()) call.require(*route.right, call.name.parent);
  if (route.right && !call.name.name.empty()) call.require(*route.right, call.name);
  if (route.replay == nullptr) return route.handle(call);
  return backend_.database->once(
      call.caller.name, call.request, [&] { return or_refusal([&] { return route.handle(call); }); },
      [&] { return route.replay(call); });
}

Response Dispatcher::run_limited(Call& call, const Route& route) {
  const RequestLimits& limits = backend_.options.request_limits;
  call.deadline = std::chrono::steady_clock::now() + limits.time;
  std::optional<Admission::Ticket> ticket;
  if (!is_for_monitoring(route) && !ticket.emplace(admission_).is_admitted()) return too_busy(limits);
  std::atomic<bool> was_stopped = false;
  const CancelScope scope([&] {
    if (std::chrono::steady_clock::now() >= call.deadline.load()) was_stopped = true;
    return was_stopped.load();
  });
  Response response = or_refusal([&] { return run(call, route); });
  // Work that was stopped can fail in any way, also with an error that says that nothing has changed.
  return was_stopped && response.status >= 400 ? out_of_time(limits, route) : std::move(response);
}

Response Dispatcher::answer(const Request& request) noexcept {
  const auto start = std::chrono::steady_clock::now();
  Call call(backend_, request);
  const Route* route = nullptr;
  Response response = or_refusal([&] {
    backend_.gate.check_origin(request);
    route = &find_route(call);
    return run_limited(call, *route);
  });
  backend_.metrics.count_request(route != nullptr ? route->method : "",
                                 route != nullptr ? route->path : "unknown", response.status,
                                 std::chrono::steady_clock::now() - start);
  try {
    log(call, route, response);
  } catch (const std::exception&) {
    // A log that cannot be written must not hide from a client that its commit has landed.
  }
  return response;
}

void Dispatcher::log(const Call& call, const Route* route, const Response& response) const {
  const bool is_wanted = route != nullptr && (route->replay != nullptr || !call.changes.empty() ||
                                              (backend_.options.logs_loads && is_load(call, *route)));
  if (!backend_.options.log ||
      (!is_wanted && response.status != 401 && response.status != 403 && response.status < 500))
    return;
  std::vector<std::string> subjects = call.subjects;
  if (subjects.empty() && !call.name.parent.levels.empty())
    subjects.push_back(call.name.name.empty() ? call.name.parent.to_string() : call.name.to_string());
  JsonWriter out;
  out.begin_object()
      .key("time")
      .string(to_text(now_ms() * 1000, types::timestamptz()))
      .key("principal")
      .string(call.caller.name);
  if (route != nullptr) out.key("method").string(route->method).key("route").string(route->path);
  out.key("subjects")
      .strings(subjects)
      .key("changes")
      .strings(call.changes)
      .key("status")
      .integer(response.status);
  if (response.status >= 400) out.key("reply").raw(response.body);
  backend_.options.log(out.end_object().finish());
}

}  // namespace bergy::server
