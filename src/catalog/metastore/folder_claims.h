#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/metastore/pointers.h"
#include "storage/file_io.h"

namespace bergy::catalog {

/// The folders that the metadata of a catalog's tables and views names, as with `write.data.path`.
/// Remembers them, so that a pass over every table reads each file once. Safe to share between threads.
class FolderClaims {
 public:
  FolderClaims(std::shared_ptr<storage::FileIO> io, std::string warehouse)
      : io_(std::move(io)), warehouse_(std::move(warehouse)) {}

  /// Those of `entries` that name a folder that is, holds or lies in this one. It looks at those whose
  /// metadata is local, or in the same kind of store as the folder or the warehouse.
  std::vector<CatalogEntry> claimants_of(const std::string& folder, std::vector<CatalogEntry> entries);

 private:
  void read_missing(const std::vector<CatalogEntry>& entries);

  std::shared_ptr<storage::FileIO> io_;
  std::string warehouse_;
  std::mutex mutex_;
  /// By metadata location, with links followed.
  std::map<std::string, std::vector<std::string>> folders_;
};

}  // namespace bergy::catalog
