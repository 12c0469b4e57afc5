// Decodes the values of a Parquet column's pages into an Arrow array.
#pragma once

#include <parquet/types.h>

#include <cstdint>
#include <memory>
#include <span>

#include "bergy/arrow/types.h"

namespace parquet {
class ColumnDescriptor;
}

namespace bergy::data {

/// Collects a batch of values from one page after another. A page's bytes must last until the next is given.
/// Plain and dictionary pages are decoded here, and the rarer encodings by Parquet's library.
class LeafValues {
 public:
  /// Whether a column that Arrow reads as `type` can be decoded so.
  static bool can_decode(const parquet::ColumnDescriptor& column, const arrow::DataType& type);

  /// `column` must outlive it. Any layout of strings or bytes becomes the plain one.
  static std::unique_ptr<LeafValues> make(const parquet::ColumnDescriptor& column,
                                          const std::shared_ptr<arrow::DataType>& type);

  virtual ~LeafValues() = default;

  virtual void set_dictionary(std::span<const uint8_t> bytes, int64_t count) = 0;
  /// The page has at most `count` values.
  virtual void start_page(parquet::Encoding::type encoding, std::span<const uint8_t> bytes, int count) = 0;

  /// Past `most_bytes` of strings, the batch throws BatchTooLarge.
  virtual void start_batch(int64_t expected_values, int64_t most_bytes) = 0;
  /// These two count values that are not NULL, all in the present page.
  virtual void append(int64_t count) = 0;
  virtual void skip(int64_t count) = 0;

  /// The batch, perhaps compact, and with no bitmap. Unless `is_present` is empty, it has a slot for each of
  /// those flags, and the values go to the slots whose flag is 1.
  virtual std::shared_ptr<arrow::ArrayData> finish(std::span<const uint8_t> is_present) = 0;
};

}  // namespace bergy::data
