// What a Metastore does where it overrides nothing.
#include "bergy/engine/metastore.h"

#include "base/formatted.h"
#include "bergy/engine/namespaces.h"

namespace bergy {

void Metastore::rename(const CatalogEntry& entry, const Identifier& /*to*/) {
  throw UnsupportedError(formatted("this catalog cannot rename {}", entry.name.to_string()));
}

std::vector<Namespace> Metastore::namespaces() { return {default_namespace()}; }

std::optional<Properties> Metastore::find_namespace(const Namespace& name) {
  return name == default_namespace() ? std::optional(Properties()) : std::nullopt;
}

void Metastore::create_namespace(const Namespace& name, const Properties& /*properties*/) {
  throw UnsupportedError(formatted("this catalog cannot create the namespace {}", name.to_string()));
}

void Metastore::update_namespace(const Namespace& name, const Properties& /*updates*/,
                                 const std::vector<std::string>& /*removals*/) {
  throw UnsupportedError(formatted("this catalog cannot store properties of {}", name.to_string()));
}

void Metastore::drop_namespace(const Namespace& name) {
  throw UnsupportedError(formatted("this catalog cannot drop the namespace {}", name.to_string()));
}

std::vector<CatalogEntry> Metastore::all_entries() {
  std::vector<CatalogEntry> entries;
  for (const Namespace& parent : namespaces()) {
    for (CatalogEntry& entry : entries_in(parent)) entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace bergy
