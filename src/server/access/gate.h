// Issues and verifies tokens, checks a request's origin, and tests its sender's grants.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

#include "server/access/accounts.h"
#include "server/access/object_ids.h"
#include "server/access/oidc.h"
#include "server/http/exchange.h"

namespace bergy::server {

/// What the database has on a caller.
struct Account {
  std::optional<std::string> secret_hash;
  std::vector<std::string> roles;
  /// Its own, and those of its groups and roles.
  std::vector<Grant> grants;
  std::chrono::steady_clock::time_point read_at;
};

/// The sender of one request. One thread at a time.
class Caller {
 public:
  /// A client, `oidc:USER`, or `anonymous` on a server without authentication.
  std::string name;
  /// From the provider's token, without their prefix.
  std::vector<std::string> groups;

 private:
  friend class Gate;
  /// Once it has been read for this request, it answers all that is asked, so a long listing reads it once.
  mutable std::shared_ptr<const Account> fresh_account_;
};

/// Decides who sent a request, and what they may do. Without authentication, everyone may do everything.
/// Safe to share between threads.
class Gate {
 public:
  Gate(const ServerOptions& options, std::shared_ptr<catalog::Database> database,
       const std::string& catalog_name, ObjectIds& ids);

  /// Keeps out web pages from elsewhere. Throws HttpError.
  void check_origin(const Request& request) const;
  /// Throws HttpError.
  Caller identify(const Request& request);
  /// The OAuth2 token route.
  Response issue_token(const Request& request);

  bool allows(const Caller& caller, const Namespace& name, Right right);
  /// For a table or a view. If only a grant on that very one allows it, `granted_id` gets its id.
  bool allows(const Caller& caller, const Identifier& name, Right right, std::string& granted_id);
  /// Whether a grant reaches the namespace, or is on something in or below it.
  bool may_see(const Caller& caller, const Namespace& name);

  /// Call before a table or view gives up its name, so that a grant that waited for it goes to no later one.
  void settle_grants(const Identifier& name);
  /// As the database has it during this request. It lasts until the next question about `caller`.
  const Account& fresh_account(const Caller& caller);
  /// Null without authentication.
  Accounts* accounts() { return accounts_ ? &*accounts_ : nullptr; }

 private:
  /// Believes a yes for a second, and a no only from the database.
  bool holds(const Caller& caller, const std::function<bool(const Account&)>& test);
  Caller verify(const std::string& token);

  const ServerOptions& options_;
  ObjectIds& ids_;
  std::optional<Accounts> accounts_;
  std::optional<OidcVerifier> oidc_;
  std::string signing_key_;
  std::mutex mutex_;
  /// By a caller's name and groups.
  std::map<std::pair<std::string, std::vector<std::string>>, std::shared_ptr<const Account>> known_;
};

bool is_loopback(std::string_view host);

}  // namespace bergy::server
