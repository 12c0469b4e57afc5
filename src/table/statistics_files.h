// Edits the entries of a table's statistics.
#pragma once

#include <string>

#include "bergy/spec/table_metadata.h"

namespace bergy::table {

/// The entry of a copy of the file.
StatisticsFile with_path(const StatisticsFile& file, const std::string& path);

}  // namespace bergy::table
