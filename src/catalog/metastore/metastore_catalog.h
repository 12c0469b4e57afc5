// The one Catalog behind SQL, Glue and Hive: it writes metadata files and swaps their pointers.
#pragma once

#include <memory>
#include <string>

#include "bergy/engine/metastore.h"
#include "catalog/dropped/drop_rules.h"
#include "table/catalog.h"

namespace bergy::catalog {

/// A catalog that writes metadata files itself, and keeps the pointers to them in a database, Glue or Hive.
/// `warehouse` is empty if only namespaces and tables give locations. If it starts with `file:`, so do the
/// locations of new tables. `database_file` is SQLite's.
std::shared_ptr<table::Catalog> make_metastore_catalog(std::string name, std::shared_ptr<Metastore> metastore,
                                                       std::string warehouse, std::shared_ptr<FileIO> io,
                                                       std::string database_file = "",
                                                       DropRules drop_rules = {});

}  // namespace bergy::catalog
