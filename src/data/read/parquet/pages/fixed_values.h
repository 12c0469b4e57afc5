// Decodes Parquet's values of one size: numbers, times, decimals, booleans and fixed bytes.
#pragma once

#include "data/read/parquet/pages/leaf_values.h"

namespace bergy::data {

std::unique_ptr<LeafValues> make_fixed_values(const parquet::ColumnDescriptor& column,
                                              const std::shared_ptr<arrow::DataType>& type);

}  // namespace bergy::data
