// Stores the location of each table's metadata file in a Hive metastore.
#pragma once

#include <memory>

#include "catalog/metastore/pointers.h"

namespace bergy::catalog {

/// Keeps the pointers in a Hive metastore, as Java's Hive catalog does.
std::unique_ptr<Pointers> make_hive_pointers(const std::string& uris, const Properties& properties);

}  // namespace bergy::catalog
