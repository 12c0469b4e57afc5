#include "table/hive_tables.h"

#include "base/formatted.h"

namespace bergy::table {

std::optional<HiveTable> find_hive_table(Catalog& catalog, const Identifier& name) {
  const auto [owner, inner] = catalog.route(name);
  HiveTables* const hive = owner.traits().hive_tables;
  return hive != nullptr ? hive->find_hive_table(inner) : std::nullopt;
}

void set_hive_table_aside(Catalog& catalog, const Identifier& name, const std::optional<Identifier>& to) {
  const auto [owner, inner] = catalog.route(name);
  const auto inner_to = to ? std::optional(catalog.route_beside(name, *to)) : std::nullopt;
  HiveTables* const hive = owner.traits().hive_tables;
  if (hive == nullptr || !hive->set_hive_table_aside(inner, inner_to))
    throw NotFoundError(formatted("{} is no table of Hive's", inner.to_string()));
}

}  // namespace bergy::table
