// Stores the server's clients, roles, grants and signing key in the catalog's database.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/access/grant.h"

namespace bergy::catalog {
class Database;
}

namespace bergy::server {

/// They are in the catalog's database, where every replica finds them. It asks no one for a right.
class Accounts {
 public:
  /// Creates its tables if they are missing.
  Accounts(std::shared_ptr<catalog::Database> database, std::string catalog_name);

  /// Gives the new secret, of which only a hash is stored. With `replace` the old one, and its tokens, stop
  /// working.
  std::string add_client(const std::string& id, bool replace);
  /// With its grants and memberships.
  void remove_client(const std::string& id);
  std::vector<std::string> clients() const;
  std::optional<std::string> secret_hash_of(const std::string& id) const;
  static std::string hash_of(std::string_view secret);

  /// Roles are named without their prefix. A member is any principal but a role.
  void add_role(const std::string& role);
  /// With its grants and memberships.
  void remove_role(const std::string& role);
  void add_member(const std::string& role, const std::string& member);
  void remove_member(const std::string& role, const std::string& member);
  /// Each with its members.
  std::map<std::string, std::vector<std::string>> roles() const;
  /// Those that have one of the principals as a member.
  std::vector<std::string> roles_of(const std::vector<std::string>& principals) const;

  /// Replaces the principal's right on the same namespace, table or view.
  void grant(const Grant& grant);
  /// Gives whether there was such a grant, with any right. Without an `object_id`, it removes those that were
  /// made under the object's name.
  bool revoke(const Grant& grant);
  /// Ties the grants that wait for this name to the table or view that has it now.
  void settle(const Identifier& name, const std::string& object_id);
  bool has_waiting_grants(const Identifier& name) const;
  /// Everyone's, without principals.
  std::vector<Grant> grants(const std::vector<std::string>& principals = {}) const;

  std::string signing_key();

 private:
  void transact(const std::function<void()>& work);
  bool has_role(const std::string& role) const;
  void require_principal(const std::string& principal) const;
  void remove_grants_of(const std::string& principal);

  std::shared_ptr<catalog::Database> database_;
  std::string catalog_;
};

}  // namespace bergy::server
