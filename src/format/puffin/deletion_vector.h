// Encodes and decodes the bitmaps of deleted row positions that Puffin files hold.
#pragma once

#include <roaring/roaring64map.hh>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/puffin/puffin.h"

namespace bergy {

/// Row positions within one data file.
using PositionSet = roaring::Roaring64Map;

/// Calls `visit` with the positions from `begin` up to `end`, in order, many at a time.
void for_each_position(const PositionSet& positions, uint64_t begin, uint64_t end,
                       const std::function<void(std::span<const uint64_t>)>& visit);

/// Takes the bytes that a manifest's `content_offset` and `content_size_in_bytes` name.
/// Throws CorruptFileError, without the path.
PositionSet decode_deletion_vector(std::string_view blob);
std::string encode_deletion_vector(PositionSet positions);

/// Builds a Puffin file of deletion vectors in memory.
class DeletionVectorFile {
 public:
  struct Range {
    int64_t offset;
    int64_t size;
  };

  Range add(std::string referenced_data_file, const PositionSet& positions);
  std::string finish() { return puffin_.finish(); }

 private:
  PuffinWriter puffin_;
};

}  // namespace bergy
