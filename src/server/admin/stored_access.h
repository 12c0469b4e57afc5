// Carries out changes to access in the database, and relates grants to what the catalog has.
#pragma once

#include "server/access/accounts.h"
#include "server/access/object_ids.h"
#include "server/admin/administration.h"

namespace bergy::server {

/// It asks no one for a right. What it is given must outlive it.
class StoredAccess {
 public:
  StoredAccess(Accounts& accounts, Metastore& pointers, ObjectIds& ids)
      : accounts_(accounts), pointers_(pointers), ids_(ids) {}

  /// If the grant has an `object_id`, the change touches only grants on that table or view.
  AccessResult apply(const AccessChange& change);
  /// Finds what has become of each.
  std::vector<ListedGrant> describe(const std::vector<Grant>& grants);
  AccessList list();

 private:
  AccessResult grant(Grant grant);
  void revoke(Grant grant);
  bool has_namespace(const Namespace& name);

  Accounts& accounts_;
  Metastore& pointers_;
  ObjectIds& ids_;
};

}  // namespace bergy::server
