// Keeps the record of progress whole, and its list short, while snapshots are removed.
#pragma once

#include <functional>
#include <string>

#include "table/progress/listing.h"
#include "table/transaction.h"

namespace bergy::table::progress {

/// The updates that give each snapshot of `after` that is left without its ancestors a record of its own, and
/// that unlist the files which no snapshot needs. `before` is the table while it still has those ancestors.
MetadataUpdates tidy(const TableState& before, const TableMetadata& after, const RecordStore& store);

/// Whether a write should tidy, because only other engines have been expiring snapshots.
bool is_tidying_due(const TableMetadata& metadata);

/// As Transaction::edit, for updates that may remove snapshots. It tidies in the same commit.
void edit_history(Transaction& transaction, std::string description,
                  std::function<MetadataUpdates(const TableState& table)> edit);

/// Makes the summary of a new snapshot that changes no progress name the record of `parent`, where it can.
void inherit_record(const TableState& table, const Snapshot* parent, Properties& summary);

/// Gives a new snapshot the record of `source`, although it will not descend from it.
void carry_record(const Attempt& attempt, const Snapshot* source, const Snapshot& snapshot,
                  MetadataUpdates& updates);

}  // namespace bergy::table::progress
