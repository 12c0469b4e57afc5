// Gives a table as it was at one moment of its catalog, so that several are seen consistently.
#pragma once

#include "bergy/engine/table_state.h"
#include "table/moments.h"

namespace bergy::catalog {

/// The table as it was at the moment, given the table as it is. `name` is the catalog's own for it.
/// One that was created since is as it is, if it has no rows; otherwise this throws NotFoundError.
TableState table_at(const table::Moment& moment, const Identifier& name, TableState current);

}  // namespace bergy::catalog
