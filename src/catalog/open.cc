#include "catalog/open.h"

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/engine/configuration.h"
#include "bergy/engine/registry.h"
#include "bergy/storage/stores.h"
#include "catalog/description.h"
#include "catalog/directory/directory_catalog.h"
#include "catalog/known_settings.h"
#include "catalog/metastore/metastore_catalog.h"
#include "catalog/metastore/metastores.h"
#include "catalog/ownership/ownership.h"
#include "catalog/rest/rest_catalog.h"
#include "catalog/rest/services.h"
#include "catalog/sql/catalog_rows.h"
#include "catalog/sql/postgres.h"
#include "catalog/sql/sqlite.h"
#include "cloud/configured_keys.h"
#include "storage/keys/key_services.h"

namespace bergy::catalog {
namespace {

constexpr std::string_view kUriAdvice =
    "give sqlite:FILE, dir:FOLDER, postgresql://..., https://..., thrift://... or glue:";

std::optional<std::string> after_prefix(const std::string& uri, std::string_view prefix) {
  if (!to_lower(uri).starts_with(prefix)) return std::nullopt;
  if (uri.size() == prefix.size()) throw InvalidInputError(formatted("the catalog {} needs a path", uri));
  return uri.substr(prefix.size());
}

std::optional<std::string> sqlite_file(const std::string& uri) {
  // PyIceberg's spelling, where a fourth slash makes the path absolute, and JDBC's.
  for (const std::string_view prefix : {"sqlite:///", "sqlite:", "jdbc:sqlite:"}) {
    const auto path = after_prefix(uri, prefix);
    if (path) return *path == kInMemory ? *path : absolute_location(*path);
  }
  return std::nullopt;
}

/// The caller's own storage gets the key service of the properties, unless it has one.
std::shared_ptr<FileIO> with_configured_keys(std::shared_ptr<FileIO> io, const Properties& properties) {
  if (!io || io->key_service()) return io;
  return joined_with_keys(std::move(io), cloud::configured_key_service(properties));
}

std::shared_ptr<table::Catalog> open_by_kind(const CatalogOptions& options, std::shared_ptr<FileIO> io) {
  const Description catalog(options);
  warn_of_ignored_settings(catalog.properties);
  io = with_configured_keys(std::move(io), catalog.properties);
  const CatalogKind kind = catalog.kind();
  if (kind == CatalogKind::kRest) {
    if (catalog.uri.empty() && !rest::names_table_bucket(catalog.properties))
      throw InvalidInputError(formatted("the REST catalog {} needs a uri", catalog.name));
    return make_rest_catalog(catalog.name, catalog.properties, std::move(io));
  }
  if (!io) io = make_file_io(catalog.properties);
  if (kind == CatalogKind::kSql) return open(sql_catalog_parts(options), std::move(io));
  if (kind == CatalogKind::kDirectory) {
    const std::string folder = after_prefix(catalog.uri, "dir:").value_or(catalog.warehouse);
    if (folder.empty())
      throw InvalidInputError(formatted("the directory catalog {} needs a warehouse", catalog.name));
    return make_directory_catalog(catalog.name, absolute_location(folder), std::move(io));
  }
  auto metastore = kind == CatalogKind::kGlue ? make_glue_metastore(catalog.properties)
                                              : make_hive_metastore(catalog.uri, catalog.properties);
  return make_metastore_catalog(catalog.name, std::move(metastore), catalog.warehouse, std::move(io), "",
                                DropRules::from(catalog.properties));
}

std::shared_ptr<table::Catalog> with_trusted_folders(std::shared_ptr<table::Catalog> catalog,
                                                     const Properties& properties) {
  std::vector<std::string> trusted;
  for (const std::string& part : split(string_property(properties, kTrustedFoldersProperty, ""), ',')) {
    const std::string_view folder = trim(part);
    if (!folder.empty()) trusted.push_back(absolute_location(folder));
  }
  catalog->trust_folders(std::move(trusted));
  catalog->take_table_rules(properties);
  return catalog;
}

}  // namespace

SqlCatalogParts sql_catalog_parts(const CatalogOptions& options) {
  const Description catalog(options);
  warn_of_ignored_settings(catalog.properties);
  if (catalog.kind() != CatalogKind::kSql)
    throw InvalidInputError("this needs a SQL catalog: sqlite:FILE or postgresql://...");
  if (is_postgres(catalog.uri))
    return {catalog.name, open_postgres(catalog.uri, catalog.properties), catalog.absolute_warehouse(),
            catalog.properties};
  const std::optional<std::string> file = sqlite_file(catalog.uri);
  if (!file && !catalog.uri.empty()) {
    // Only the scheme is shown, since the rest may hold a password.
    const std::string scheme = catalog.uri.substr(0, catalog.uri.find(':'));
    if (!scheme_of(catalog.uri).empty())
      throw UnsupportedError(formatted("{} catalogs are not supported; {}", scheme, kUriAdvice));
    throw InvalidInputError(formatted("'{}' names no catalog; {}", scheme, kUriAdvice));
  }
  if (file == kInMemory) {
    if (catalog.warehouse.empty())
      throw InvalidInputError("a catalog in memory needs a warehouse, for the files of its tables");
    return {catalog.name, open_sqlite(*file), catalog.absolute_warehouse(), catalog.properties};
  }
  const std::string warehouse = !catalog.warehouse.empty()
                                    ? catalog.absolute_warehouse()
                                    : absolute_location(file ? parent_of(*file) : "warehouse");
  if (!is_local(file.value_or(warehouse))) {
    throw InvalidInputError(formatted(
        "SQLite needs a local file, and {} is remote; give the catalog as sqlite:FILE, or as dir:{}",
        file.value_or(warehouse), warehouse));
  }
  const std::string path = file.value_or(warehouse + "/catalog.db");
  return {catalog.name, open_sqlite(path), warehouse, catalog.properties, path};
}

std::shared_ptr<table::Catalog> open(const SqlCatalogParts& parts, std::shared_ptr<FileIO> io) {
  const bool has_scheme = scheme_of(string_property(parts.properties, "warehouse", "")) == "file";
  return make_metastore_catalog(parts.name, make_sql_metastore(parts.database, parts.name),
                                (has_scheme ? "file://" : "") + parts.warehouse, std::move(io), parts.file,
                                DropRules::from(parts.properties));
}

std::shared_ptr<table::Catalog> open(const CatalogOptions& options, std::shared_ptr<FileIO> io) {
  return with_trusted_folders(open_by_kind(options, std::move(io)), options.properties);
}

std::shared_ptr<table::Catalog> open(std::shared_ptr<Metastore> metastore, const CatalogOptions& options,
                                     std::shared_ptr<FileIO> io) {
  const Description catalog(options);
  if (!metastore || !catalog.uri.empty())
    throw InvalidInputError("a catalog of the caller's own needs a Metastore, and takes no uri");
  io = with_configured_keys(std::move(io), catalog.properties);
  return with_trusted_folders(make_metastore_catalog(catalog.name, std::move(metastore), catalog.warehouse,
                                                     io ? std::move(io) : make_file_io(catalog.properties),
                                                     "", DropRules::from(catalog.properties)),
                              options.properties);
}

}  // namespace bergy::catalog

std::optional<bergy::SqlCatalogDescription> bergy::describe_sql_catalog(const CatalogOptions& options) {
  if (catalog::Description(options).kind() != catalog::CatalogKind::kSql) return std::nullopt;
  const catalog::SqlCatalogParts parts = catalog::sql_catalog_parts(options);
  return {{parts.warehouse, parts.file, catalog::CatalogRows(parts.database, parts.name).catalog_names()}};
}

std::string bergy::catalog_type(const CatalogOptions& options) {
  const catalog::Description described(options);
  switch (described.kind()) {
    case catalog::CatalogKind::kDirectory: return "directory";
    case catalog::CatalogKind::kRest: return "rest";
    case catalog::CatalogKind::kGlue: return "glue";
    case catalog::CatalogKind::kHive: return "hive";
    case catalog::CatalogKind::kSql: break;
  }
  return catalog::sqlite_file(described.uri) == catalog::kInMemory ? "in-memory" : "sql";
}

void bergy::create_catalog_tables(const CatalogOptions& options) {
  const catalog::SqlCatalogParts parts = catalog::sql_catalog_parts(options);
  catalog::CatalogRows(parts.database, parts.name).create_tables_if_missing();
}
