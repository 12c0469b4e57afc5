// Finds the rows that may have some keys, from the hashes of the keys alone.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace bergy::rows {

/// A Bloom filter in which a test reads one word and takes no branch, so that the processor can wait for the
/// memory of many tests at once.
class HashFilter {
 public:
  HashFilter() = default;
  /// With a `spread` of 1 it takes one or two bytes a hash, and lets a few in a hundred others pass.
  HashFilter(std::span<const uint32_t> hashes, size_t spread);

  /// The numbers of those of the hashes that it may have.
  std::vector<int32_t> passing(std::span<const uint32_t> hashes) const;

 private:
  std::vector<uint64_t> words_ = {0};
};

/// Rows are numbered from 0, and take at most 7 bytes each. Any number of them may share a key.
class HashedRows {
 public:
  static constexpr int64_t kMostRows = int64_t{1} << 26;
  static constexpr int64_t kBytesPerRow = 7;

  HashedRows() = default;
  /// Of at most `kMostRows` rows.
  explicit HashedRows(std::span<const uint32_t> hashes);

  /// In order: every row that has one of the hashes, and by chance a few others.
  std::vector<uint32_t> candidates(std::span<const uint32_t> sought) const;
  int64_t size() const { return std::ssize(entries_); }

 private:
  uint32_t bucket_of(uint32_t hash) const { return hash & bucket_mask_; }

  /// Most keys are in other files, and get no further.
  HashFilter filter_;
  /// The low bits of a hash choose its bucket. An entry has a row in its low bits, and the rest of the row's
  /// hash above.
  uint32_t bucket_mask_ = 0;
  uint32_t row_mask_ = 0;
  /// Where each bucket's entries start, and then where the last one's end.
  std::vector<uint32_t> starts_ = {0, 0};
  std::vector<uint32_t> entries_;
};

}  // namespace bergy::rows
