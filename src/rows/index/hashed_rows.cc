#include "rows/index/hashed_rows.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace bergy::rows {
namespace {

constexpr uint32_t kMostRowsPerBucket = 8;
/// A large table misses the processor's cache at each hash, unless it is told of it this many ahead.
constexpr size_t kHashesAhead = 16;

/// Three bits of a word. The product makes them depend on the bits that did not choose the word.
uint64_t filter_bits(uint32_t hash) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const uint64_t mixed = hash * kGoldenRatio;
  return (uint64_t{1} << (mixed >> 58)) | (uint64_t{1} << ((mixed >> 52) & 63)) |
         (uint64_t{1} << ((mixed >> 46) & 63));
}

void sort_distinct_rows(std::vector<uint32_t>& rows, size_t row_count) {
  constexpr size_t kWordBits = 64;
  if (rows.size() * kWordBits < row_count) {
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
    return;
  }
  std::vector<uint64_t> words((row_count / kWordBits) + 1);
  for (const uint32_t row : rows) words[row / kWordBits] |= uint64_t{1} << (row % kWordBits);
  rows.clear();
  for (size_t word = 0; word < words.size(); ++word) {
    for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1)
      rows.push_back((word * kWordBits) + std::countr_zero(bits));
  }
}

}  // namespace

HashFilter::HashFilter(std::span<const uint32_t> hashes, size_t spread)
    : words_(std::bit_ceil(hashes.size() * spread / sizeof(uint64_t))) {
  const size_t mask = words_.size() - 1;
  for (const uint32_t hash : hashes) words_[hash & mask] |= filter_bits(hash);
}

std::vector<int32_t> HashFilter::passing(std::span<const uint32_t> hashes) const {
  const size_t mask = words_.size() - 1;
  std::vector<int32_t> numbers(hashes.size());
  size_t count = 0;
  for (size_t index = 0; index < hashes.size(); ++index) {
    __builtin_prefetch(&words_[hashes[std::min(index + (2 * kHashesAhead), hashes.size() - 1)] & mask]);
    numbers[count] = static_cast<int32_t>(index);
    count += (filter_bits(hashes[index]) & ~words_[hashes[index] & mask]) == 0 ? 1 : 0;
  }
  numbers.resize(count);
  return numbers;
}

HashedRows::HashedRows(std::span<const uint32_t> hashes)
    : filter_(hashes, 1), row_mask_(std::bit_ceil(hashes.size()) - 1), entries_(hashes.size()) {
  bucket_mask_ = row_mask_ / kMostRowsPerBucket;
  starts_.assign(bucket_mask_ + 2, 0);
  for (const uint32_t hash : hashes) ++starts_[bucket_of(hash)];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  // Each bucket is filled from its end, which leaves its start behind.
  for (uint32_t row = 0; row < hashes.size(); ++row) {
    if (row + (2 * kHashesAhead) < hashes.size()) {
      __builtin_prefetch(&starts_[bucket_of(hashes[row + (2 * kHashesAhead)])]);
      __builtin_prefetch(&entries_[starts_[bucket_of(hashes[row + kHashesAhead])] - 1]);
    }
    entries_[--starts_[bucket_of(hashes[row])]] = (hashes[row] & ~row_mask_) | row;
  }
}

std::vector<uint32_t> HashedRows::candidates(std::span<const uint32_t> sought) const {
  const std::vector<int32_t> likely = filter_.passing(sought);
  std::vector<uint32_t> rows;
  for (size_t first = 0; first < likely.size(); first += 2 * kHashesAhead) {
    const auto some = std::span(likely).subspan(first, std::min(2 * kHashesAhead, likely.size() - first));
    for (const int32_t index : some) __builtin_prefetch(&starts_[bucket_of(sought[index])]);
    for (const int32_t index : some) __builtin_prefetch(entries_.data() + starts_[bucket_of(sought[index])]);
    for (const int32_t index : some) {
      const uint32_t hash = sought[index];
      for (uint32_t at = starts_[bucket_of(hash)], end = starts_[bucket_of(hash) + 1]; at < end; ++at) {
        if ((entries_[at] ^ hash) <= row_mask_) rows.push_back(entries_[at] & row_mask_);
      }
    }
  }
  if (!rows.empty()) sort_distinct_rows(rows, entries_.size());
  return rows;
}

}  // namespace bergy::rows
