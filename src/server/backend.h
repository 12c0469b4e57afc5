// Holds the catalog, caches and access control that every route works with.
#pragma once

#include <memory>
#include <optional>

#include "cloud/scoped_credentials.h"
#include "server/access/gate.h"
#include "server/client_settings.h"
#include "server/confinement.h"
#include "server/idempotency.h"
#include "server/metrics.h"
#include "server/signing/remote_signing.h"
#include "server/staged_folders.h"
#include "server/table_cache.h"

namespace bergy::server {

class Maintainer;
class StatusBoard;

/// What the routes share.
struct Backend {
  explicit Backend(ServerOptions given);
  ~Backend();

  ServerOptions options;
  catalog::SqlCatalogParts parts;
  std::shared_ptr<IdempotentDatabase> database;
  /// For namespaces too, since to other clients `default` is one like any other.
  std::unique_ptr<Metastore> pointers;
  Confinement confinement;
  std::shared_ptr<table::Catalog> catalog;
  /// For what a request writes before its own change, which alone may store its idempotency key.
  std::shared_ptr<table::Catalog> notes;
  TableCache tables;
  StagedFolders staged;
  ClientSettings client_settings;
  ObjectIds object_ids;
  Gate gate;
  std::optional<cloud::ScopedCredentials> sts;
  std::optional<RemoteSigning> signing;
  Metrics metrics;
  /// Held from the check that a folder is free until it is taken, and no longer: STS may be slow.
  std::mutex claiming;
  std::unique_ptr<StatusBoard> statuses;
  /// Null without `--maintain`. Last, since its thread uses the rest.
  std::unique_ptr<Maintainer> maintainer;
};

}  // namespace bergy::server
