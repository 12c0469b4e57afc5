// Lists the tables that were dropped without a purge, and brings them back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bergy/catalog.h"

// The SQL catalog can do this, and so can `bergy serve`. Any other catalog throws UnsupportedError.
namespace bergy {

struct DroppedTable {
  /// The name that it had.
  Identifier name;
  /// Tells apart several that had the same name.
  std::string id;
  int64_t dropped_at_ms = 0;
  /// From then on the catalog has forgotten it. Its files stay.
  int64_t expires_at_ms = 0;
  std::string metadata_location;
};

/// Those of the namespace and all below it, which need not exist any more. The last to be dropped is first.
std::vector<DroppedTable> list_dropped_tables(const Catalog& catalog, const Namespace& within = {});

struct UndropOptions {
  /// Of one of the dropped tables of that name. By default, the last to be dropped.
  std::string id;
  /// In place of its old name.
  std::optional<Identifier> new_name;
};

/// Puts the table back as it was, with its namespace if that has been dropped too. Throws NotFoundError if
/// there is no such dropped table, and AlreadyExistsError if the name is taken.
void undrop_table(Catalog& catalog, const Identifier& name, const UndropOptions& options = {});

/// As Catalog::drop_table, in any catalog, and says what is left. The `id` is empty unless the table can be
/// undropped, and the `metadata_location` if that file is gone or not known.
DroppedTable drop_table_with_receipt(Catalog& catalog, const Identifier& name);

/// Throws InvalidInputError if the table has the property `bergy.protected`, as dropping it would. For a
/// caller that is to drop several tables, or none.
void require_unprotected(const Catalog& catalog, const Identifier& name);

}  // namespace bergy
