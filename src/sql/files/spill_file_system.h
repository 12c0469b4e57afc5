// Encrypts the blocks that DuckDB spills, since they may hold the rows of an encrypted table.
#pragma once

#include <duckdb/main/database.hpp>

namespace bergy::sql {

/// DuckDB's own `temp_file_encryption` needs an extension. It also encrypts a block where it lies, so a write
/// that fails on a full disk would leave garbage in memory.
void encrypt_spills(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
