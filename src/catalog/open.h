// Makes the kind of catalog that a URI and its properties describe.
#pragma once

#include <memory>

#include "bergy/definitions.h"
#include "bergy/storage/file_io.h"
#include "catalog/sql/database.h"
#include "table/catalog.h"

namespace bergy {
class Metastore;
}

namespace bergy::catalog {

/// Nothing connects before it is used. `io`, if not null, replaces the storage that the properties describe.
/// Throws InvalidInputError or UnsupportedError for options that name no catalog that bergy has.
std::shared_ptr<table::Catalog> open(const CatalogOptions& options, std::shared_ptr<FileIO> io = nullptr);
std::shared_ptr<table::Catalog> open(std::shared_ptr<Metastore> metastore, const CatalogOptions& options,
                                     std::shared_ptr<FileIO> io);

/// What a SQL catalog is made of, for the server, which keeps tables of its own in the database.
struct SqlCatalogParts {
  std::string name;
  std::shared_ptr<Database> database;
  std::string warehouse;
  Properties properties;
  /// Of a SQLite database.
  std::string file;
};

/// Throws InvalidInputError if the options describe another kind of catalog.
SqlCatalogParts sql_catalog_parts(const CatalogOptions& options);
std::shared_ptr<table::Catalog> open(const SqlCatalogParts& parts, std::shared_ptr<FileIO> io);

}  // namespace bergy::catalog
