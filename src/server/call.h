// Gives a route's handler its request, its caller and the common checks, and declares the routes.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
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

  /// Whether the caller has the right on the namespace, or on the table or view, by a grant of any kind. A
  /// handler that lists tables asks this of each.
  bool may(Right right, const Namespace& scope) const { return backend.gate.allows(caller, scope, right); }
  bool may(Right right, const Identifier& object) const;
  /// Whether the caller has any right on the namespace, or on anything in or below it.
  bool may_see(const Namespace& scope) const { return backend.gate.may_see(caller, scope); }
  /// These throw 403.
  void require(Right right, const Namespace& scope) const;
  void require(Right right, const Identifier& object) const;
  /// The id of the table or view that had this name, if `may` said yes only by a grant on it. Else empty.
  std::string granted_id(const Identifier& object) const;
  /// Throws 403 if another table or view has taken the name since then. `require_table` calls it.
  void require_granted(const Identifier& object, const std::string& id) const;

  /// These throw 404, in Java's words.
  void require_namespace(const Namespace& wanted) const;
  CachedTablePtr require_table(const Identifier& table) const;
  /// Throws 409 if the name is taken, and 404 if its namespace is missing.
  void require_free(const Identifier& wanted, EntryKind kind) const;
  /// Where the namespace's new tables go: its `location`, or else its folder in the warehouse.
  std::string folder_of(const Namespace& wanted) const;
  /// For folders that the client chose, which takes `write` on the namespace. Only an admin of everything may
  /// leave the namespace's own folder.
  void check_folders(const Identifier& owner, const std::vector<std::string>& folders,
                     Confinement::Use use = Confinement::Use::kNew) const;

  /// One page of sorted names, by `pageToken` and `pageSize`, as the member `key`.
  Response page_of(std::string_view key, std::span<const std::string> names,
                   const std::function<void(JsonWriter&, const std::string&)>& write) const;

  Backend& backend;
  const Request& request;
  Caller caller;
  Properties query;
  /// From the path. `name.name` is empty on a namespace's routes.
  Identifier name;
  std::string plan_id;
  /// For the log: what was changed, and how.
  std::vector<std::string> subjects;
  std::vector<std::string> changes;
  /// When its work is stopped. Any thread may read it.
  std::atomic<std::chrono::steady_clock::time_point> deadline = std::chrono::steady_clock::time_point::max();

 private:
  mutable std::map<Identifier, std::string> granted_ids_;
};

using Handler = Response (*)(Call&);

struct Route {
  std::string_view method;
  std::string_view path;
  Handler handle;
  /// What the caller needs on the table or view in the path, or else on its namespace. Without one, the
  /// handler decides.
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
std::vector<Route> signing_routes();
std::vector<Route> undrop_routes();
/// All of the above, which `/v1/config` lists as its endpoints.
std::vector<Route> protocol_routes();
/// Configuration, tokens, health and metrics.
std::vector<Route> service_routes();
std::vector<Route> access_routes();
std::vector<Route> explorer_routes();

HttpError no_such(EntryKind kind, const Identifier& name);
inline Response replay_no_content(Call& /*call*/) { return no_content(); }

}  // namespace bergy::server
