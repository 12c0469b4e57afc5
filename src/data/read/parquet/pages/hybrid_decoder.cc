#include "data/read/parquet/pages/hybrid_decoder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/vectorized.h"
#include "bergy/error.h"

namespace bergy::data {
namespace {

/// Eight numbers take `kWidth` bytes. It reads up to 8 bytes past them.
template <typename Number, size_t kWidth>
void unpack_groups(const uint8_t* __restrict bytes, int64_t groups, Number* __restrict out) {
  constexpr uint64_t kMask = (uint64_t{1} << kWidth) - 1;
  for (; groups > 0; --groups, bytes += kWidth, out += 8) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      ((out[kIndex] =
            (load_unaligned<uint64_t>(bytes + (kIndex * kWidth / 8)) >> (kIndex * kWidth % 8)) & kMask),
       ...);
    }(std::make_index_sequence<8>());
  }
}

template <typename Number>
constexpr auto kUnpackers = []<size_t... kWidth>(std::index_sequence<kWidth...>) {
  return std::array{&unpack_groups<Number, kWidth>...};
}(std::make_index_sequence<(8 * sizeof(Number)) + 1>());

}  // namespace

HybridDecoder::HybridDecoder(std::span<const uint8_t> bytes, int width)
    : next_run_(bytes.data()), end_(bytes.data() + bytes.size()), width_(width) {
  if (width > 32) throw CorruptFileError("a page has dictionary indices of more than 32 bits");
}

void HybridDecoder::read(std::span<uint32_t> out) { read_numbers(out); }
void HybridDecoder::read(std::span<uint8_t> out) { read_numbers(out); }

template <typename Number>
void HybridDecoder::read_numbers(std::span<Number> out) {
  while (!out.empty()) {
    if (run_position_ == run_length_) start_run();
    const std::span<Number> part = out.first(std::min(std::ssize(out), run_length_ - run_position_));
    if (packed_ != nullptr) {
      unpack(part);
    } else {
      std::ranges::fill(part, static_cast<Number>(repeated_));
    }
    run_position_ += std::ssize(part);
    out = out.subspan(part.size());
  }
}

template <typename Number>
void HybridDecoder::unpack(std::span<Number> out) {
  int64_t done = 0;
  for (; done < std::ssize(out) && (run_position_ + done) % 8 != 0; ++done)
    out[done] = packed_at(run_position_ + done);
  if (int64_t groups = (std::ssize(out) - done) / 8; groups > 0) {
    const uint8_t* const bytes = packed_ + ((run_position_ + done) / 8 * width_);
    while (groups > 0 && (groups * width_) + 8 > end_ - bytes) --groups;
    kUnpackers<Number>.at(width_)(bytes, groups, out.data() + done);
    done += 8 * groups;
  }
  for (; done < std::ssize(out); ++done) out[done] = packed_at(run_position_ + done);
}

uint32_t HybridDecoder::packed_at(int64_t index) const {
  const uint8_t* const bytes = packed_ + (index * width_ / 8);
  uint64_t bits = 0;
  if (end_ - bytes >= 8) {
    bits = load_unaligned<uint64_t>(bytes);
  } else {
    std::memcpy(&bits, bytes, end_ - bytes);
  }
  return (bits >> (index * width_ % 8)) & ((uint64_t{1} << width_) - 1);
}

void HybridDecoder::skip(int64_t count) {
  while (count > run_length_ - run_position_) {
    count -= run_length_ - run_position_;
    start_run();
  }
  run_position_ += count;
}

bool HybridDecoder::skip_run_of(uint32_t value, int64_t count) {
  if (count > 0 && run_position_ == run_length_) start_run();
  if (packed_ != nullptr || repeated_ != value || count > run_length_ - run_position_) return false;
  run_position_ += count;
  return true;
}

uint8_t HybridDecoder::next_byte() {
  if (next_run_ == end_) throw CorruptFileError("a page has fewer values than its header says");
  return *next_run_++;
}

void HybridDecoder::start_run() {
  int64_t header = 0;
  for (int shift = 0;; shift += 7) {
    if (shift > 28) throw CorruptFileError("a page has a run of an impossible length");
    const uint8_t byte = next_byte();
    header |= int64_t{byte & 0x7f} << shift;
    if (byte < 0x80) break;
  }
  run_position_ = 0;
  run_length_ = header / 2;
  if (header % 2 == 0) {
    packed_ = nullptr;
    repeated_ = 0;
    for (int shift = 0; shift < width_; shift += 8) repeated_ |= uint32_t{next_byte()} << shift;
    return;
  }
  // Some writers do not pad the last group of eight.
  const int64_t bytes = std::min<int64_t>(run_length_ * width_, end_ - next_run_);
  run_length_ = bytes == run_length_ * width_ ? 8 * run_length_ : 8 * bytes / width_;
  packed_ = std::exchange(next_run_, next_run_ + bytes);
}

}  // namespace bergy::data
