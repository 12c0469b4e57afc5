// Keeps tables' metadata parsed between requests, and has commits to one table take turns.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "table/catalog.h"

namespace bergy::server {

struct CachedTable {
  TableState state;
  std::string metadata_json;
  std::string etag;
};
using CachedTablePtr = std::shared_ptr<const CachedTable>;

/// The version of each table that was seen last, parsed and as JSON. The database stays the truth.
/// Safe to share between threads.
class TableCache {
 public:
  explicit TableCache(table::Catalog& catalog) : catalog_(catalog) {}

  /// The current version, or null.
  CachedTablePtr load(const Identifier& name);
  /// A version that may be out of date, for a commit, whose swap will tell.
  CachedTablePtr guess(const Identifier& name);
  CachedTablePtr remember(const Identifier& name, TableState state);

  /// Commits to one table take turns here, which costs less than losing races in the database.
  std::mutex& turn_for(const Identifier& name);

 private:
  CachedTablePtr known(const Identifier& name);

  table::Catalog& catalog_;
  std::mutex mutex_;
  std::map<Identifier, CachedTablePtr> tables_;
  size_t bytes_ = 0;
  std::array<std::mutex, 256> turns_;
};

}  // namespace bergy::server
