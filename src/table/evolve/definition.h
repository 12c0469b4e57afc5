#pragma once

#include <string>

#include "bergy/definitions.h"
#include "table/catalog.h"
#include "table/transaction.h"

namespace bergy::table {

/// The first step of a transaction that has no table yet.
MetadataUpdates creation_updates(const TableDefinition& definition, const Placement& placement);
/// Stages the new definition and empties `main`. Columns and partition fields keep their ids by name.
void stage_replacement(Transaction& transaction, const TableDefinition& definition);

}  // namespace bergy::table
