#include "format/puffin/theta_sketch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/bytes/byte_order.h"

namespace bergy {
namespace {

constexpr size_t kNominalEntries = 4096;
constexpr uint64_t kThetaSeed = 9001;

uint64_t avalanche(uint64_t bits) {
  bits = (bits ^ (bits >> 33)) * 0xff51afd7ed558ccd;
  bits = (bits ^ (bits >> 33)) * 0xc4ceb9fe1a85ec53;
  return bits ^ (bits >> 33);
}

/// The first half of MurmurHash3's 128-bit hash for x64.
uint64_t murmur3_128(std::string_view bytes, uint64_t seed) {
  constexpr uint64_t kFirst = 0x87c37b91114253d5;
  constexpr uint64_t kSecond = 0x4cf5ad432745937f;
  const uint64_t size = bytes.size();
  uint64_t low = seed;
  uint64_t high = seed;
  for (bool is_whole = true; is_whole;) {
    std::array<uint64_t, 2> block{};
    is_whole = bytes.size() >= sizeof block;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(block.data()), sizeof block));
    low ^= std::rotl(block[0] * kFirst, 31) * kSecond;
    if (is_whole) low = ((std::rotl(low, 27) + high) * 5) + 0x52dce729;
    high ^= std::rotl(block[1] * kSecond, 33) * kFirst;
    if (is_whole) high = ((std::rotl(high, 31) + low) * 5) + 0x38495ab5;
  }
  low ^= size;
  high ^= size;
  low += high;
  return avalanche(low) + avalanche(high + low);
}

}  // namespace

void ThetaSketch::add(std::string_view bytes) {
  if (bytes.empty()) return;
  const uint64_t hash = murmur3_128(bytes, kThetaSeed) >> 1;
  if (hash == 0 || hash >= theta_ || (!hashes_.empty() && hashes_.back() == hash)) return;
  hashes_.push_back(hash);
  if (hashes_.size() == 4 * kNominalEntries) trim();
}

void ThetaSketch::trim() {
  std::ranges::sort(hashes_);
  hashes_.erase(std::ranges::unique(hashes_).begin(), hashes_.end());
  if (hashes_.size() <= kNominalEntries) return;
  theta_ = hashes_[kNominalEntries];
  hashes_.resize(kNominalEntries);
}

int64_t ThetaSketch::estimate() {
  trim();
  return std::llround(static_cast<double>(hashes_.size()) *
                      (static_cast<double>(kKeepsAll) / static_cast<double>(theta_)));
}

std::string ThetaSketch::to_bytes() {
  constexpr char kSerialVersion = 3;
  constexpr char kCompactFamily = 3;
  constexpr char kReadOnlyCompactOrdered = 2 | 8 | 16;
  constexpr char kEmpty = 4;
  trim();
  const char preamble_longs = hashes_.empty() ? 1 : (theta_ == kKeepsAll ? 2 : 3);
  std::string out{preamble_longs,
                  kSerialVersion,
                  kCompactFamily,
                  0,
                  0,
                  static_cast<char>(kReadOnlyCompactOrdered | (hashes_.empty() ? kEmpty : 0))};
  append_little_endian(out, static_cast<uint16_t>(murmur3_128(little_endian(kThetaSeed), 0)));
  if (preamble_longs > 1) {
    append_little_endian(out, static_cast<uint32_t>(hashes_.size()));
    append_little_endian(out, 1.0F);  // The sampling probability.
  }
  if (preamble_longs > 2) append_little_endian(out, theta_);
  for (const uint64_t hash : hashes_) append_little_endian(out, hash);
  return out;
}

}  // namespace bergy
