// Refuses a commit if another writer may have changed the rows or columns that it read.
#pragma once

#include "bergy/engine/table_state.h"
#include "table/read_log.h"

namespace bergy::table {

/// Throws ConflictError if a commit since `before`, of which the read was made, could have changed its rows
/// or has dropped a column.
void require_same_rows(const Read& read, const TableMetadata& before, const TableState& now);

/// Throws ConflictError if `now` lacks a column of `before`, at any depth.
void require_same_columns(const TableMetadata& before, const TableMetadata& now);

}  // namespace bergy::table
