// Maps a schema to Parquet's columns, and flattens nested values into their levels.
#pragma once

#include <parquet/schema.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "bergy/types.h"
#include "data/write/columns.h"

namespace bergy::data {

/// One Parquet column, and the way to it through a canonical batch.
struct ParquetLeaf {
  struct Step {
    /// Among the batch's columns, a struct's fields, or a list's or map's children.
    int index;
    bool optional;
  };

  /// The primitive or variant field that it stores.
  int32_t field_id = 0;
  std::vector<Step> path;
};

struct ParquetSchema {
  std::shared_ptr<parquet::schema::GroupNode> root;
  /// In the order of Parquet's columns.
  std::vector<ParquetLeaf> leaves;
};

/// By Appendix A of the specification.
ParquetSchema parquet_schema(const Schema& schema);

/// A leaf's values as Parquet's column writer takes them. Levels that can only be 0 are left empty.
struct LeafValues {
  /// One for each level that is not an empty or NULL list.
  ArrayPtr values;
  int64_t level_count = 0;
  std::vector<int16_t> definition_levels;
  std::vector<int16_t> repetition_levels;
};

LeafValues leaf_values(const arrow::RecordBatch& batch, const ParquetLeaf& leaf);

}  // namespace bergy::data
