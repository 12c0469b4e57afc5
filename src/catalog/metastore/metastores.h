// bergy's own Metastores, each as Java's catalog of that kind stores its pointers, and the errors that they
// share.
#pragma once

#include "base/formatted.h"
#include "bergy/engine/metastore.h"

namespace bergy::catalog {

class Database;

std::unique_ptr<Metastore> make_sql_metastore(std::shared_ptr<Database> database, std::string catalog_name);
/// It has no views.
std::unique_ptr<Metastore> make_glue_metastore(const Properties& properties);
std::unique_ptr<Metastore> make_hive_metastore(const std::string& uris, const Properties& properties);

[[noreturn]] inline void throw_name_taken(const CatalogEntry& entry) {
  throw AlreadyExistsError(formatted(
      "{} {} already exists", entry.kind == EntryKind::kView ? "view" : "table", entry.name.to_string()));
}

[[noreturn]] inline void throw_pointer_moved(const PointerSwap& swap) {
  throw StaleBaseError(formatted("another writer changed {}", swap.from.name.to_string()));
}

[[noreturn]] inline void throw_not_empty(const Namespace& name, const std::string& occupant) {
  throw NamespaceNotEmptyError(
      formatted("namespace {} is not empty: it holds {}", name.to_string(), occupant));
}

}  // namespace bergy::catalog
