// Lends a file that FileIO has opened to DuckDB's Parquet reader.
#pragma once

#include <duckdb/common/file_system.hpp>

#include <memory>
#include <string>

#include "bergy/storage/file_io.h"

namespace bergy::sql {

/// The file system through which DuckDB's Parquet reader reaches files that our FileIO has opened.
duckdb::unique_ptr<duckdb::FileSystem> make_file_bridge();

bool is_bridged(const std::string& path);

/// What DuckDB opens to read `file`, which must outlive its handles. `path` is only for messages.
duckdb::OpenFileInfo bridged_file(InputFile& file, const std::string& path);

}  // namespace bergy::sql
