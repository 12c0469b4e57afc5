// Looks through a Parquet file's variants for what DuckDB would misread.
#pragma once

#include <memory>
#include <string>

#include "bergy/storage/file_io.h"

namespace bergy::sql {

/// Whether a variant in that top-level column of a Parquet file holds a binary value, or is NULL in a
/// shredded column. It reads the column.
bool has_misread_variant(std::shared_ptr<InputFile> file, const std::string& column);

}  // namespace bergy::sql
