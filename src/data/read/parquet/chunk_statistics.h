// Reads the statistics of a Parquet column chunk as values of a table's type, where they can be believed.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "bergy/spec/pruning.h"
#include "data/read/file_reader.h"
#include "data/read/parquet/parquet_source.h"

namespace bergy::data {

/// One column of one row group.
struct Chunk {
  Chunk(const ParquetFooter& footer, int row_group, int leaf);

  std::unique_ptr<parquet::ColumnChunkMetaData> metadata;
  const parquet::ColumnDescriptor& column;
  /// What Arrow reads it as.
  std::shared_ptr<arrow::DataType> stored_type;
  const ParquetWriter& writer;
};

/// The column whose statistics speak for a field that has been selected in `root`, or null.
const FileColumn* column_with_statistics(const FileColumn& root, int32_t field_id);

bool is_decimal_of(const Chunk& chunk, const Type& type);
bool is_bytes_of(const Chunk& chunk, const Type& type);

/// From Parquet's encoded bounds, of the chunk or of one of its pages. Leaves the range's alone if they are
/// of no use.
void set_bounds(ValueRange& range, std::string lowest, std::string highest, const Chunk& chunk,
                const Type& type);

/// As its writer stored it. Nothing unless that writer's edges are those of `type`, which is geospatial.
std::optional<Box> stored_box(const Chunk& chunk, const Type& type);

ValueRange range_from_statistics(const Chunk& chunk, const Type& type);

}  // namespace bergy::data
