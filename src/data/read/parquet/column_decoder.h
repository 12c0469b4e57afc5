// Decodes one top-level column of a Parquet row group, from its first row to its last.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "bergy/arrow/types.h"
#include "data/read/parquet/parquet_source.h"

namespace bergy::data {

/// After an error it is of no more use.
class ColumnDecoder {
 public:
  virtual ~ColumnDecoder() = default;
  /// A row must follow those that are skipped.
  virtual void skip(int64_t rows) = 0;
  /// Exactly so many rows. Throws BatchTooLarge.
  virtual ArrayPtr read(int64_t rows) = 0;
};

/// A top-level column, with only some of its leaves, which are in order.
struct ChosenColumn {
  const parquet::arrow::SchemaField* field = nullptr;
  std::span<const int> leaves;
};

/// Whether all its types are among those that Iceberg's writers use, or as simple.
bool can_decode_pages(const ParquetSource& source, const ChosenColumn& column);

/// bergy's own decoder, whose arrays may be compact. `source` must outlive it.
std::unique_ptr<ColumnDecoder> decode_pages(const ParquetSource& source, int row_group,
                                            const ChosenColumn& column);

/// Arrow's decoder, for any column. `reader` must outlive it.
std::unique_ptr<ColumnDecoder> decode_with_arrow(parquet::arrow::FileReader& reader, int row_group,
                                                 const ChosenColumn& column);

}  // namespace bergy::data
