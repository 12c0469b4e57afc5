// Edits the entries of a table's statistics.
#pragma once

#include <string>

#include "bergy/spec/table_metadata.h"

namespace bergy::table {

/// The entry of a copy of the file.
StatisticsFile with_path(const StatisticsFile& file, const std::string& path);
/// The JSON of an entry, for its file as it is stored.
std::string with_file_size(const std::string& entry, int64_t bytes);

}  // namespace bergy::table
