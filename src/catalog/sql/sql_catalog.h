#pragma once

#include <memory>
#include <string>

#include "catalog/sql/database.h"
#include "table/catalog.h"

namespace bergy::catalog {

/// Keeps the pointers in a database, as Java's JDBC catalog and PyIceberg's SQL catalog do.
/// `warehouse` is absolute.
std::shared_ptr<table::Catalog> make_sql_catalog(std::string name, std::unique_ptr<Database> database,
                                                 std::string warehouse, std::shared_ptr<storage::FileIO> io);

}  // namespace bergy::catalog
