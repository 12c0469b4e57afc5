// Changes and lists the server's clients, roles and grants, in its database or through its routes.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "bergy/definitions.h"
#include "server/access/grant.h"

namespace bergy::server {

struct AccessChange {
  /// `add-client`, `new-secret`, `remove-client`, `add-role`, `remove-role`, `add-member`, `remove-member`,
  /// `grant` or `revoke`.
  std::string action;
  /// Its principal is also the client or the member. The rest is for the last two actions.
  Grant grant;
  std::string role;

  bool is_about_grant() const { return action == "grant" || action == "revoke"; }
};

struct AccessResult {
  /// `NAME:SECRET`, of a new client or secret.
  std::string credential;
  std::string warning;
};

struct ListedGrant {
  /// With the name that its table or view has now, and no id.
  Grant grant;
  /// `waiting` if what it names does not exist yet, `gone` if its table or view has left the namespace, or
  /// empty.
  std::string state;
};

struct AccessList {
  std::vector<std::string> clients;
  /// Each with its members.
  std::map<std::string, std::vector<std::string>> roles;
  std::vector<ListedGrant> grants;
};

class Administration {
 public:
  virtual ~Administration() = default;

  /// For a SQL catalog it works on the database, with every right. For a REST catalog it asks that server.
  /// Throws InvalidInputError for any other kind.
  static std::unique_ptr<Administration> open(const CatalogOptions& options);

  virtual AccessResult apply(const AccessChange& change) = 0;
  virtual AccessList list() = 0;
};

}  // namespace bergy::server
