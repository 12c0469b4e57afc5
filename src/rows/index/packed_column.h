// Holds a column in little memory, so that single rows can be taken from it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bergy/arrow/types.h"

namespace bergy::rows {

/// Integers, dates and times take only the bytes by which they stray from counting up, so serial numbers take
/// none. Other types are copied as they are.
class PackedColumn {
 public:
  /// Canonical, primitive, not empty, and of the same type in each call.
  void append(const data::ArrayPtr& values);
  /// `rows` ascend.
  data::ArrayPtr take(std::span<const uint32_t> rows) const;
  int64_t bytes() const { return bytes_; }

 private:
  /// What one call appended.
  struct Chunk {
    int64_t first_row = 0;
    /// Null for integers. One of those is `base`, plus its place in the chunk, plus its `width` bytes of
    /// `offsets`, all modulo 2^64.
    data::ArrayPtr values;
    uint64_t base = 0;
    size_t width = 0;
    std::vector<char> offsets;
    /// Empty if none is.
    std::vector<bool> is_null;
  };

  template <typename Integer>
  static void pack(const arrow::Array& values, Chunk& chunk);
  template <typename Builder>
  data::ArrayPtr take_integers(std::span<const uint32_t> rows) const;
  template <typename Visitor>
  void visit_rows(std::span<const uint32_t> rows, const Visitor& visit) const;
  /// 0 unless the type is packed.
  int integer_bytes() const;

  std::shared_ptr<arrow::DataType> type_;
  std::vector<Chunk> chunks_;
  int64_t length_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace bergy::rows
