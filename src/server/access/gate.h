// Issues and verifies tokens, checks a request's origin, and tests its sender's grants.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

#include "server/access/accounts.h"
#include "server/access/oidc.h"
#include "server/http/exchange.h"

namespace bergy::server {

/// Decides who sent a request, and what they may do. Without authentication, everyone may do everything.
/// Safe to share between threads.
class Gate {
 public:
  Gate(const ServerOptions& options, std::shared_ptr<catalog::Database> database,
       const std::string& catalog_name);

  /// Keeps out web pages from elsewhere. Throws HttpError.
  void check_origin(const Request& request) const;
  /// The principal. Throws HttpError.
  std::string identify(const Request& request);
  /// The OAuth2 token route.
  Response issue_token(const Request& request);

  bool allows(const std::string& principal, const Namespace& name, Right right);
  /// Whether a grant reaches the namespace, or lies below it.
  bool may_see(const std::string& principal, const Namespace& name);

 private:
  struct Account {
    std::optional<std::string> secret_hash;
    std::vector<Grant> grants;
    std::chrono::steady_clock::time_point read_at;
  };

  /// Believes a yes for a second, and a no only from the database.
  bool holds(const std::string& principal, const std::function<bool(const Account&)>& test);
  std::string verify(const std::string& token);

  const ServerOptions& options_;
  std::optional<Accounts> accounts_;
  std::optional<OidcVerifier> oidc_;
  std::string signing_key_;
  std::mutex mutex_;
  std::map<std::string, Account> known_;
};

bool is_loopback(std::string_view host);

}  // namespace bergy::server
