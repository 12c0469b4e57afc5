// Keeps each table's status between requests, so that only tables that have changed are read again.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "maintain/status.h"
#include "server/maintenance/guarded_catalog.h"

namespace bergy::server {

/// Safe to share between threads.
class StatusBoard {
 public:
  /// Both must outlive it.
  StatusBoard(const catalog::SqlCatalogParts& parts, Confinement& confinement)
      : parts_(parts), catalogs_(parts, confinement) {}

  /// In order of name, with the damage that maintenance has met and the writers that it waits for. The
  /// identities are as in RowsByIdentity.
  std::vector<maintain::LastingStatus> statuses(const std::function<bool(const Identifier&)>& is_wanted);

 private:
  struct Known {
    std::string metadata_location;
    std::string policies_digest;
    /// Files can be lost, or put back, without a commit.
    int64_t good_until_ms = 0;
    maintain::LastingStatus status;
  };

  const catalog::SqlCatalogParts& parts_;
  GuardedCatalogs catalogs_;
  std::mutex mutex_;
  std::map<Identifier, Known> known_;
};

}  // namespace bergy::server
