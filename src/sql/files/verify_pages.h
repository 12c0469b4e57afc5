// Checks a Parquet column's page headers and checksums before DuckDB decodes it.
#pragma once

#include <cstddef>

#include "bergy/storage/file_io.h"

namespace duckdb {
class ParquetReader;
}  // namespace duckdb

namespace bergy::sql {

/// Verifies the pages of a top-level column in one row group of `file`, which `reader` has open. DuckDB
/// ignores their checksums, and believes sizes in their headers that make it write past its buffers. Throws
/// CorruptFileError or one of Thrift's exceptions, without the path.
void verify_pages(InputFile& file, const duckdb::ParquetReader& reader, size_t row_group, size_t column);

/// Whether the first page has one. A writer gives them to all its pages or to none.
bool has_page_checksums(InputFile& file, const duckdb::ParquetReader& reader);

}  // namespace bergy::sql
