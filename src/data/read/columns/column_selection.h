// Matches a table's fields to a file's columns, by field id, name mapping, name or position.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "data/read/file_reader.h"

namespace bergy::data {

/// By field id, the values that all rows of a file share: identity partition values and metadata columns.
using Constants = std::unordered_map<int32_t, Value>;

Constants constants_of(const TableMetadata& metadata, const DataFile& file, const std::vector<Field>& wanted);

/// Finds the wanted fields among the file's columns, and marks those that must be decoded.
///
/// Columns without ids take them from the table's name mapping. With no mapping either, they are matched as
/// Java does: Parquet's top-level columns by position, and all others by name. If a field is then missing
/// while a column that may be it is left over, that is an error.
void select_columns(FileColumn& root, const std::vector<Field>& wanted, const Constants& constants,
                    const ScanContext& context, FileFormat format);

/// The column that is read as this field, or null.
const FileColumn* find_column(const FileColumn& root, int32_t field_id);

/// The fields, then one more column for each id that they lack, cut down to the structs that lead to it.
/// Such a field may have been dropped, and has its newest type.
std::vector<Field> with_fields(std::vector<Field> fields, const std::vector<int32_t>& field_ids,
                               const TableMetadata& metadata);
/// The same for the filter's fields, at the types that it was bound to.
std::vector<Field> with_filter_fields(std::vector<Field> fields, const Filter& filter,
                                      const TableMetadata& metadata);

}  // namespace bergy::data
