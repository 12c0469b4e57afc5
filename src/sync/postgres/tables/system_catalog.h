// Reads tables from PostgreSQL's catalog, and finds what keeps one from being synced.
#pragma once

#include <span>
#include <vector>

#include "sync/postgres/protocol/connection.h"
#include "sync/postgres/tables/source_table.h"

namespace bergy::syncing::postgres {

/// Those of the chosen tables that exist, or all if none is chosen, by name and without their memberships.
/// Call it inside a transaction with one snapshot. It takes no lock on a table, so no ALTER TABLE holds it
/// up.
std::vector<SourceTable> read_source_tables(Connection& connection, std::span<const TableName> chosen);

/// Begins a transaction whose snapshot has these, which have committed. The log has a commit a moment before
/// other sessions see it.
void begin_reading_after(Connection& connection, std::span<const uint32_t> xids);

}  // namespace bergy::syncing::postgres
