#include "server/backend.h"

#include "catalog/metastore/metastores.h"
#include "catalog/sql/catalog_rows.h"
#include "server/maintenance/maintainer.h"
#include "server/maintenance/status_board.h"
#include "table/evolve/catalog_rules.h"
#include "table/evolve/settings.h"

namespace bergy::server {
namespace {

catalog::SqlCatalogParts prepared_parts(const ServerOptions& options) {
  catalog::SqlCatalogParts parts = catalog::sql_catalog_parts(options.catalog);
  if (parts.warehouse.empty()) throw InvalidInputError("the server needs a warehouse; give --warehouse");
  catalog::CatalogRows(parts.database, parts.name).create_tables_if_missing();
  return parts;
}

}  // namespace

Backend::Backend(ServerOptions given)
    : options(std::move(given)),
      parts(prepared_parts(options)),
      database(std::make_shared<IdempotentDatabase>(parts.database)),
      pointers(catalog::make_sql_metastore(database, parts.name)),
      confinement(parts, options.allowed_roots, *pointers),
      catalog(catalog::open({parts.name, database, parts.warehouse, parts.properties}, confinement.io())),
      notes(catalog::open(parts, confinement.io())),
      tables(*catalog),
      staged(parts.database, parts.name),
      client_settings(parts.properties, !options.sts_role.empty() || options.signs_requests),
      object_ids(*catalog, *pointers),
      gate(options, parts.database, parts.name, object_ids) {
  catalog->trust_folders(confinement.roots());
  catalog->take_table_rules(parts.properties);
  table::check_settings(table::with_catalog_rules(catalog->table_rules(), {}));
  if (!options.sts_role.empty()) sts.emplace(parts.properties, options.sts_role);
  if (options.signs_requests) signing.emplace(parts.properties, client_settings.with_s3_keys, *pointers);
  statuses = std::make_unique<StatusBoard>(parts, confinement);
  if (options.maintenance.is_enabled) maintainer = std::make_unique<Maintainer>(*this);
}

Backend::~Backend() = default;

}  // namespace bergy::server
