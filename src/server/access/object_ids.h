// Tells which table or view has a name now, for the grants that are on one.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "bergy/engine/metastore.h"
#include "table/catalog.h"

namespace bergy::server {

/// No table has the id of a view.
std::string object_id_of(const TableMetadata& table);
std::string object_id_of(const ViewMetadata& view);

/// Safe to share between threads. The catalog and the metastore must outlive it.
class ObjectIds {
 public:
  ObjectIds(table::Catalog& catalog, Metastore& pointers) : catalog_(catalog), pointers_(pointers) {}

  /// Nothing if the name is free. Throws if the metadata cannot be read.
  std::optional<std::string> of(const Identifier& name);
  /// The same, but nothing for one that is damaged or out of bounds, to which no grant of its own then leads.
  std::optional<std::string> if_readable(const Identifier& name);

 private:
  table::Catalog& catalog_;
  Metastore& pointers_;
  std::mutex mutex_;
  /// By metadata location.
  std::unordered_map<std::string, std::string> known_;
};

}  // namespace bergy::server
