// DuckDB believes a Parquet footer whoever wrote it, and so loses NaNs, and rows in the files of old writers.
#pragma once

namespace duckdb {
class ParquetReader;
}  // namespace duckdb

namespace bergy::sql {

/// Removes the bounds that may not hold for every row from the reader's copy of the footer.
/// Call it before the footer is shared between threads.
void drop_unsound_bounds(duckdb::ParquetReader& reader);

}  // namespace bergy::sql
