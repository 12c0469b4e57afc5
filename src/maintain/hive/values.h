// Checks that an imported file's values fit the table, and lie in one partition.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "bergy/partitioning.h"
#include "data/read/file_reader.h"

// What only the rows of a file that is taken in can show. These read no column for which the footer is
// enough. The file has its statistics, and the context has the table's name mapping.
namespace bergy::maintain {

/// Throws unless every value can be read as the table's type, and every required field has one. Gives the
/// ids of the fields that would lose nanoseconds. `footer` is open on the file, with the table's columns
/// selected.
std::set<int32_t> check_values(const ScanContext& context, const DataFile& file, data::FileReader& footer);

/// The one value that all the file's rows have for a partition field; nothing if they have several.
/// The file has rows, and is read as if it were in no partition.
std::optional<Value> only_partition_value(const ScanContext& context, const DataFile& file,
                                          const PartitionField& field);

}  // namespace bergy::maintain
