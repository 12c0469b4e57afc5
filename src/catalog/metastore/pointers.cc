#include "catalog/metastore/pointers.h"

#include "base/formatted.h"
#include "table/catalog.h"

namespace bergy::catalog {

void throw_name_taken(const CatalogEntry& entry) {
  throw AlreadyExistsError(formatted(
      "{} {} already exists", entry.kind == EntryKind::kView ? "view" : "table", entry.name.to_string()));
}

void throw_pointer_moved(const PointerSwap& swap) {
  throw table::StaleBaseError(formatted("another writer changed {}", swap.from.name.to_string()));
}

void throw_not_empty(const Namespace& name, const std::string& occupant) {
  throw table::NamespaceNotEmptyError(
      formatted("namespace {} is not empty: it holds {}", name.to_string(), occupant));
}

std::vector<CatalogEntry> Pointers::all_entries() {
  std::vector<CatalogEntry> entries;
  for (const Namespace& parent : namespaces()) {
    for (CatalogEntry& entry : entries_in(parent)) entries.push_back(std::move(entry));
  }
  return entries;
}

void Pointers::set_hive_table_aside(const Identifier& name, const std::optional<Identifier>& /*to*/) {
  throw NotFoundError(formatted("{} is no table of Hive's", name.to_string()));
}

}  // namespace bergy::catalog
