// The catalog as maintenance uses it: each table is confined to its own files, and a commit can be vetoed.
#pragma once

#include <functional>
#include <memory>

#include "catalog/open.h"
#include "server/confinement.h"

namespace bergy::server {

/// Safe to share between threads.
class GuardedCatalogs {
 public:
  GuardedCatalogs(const catalog::SqlCatalogParts& parts, Confinement& confinement);

  /// It can only load tables and commit to them. `guard`, which may be empty, is called in the database's
  /// transaction that swaps a pointer, with other writers kept out, and may throw.
  std::shared_ptr<table::Catalog> with_guard(std::function<void()> guard = {}) const;

 private:
  Confinement& confinement_;
  std::shared_ptr<table::Catalog> catalog_;
};

}  // namespace bergy::server
