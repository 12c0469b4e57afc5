// Finds which of a catalog's tables and views keep files in a folder.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "bergy/engine/file_io.h"
#include "bergy/engine/metastore.h"

namespace bergy::catalog {

/// The folders that a catalog's tables and views use. Remembers them, so that a pass over every table reads
/// each file once. Safe to share between threads.
class FolderClaims {
 public:
  enum class Kind : uint8_t {
    /// Those that the metadata names, as with `write.data.path`.
    kOwn,
    /// Those outside a table's location that hold files which it has imported.
    kBorrowed
  };

  FolderClaims(Kind kind, std::shared_ptr<FileIO> io, std::string warehouse)
      : kind_(kind), io_(std::move(io)), warehouse_(std::move(warehouse)) {}

  /// Those of `entries` that use a folder that is, holds or lies in this one. It looks at those whose
  /// metadata is local, or in the same kind of store as the folder or the warehouse.
  std::vector<CatalogEntry> claimants_of(const std::string& folder, std::vector<CatalogEntry> entries);

 private:
  void read_missing(const std::vector<CatalogEntry>& entries);

  Kind kind_;
  std::shared_ptr<FileIO> io_;
  std::string warehouse_;
  std::mutex mutex_;
  /// By metadata location, with links followed. Nothing if it could not be read.
  std::map<std::string, std::optional<std::vector<std::string>>> folders_;
};

}  // namespace bergy::catalog
