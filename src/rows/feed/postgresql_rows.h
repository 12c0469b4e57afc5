// What cannot be taken at its word in the change events of PostgreSQL. See SourceLog::is_postgresql.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/engine/change_events.h"

// Batches here start with the table's columns.
namespace bergy::rows {

/// Whether an old row's key looks like a filler, while another of its values does not. `other_ids` are
/// columns that do not come from the source's row.
bool may_have_filler_for_key(const arrow::RecordBatch& batch, int64_t row, const Schema& table,
                             std::span<const int32_t> key_ids, std::span<const int32_t> other_ids);

/// The positions of the columns in which NULL may mean that a large value is unchanged.
std::vector<int> columns_with_doubtful_nulls(const Schema& table, const SourceLog& log);

/// Whether PostgreSQL may have stored this value apart from its row, and so left it out of an update.
bool may_be_stored_apart(const arrow::RecordBatch& batch, int64_t row, int column);

}  // namespace bergy::rows
