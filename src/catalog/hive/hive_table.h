// Describes an Iceberg table or view to a Hive metastore as Java does, and keeps what others wrote there.
#pragma once

#include <hms/metastore_types.h>

#include "bergy/engine/metastore.h"

namespace bergy::catalog {

/// For a swap that adds an entry. `user` owns it, unless the table's properties name an owner.
hms::Table new_hive_table(const PointerSwap& swap, const std::string& user);

/// Makes `table` point to the swap's metadata, and describe that. `settings` are the catalog's properties.
void describe_hive_table(hms::Table& table, const PointerSwap& swap, const Properties& settings);

}  // namespace bergy::catalog
