// Walks the pages of one column chunk, row by row, and gives their levels and values.
#pragma once

#include <parquet/column_page.h>
#include <parquet/column_reader.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "data/read/parquet/pages/chunk_stream.h"
#include "data/read/parquet/pages/hybrid_decoder.h"
#include "data/read/parquet/pages/leaf_values.h"
#include "data/read/parquet/pages/value_buffers.h"
#include "data/read/parquet/parquet_source.h"

namespace bergy::data {

/// Parquet's record of the NULLs and lists above a primitive column: a pair of levels for each value, NULL or
/// empty list.
struct Levels {
  int64_t count = 0;
  /// Empty if the column is not repeated, and nothing is NULL.
  std::vector<uint8_t> definitions;
  /// Empty if the column is not repeated.
  std::vector<uint8_t> repetitions;
};

/// Throws CorruptFileError, or the exceptions of Parquet's library. After either, it is of no more use.
class LeafReader {
 public:
  /// `source`, whose field `leaf` is, must outlive it.
  LeafReader(const ParquetSource& source, int row_group, const parquet::arrow::SchemaField& leaf);
  LeafReader(const LeafReader&) = delete;
  LeafReader& operator=(const LeafReader&) = delete;

  /// Unless the column is repeated, pages that are skipped whole are not decompressed.
  void skip(int64_t rows);

  /// The values of the next rows, perhaps compact, with a slot for each NULL. Throws BatchTooLarge.
  std::shared_ptr<arrow::ArrayData> read(int64_t rows);

  /// Of the rows that were last read.
  const Levels& levels() const { return levels_; }

 private:
  void walk(int64_t rows, bool keeps);
  bool next_page();
  void set_dictionary(const parquet::DictionaryPage& page);
  void start_page(const parquet::DataPage& page);
  /// What follows a page's uncompressed start, which has `size` bytes when it is decompressed.
  std::span<const uint8_t> decompressed(std::span<const uint8_t> bytes, int64_t size);
  /// These two return how many levels, and how many values, they took.
  int64_t take_repetitions(int64_t& rows_left, bool keeps);
  int64_t take_definitions(int64_t count, bool keeps);

  const parquet::arrow::SchemaField& leaf_;
  const uint8_t max_definition_;
  const uint8_t max_repetition_;
  std::shared_ptr<ChunkStream> stream_;
  std::unique_ptr<parquet::PageReader> pages_;
  std::unique_ptr<LeafValues> values_;
  /// Parquet's library makes a new context for each page of zstd, so its pages come here compressed.
  bool is_zstd_ = false;
  GrowingBuffer page_bytes_;
  bool has_dictionary_ = false;
  /// How many rows the chunk should have in the pages that have not been reached.
  int64_t rows_unseen_ = 0;
  int64_t rows_to_skip_ = 0;

  std::shared_ptr<parquet::Page> page_;
  int64_t page_levels_left_ = 0;
  HybridDecoder definitions_;
  HybridDecoder repetitions_;
  /// Decoded ahead, since only the level after a row says that it has ended.
  std::vector<uint8_t> repetitions_ahead_;
  size_t next_repetition_ = 0;

  Levels levels_;
  int64_t values_read_ = 0;
  std::vector<uint8_t> scratch_;
};

}  // namespace bergy::data
