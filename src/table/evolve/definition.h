// Turns a table's definition into the updates that create or replace it.
#pragma once

#include <string>

#include "bergy/definitions.h"
#include "table/catalog.h"
#include "table/transaction.h"

namespace bergy::table {

inline constexpr int kDefaultFormatVersion = 2;

/// The properties that a new table records unless it is given others, so that every engine follows them.
void add_new_table_defaults(Properties& properties);

/// What makes a new table, but for what its catalog decides.
MetadataUpdates creation_updates(const TableDefinition& definition);
/// The same with that.
MetadataUpdates placed(MetadataUpdates creation, const Placement& placement);
/// Stages the new definition and empties `main`. Columns and partition fields keep their ids by name.
void stage_replacement(Transaction& transaction, const TableDefinition& definition);

}  // namespace bergy::table
