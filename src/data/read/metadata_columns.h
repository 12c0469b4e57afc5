#pragma once

#include <cstdint>
#include <vector>

#include "bergy/data_file.h"
#include "format/table_metadata.h"

namespace bergy::data {

/// `_file`, `_pos`, `_spec_id`, `_partition`, `_row_id` and `_last_updated_sequence_number`.
std::vector<Field> metadata_columns(const format::TableMetadata& metadata);
/// One of them, by its id in format::field_ids.
Field metadata_column(const format::TableMetadata& metadata, int32_t field_id);

/// The file's value for each of `fields`, which are partition fields of any spec; NULL if its own lacks one.
std::vector<Value> partition_values(const format::TableMetadata& metadata, const DataFile& file,
                                    const std::vector<Field>& fields);
/// The file's partition as a value of a struct of partition fields, such as `_partition`.
Value partition_struct(const format::TableMetadata& metadata, const DataFile& file, const Type& type);

}  // namespace bergy::data
