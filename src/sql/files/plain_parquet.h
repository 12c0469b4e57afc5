// Gives `read_parquet` the same checks for damage and old writers that a table's scan has.
#pragma once

namespace duckdb {
class DatabaseInstance;
}

namespace bergy::sql {

/// Has `read_parquet` treat a file as a table's scan does: it verifies checksums, ignores the bounds of old
/// writers, and refuses dates that are in the hybrid Julian calendar.
void guard_read_parquet(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
