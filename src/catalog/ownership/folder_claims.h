// Finds which of a catalog's tables and views keep files in a folder.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/files/location.h"
#include "bergy/engine/metastore.h"

namespace bergy::catalog {

/// The neighbours of a name, which need not exist, without its own entry.
std::vector<CatalogEntry> other_entries(Metastore& metastore, const Identifier& name);

/// One of the entries whose folder is, holds or lies in this one, as their metadata locations show it. Reads
/// only the metadata files that seem to be in the way.
std::optional<Identifier> find_occupant(FileIO& io, const std::vector<CatalogEntry>& entries,
                                        const Location& folder);

/// For PointerSwap::check_folder. `io` must outlive it.
decltype(PointerSwap::check_folder) folder_check(FileIO& io, const Identifier& name,
                                                 const std::string& folder);

/// The folders that only the content of metadata files shows, as with `write.data.path`. Remembers them, so
/// that a pass over every table reads each file once. Safe to share between threads.
class FolderClaims {
 public:
  /// Called from several threads. A file for which it gives nothing claims nothing, and is read again next
  /// time.
  using Reader = std::function<std::optional<std::vector<std::string>>(const std::string& metadata_file)>;
  /// By metadata location, with links followed.
  using Claims = std::map<std::string, std::vector<Location>>;

  /// `warehouse` says how many files to read at once.
  FolderClaims(std::string warehouse, Reader read)
      : warehouse_(std::move(warehouse)), read_(std::move(read)) {}

  Claims of(const std::vector<CatalogEntry>& entries);

 private:
  std::string warehouse_;
  Reader read_;
  std::mutex mutex_;
  Claims known_;
};

}  // namespace bergy::catalog
