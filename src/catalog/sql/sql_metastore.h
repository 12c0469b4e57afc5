// Stores the location of each table's metadata file in a SQL database.
#pragma once

#include <memory>
#include <string>

#include "bergy/engine/metastore.h"
#include "catalog/sql/database.h"

namespace bergy::catalog {

/// Keeps the pointers in a database, as Java's JDBC catalog and PyIceberg's SQL catalog do.
std::unique_ptr<Metastore> make_sql_metastore(std::shared_ptr<Database> database, std::string catalog_name);

}  // namespace bergy::catalog
