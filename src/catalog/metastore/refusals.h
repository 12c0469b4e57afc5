// The errors that the SQL, Glue and Hive metastores word alike.
#pragma once

#include "base/formatted.h"
#include "bergy/engine/metastore.h"

namespace bergy::catalog {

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
