// Notices that a table has kept a sync's rows and lost its record of them, as by CREATE OR REPLACE.
#pragma once

#include <string_view>

#include "bergy/table.h"
#include "bergy/transaction.h"

namespace bergy::syncing {

/// For a sync's first commit. It sets a property, which outlasts the record, to the current snapshot.
void note_beginning(Transaction& transaction, std::string_view sync_name);

/// Throws InvalidInputError if the sync would begin anew in a table that may have its rows. A rollback to
/// before its first commit is no such case.
void require_record_of_rows(const Table& table, const Identifier& name, std::string_view sync_name);

}  // namespace bergy::syncing
