// Stores the server's clients, their grants and its signing key in the catalog's database.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bergy/definitions.h"

namespace bergy::catalog {
class Database;
}

namespace bergy::server {

/// Each includes those before it.
enum class Right : uint8_t { kRead, kWrite, kAdmin };

std::string_view to_string(Right right);
/// Throws InvalidInputError.
Right parse_right(std::string_view text);

/// It reaches every namespace below its own; the root has no levels.
struct Grant {
  std::string principal;
  Namespace scope;
  Right right = Right::kRead;
};

/// Clients, grants and the key that signs tokens, in the catalog's database, where every replica finds them.
class Accounts {
 public:
  /// Creates its tables if they are missing.
  Accounts(std::shared_ptr<catalog::Database> database, std::string catalog_name);
  /// Throws InvalidInputError unless it is a SQL catalog.
  static Accounts of(const CatalogOptions& options);

  /// Gives the new secret, of which only a hash is stored. With `replace` the old one, and its tokens, stop
  /// working.
  std::string add_client(const std::string& id, bool replace);
  /// With its grants.
  void remove_client(const std::string& id);
  std::vector<std::string> clients() const;
  std::optional<std::string> secret_hash_of(const std::string& id) const;
  static std::string hash_of(std::string_view secret);

  /// The principal is a client, or `oidc:NAME`.
  void grant(const Grant& grant);
  void revoke(const std::string& principal, const Namespace& scope);
  /// Everyone's, without a principal.
  std::vector<Grant> grants(const std::optional<std::string>& principal = std::nullopt) const;

  std::string signing_key();

 private:
  void transact(const std::function<void()>& work);

  std::shared_ptr<catalog::Database> database_;
  std::string catalog_;
};

inline constexpr std::string_view kOidcPrefix = "oidc:";

}  // namespace bergy::server
