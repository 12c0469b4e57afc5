// Flattens rows into the levels and the values of one Parquet column.
#pragma once

#include <cstdint>
#include <vector>

#include "data/write/parquet/parquet_schema.h"
#include "data/write/pieces.h"

namespace bergy::data {

/// Dremel's levels. There is a definition level for each value, NULL and empty list.
struct PageLevels {
  std::vector<uint16_t> definition;
  /// Of use only inside a list or map.
  std::vector<uint16_t> repetition;
};

class LeafWalker {
 public:
  LeafWalker(const arrow::RecordBatch& batch, const ParquetLeaf& leaf);

  /// Inside a list it may have values of rows outside the batch.
  const arrow::Array& values() const { return *steps_.back().array; }

  /// Appends the levels of the rows from `begin` to `end`. Gives where their values are, until the next call.
  Slots walk(int64_t begin, int64_t end, PageLevels& levels);

 private:
  struct Step {
    ArrayPtr array;
    const arrow::ListArray* lists;  // Also of a map.
    Validity valid;
    bool optional;
    uint16_t repetition;
  };

  Slots walk_flat(int64_t begin, int64_t end, PageLevels& levels);
  void descend(const Step* step, int32_t row, uint16_t definition, uint16_t repetition, PageLevels& levels);

  std::vector<Step> steps_;
  bool has_no_nulls_ = false;
  std::vector<int32_t> slots_;
};

}  // namespace bergy::data
