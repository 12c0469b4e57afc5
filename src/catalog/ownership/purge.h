// Chooses the files that go when a table is purged, and clears its folder of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "table/catalog.h"

namespace bergy::catalog {

struct Purge {
  std::vector<std::string> files;
  /// For the user, once the table is dropped; empty if there is nothing to say.
  std::string warning;
};

/// The files that the table's metadata names, as far as its Ownership lets them go. Under
/// `gc.enabled=false`, data and delete files are left out. Throws if any of the metadata cannot be read.
Purge plan_purge(table::Catalog& catalog, const Identifier& name, const TableState& table);

/// Removes the folder of a table that is dropped, but for the files in it that the table did not write.
/// `named` are files that are known to be the table's. Gives one that is kept, if any is.
/// `listed` must be from before the drop: a new table may have taken the folder since.
std::optional<std::string> remove_table_folder(const TableState& table, const std::string& folder,
                                               const std::vector<ListedFile>& listed,
                                               const std::vector<std::string>& named);

}  // namespace bergy::catalog
