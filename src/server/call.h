// Gives a route's handler its request, its caller and the common checks, and declares the routes.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/json.h"
#include "server/backend.h"

namespace bergy::server {

/// Parses a client's JSON for `read`. What is malformed, or not of the shape that `read` wants, is a 400.
void read_request_json(std::string_view json, const std::function<void(Json)>& read);

/// One request, on its way through a route.
class Call {
 public:
  Call(Backend& shared, const Request& received) : backend(shared), request(received) {}

  void read_body(const std::function<void(Json)>& read) const { read_request_json(request.body, read); }
  std::optional<std::string> parameter(std::string_view name) const;
  /// Throws 400 unless it is a number from `least`.
  std::optional<int64_t> number(std::string_view name, int64_t least) const;

  /// Throws 403.
  void require(Right right, const Namespace& scope) const;
  /// These throw 404, in Java's words.
  void require_namespace(const Namespace& wanted) const;
  CachedTablePtr require_table(const Identifier& table) const;
  /// Throws 409 if the name is taken, and 404 if its namespace is missing.
  void require_free(const Identifier& wanted, EntryKind kind) const;
  /// Where the namespace's new tables go: its `location`, or else its folder in the warehouse.
  std::string folder_of(const Namespace& wanted) const;
  /// For folders that the client chose. Only an admin of everything may leave the namespace's own folder.
  void check_folders(const Identifier& owner, const std::vector<std::string>& folders) const;

  /// One page of sorted names, by `pageToken` and `pageSize`, as the member `key`.
  Response page_of(std::string_view key, std::span<const std::string> names,
                   const std::function<void(JsonWriter&, const std::string&)>& write) const;

  Backend& backend;
  const Request& request;
  std::string principal;
  Properties query;
  /// From the path. `name.name` is empty on a namespace's routes.
  Identifier name;
  std::string plan_id;
  /// For the log: what was changed, and how.
  std::vector<std::string> subjects;
  std::vector<std::string> changes;
};

using Handler = Response (*)(Call&);

struct Route {
  std::string_view method;
  std::string_view path;
  Handler handle;
  /// What the caller needs on the namespace in the path. Without one, the handler decides.
  std::optional<Right> right;
  /// For a route that changes something: the answer to a request that has been carried out before.
  Handler replay = nullptr;
  bool needs_token = true;
};

std::vector<Route> namespace_routes();
std::vector<Route> table_routes();
std::vector<Route> commit_routes();
std::vector<Route> view_routes();
std::vector<Route> planning_routes();
/// All of the above, which `/v1/config` lists as its endpoints.
std::vector<Route> protocol_routes();
/// Configuration, tokens, health and metrics.
std::vector<Route> service_routes();
std::vector<Route> explorer_routes();

HttpError no_such(EntryKind kind, const Identifier& name);
inline Response replay_no_content(Call& /*call*/) { return no_content(); }

}  // namespace bergy::server
