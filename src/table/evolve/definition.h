#pragma once

#include <string>

#include "bergy/definitions.h"
#include "table/transaction.h"

namespace bergy::table {

/// Stages the first step of a transaction that has no table yet.
void stage_creation(Transaction& transaction, const TableDefinition& definition, const std::string& location);
/// Stages the new definition and empties `main`. Columns and partition fields keep their ids by name.
void stage_replacement(Transaction& transaction, const TableDefinition& definition);

}  // namespace bergy::table
