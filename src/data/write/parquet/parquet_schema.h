// Maps a schema to Parquet's columns.
#pragma once

#include <parquet/schema.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "bergy/types.h"
#include "data/write/variants/layout.h"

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
  /// That field's, or of a shredded part of it.
  Type type;
  std::vector<Step> path;
  bool is_shredded = false;
};

struct ParquetSchema {
  std::shared_ptr<parquet::schema::GroupNode> root;
  /// In the order of Parquet's columns.
  std::vector<ParquetLeaf> leaves;
};

/// By Appendix A of the specification.
ParquetSchema parquet_schema(const Schema& schema, const VariantLayouts& layouts = {});

}  // namespace bergy::data
