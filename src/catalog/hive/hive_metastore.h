// Stores the location of each table's metadata file in a Hive metastore.
#pragma once

#include <memory>

#include "bergy/engine/metastore.h"

namespace bergy::catalog {

/// Keeps the pointers in a Hive metastore, as Java's Hive catalog does.
std::unique_ptr<Metastore> make_hive_metastore(const std::string& uris, const Properties& properties);

}  // namespace bergy::catalog
