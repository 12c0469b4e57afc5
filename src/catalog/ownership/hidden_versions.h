// Finds commits in a table's folder that its catalog does not know of.
#pragma once

#include <vector>

#include "table/catalog.h"

namespace bergy::catalog {

/// A metadata file of the table with commits that the catalog does not know: the catalog was restored from a
/// backup, or another catalog has the table too.
struct HiddenVersion {
  TableState state;
  /// It builds on another such version, which was therefore committed. Otherwise its writer may still be at
  /// work, or may have died before it reached the catalog.
  bool is_certain = false;
  /// The catalog has had no commit since.
  bool is_ahead = false;
};

/// The last of each line of such versions. The file of a commit that lost a race is none. `known` is a recent
/// version, and says where to look. Gives none if the folder may not be listed.
std::vector<HiddenVersion> hidden_versions(table::Catalog& catalog, const Identifier& name,
                                           const TableState& known);

}  // namespace bergy::catalog
