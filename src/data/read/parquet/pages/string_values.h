// Decodes Parquet's strings and bytes, and hands a dictionary on as one.
#pragma once

#include "data/read/parquet/pages/leaf_values.h"

namespace bergy::data {

/// `type` is utf8 or binary.
std::unique_ptr<LeafValues> make_string_values(const parquet::ColumnDescriptor& column,
                                               std::shared_ptr<arrow::DataType> type);

}  // namespace bergy::data
