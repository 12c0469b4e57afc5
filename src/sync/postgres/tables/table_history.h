// Works out from two readings of the catalog what has happened to a table, since the log carries no DDL.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sync/postgres/protocol/pgoutput.h"
#include "sync/postgres/tables/position.h"

namespace bergy::syncing::postgres {

/// Why rows may have changed with no trace in the log, as in `the column 'a' was added with a default`.
/// Nothing if the log has all.
std::optional<std::string> unlogged_change(const SourceTable& before, const SourceTable& now);

/// Whether a row that was not touched is as it was, and on the same page.
bool has_same_pages(const SourceTable& before, const SourceTable& now);

/// Moves the position to a newer reading, made when the log ended at `read_at`.
void adopt_columns(TablePosition& position, const SourceTable& now, Lsn read_at);

/// Whether the relation has just the table's columns.
bool describes(const Relation& relation, const SourceTable& table);

/// For each of the relation's attributes, the number of its column, or 0 if that has been dropped. Names
/// prove nothing, as they may have changed any number of times. Nothing unless there is exactly one answer.
std::optional<std::vector<int>> column_numbers(const Relation& relation, const TablePosition& position);

}  // namespace bergy::syncing::postgres
