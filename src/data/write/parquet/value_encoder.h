// Encodes the values of a Parquet column chunk, plainly or by a dictionary, and finds their extremes as it
// goes.
#pragma once

#include <parquet/bloom_filter.h>
#include <parquet/schema.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/arrow/growing_buffer.h"
#include "data/write/extremes.h"
#include "data/write/parquet/value_dictionary.h"
#include "data/write/shape_statistics.h"

namespace bergy::data {

/// Parquet has other encodings, but Spark's default reader fails on them with Iceberg before 1.10.
class ValueEncoder {
 public:
  /// The column and the type must outlive it, and so must the two that may be null.
  ValueEncoder(const parquet::ColumnDescriptor& column, const Type& type, bool with_dictionary,
               parquet::BloomFilter* bloom_filter, ShapeStatistics* shapes);

  void add(const arrow::Array& values, Slots slots);

  /// Before compression.
  int64_t page_bytes() const;
  /// Appends the open page's values, and starts another page.
  Extremes end_page(GrowingBuffer& out);

  bool uses_dictionary() const { return uses_dictionary_; }
  /// Between pages. Later ones are plain.
  void stop_dictionary();
  /// The dictionary's values, encoded plainly.
  std::string_view dictionary() const { return dictionary_.view(); }
  int32_t dictionary_size() const { return static_cast<int32_t>(entries_); }

  /// As Parquet's statistics have it.
  std::string bound_bytes(const Value& bound) const;

 private:
  template <typename Element>
  void add_piece(std::span<const Element> piece);
  template <typename Element>
  void observe(std::span<const Element> piece);

  template <typename Number>
  void add_indices(std::span<const Number> piece);
  void add_indices(std::span<const std::string_view> piece);

  template <typename Number>
  void append_plain(std::span<const Number> piece, GrowingBuffer& out) const;
  void append_plain(std::span<const Int128> piece, GrowingBuffer& out) const;
  void append_plain(std::span<const std::string_view> piece, GrowingBuffer& out) const;

  int index_width() const;
  bool has_lengths() const { return column_.physical_type() == parquet::Type::BYTE_ARRAY; }
  bool is_boolean() const { return column_.physical_type() == parquet::Type::BOOLEAN; }

  const parquet::ColumnDescriptor& column_;
  const Type& type_;
  bool uses_dictionary_;
  parquet::BloomFilter* bloom_filter_;
  ShapeStatistics* shapes_;

  /// The open page's values, or 32 bits for each index or boolean.
  GrowingBuffer page_;
  Extremes extremes_;
  uint32_t page_number_ = 1;

  GrowingBuffer dictionary_;
  uint32_t entries_ = 0;
  /// Where each string of the dictionary ends.
  std::vector<int64_t> entry_ends_;
  std::optional<ValueDictionary<uint64_t>> narrow_keys_;
  std::optional<ValueDictionary<Unsigned128>> wide_keys_;
};

}  // namespace bergy::data
