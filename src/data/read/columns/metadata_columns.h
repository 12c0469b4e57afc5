// Defines `_file`, `_pos`, `_partition` and their like, and gives a file's partition values.
#pragma once

#include <cstdint>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::data {

/// The file's value for each of `fields`, which are partition fields of any spec; NULL if its own lacks one.
std::vector<Value> partition_values(const TableMetadata& metadata, const DataFile& file,
                                    const std::vector<Field>& fields);
/// The file's partition as a value of a struct of partition fields, such as `_partition`.
Value partition_struct(const TableMetadata& metadata, const DataFile& file, const Type& type);

}  // namespace bergy::data
