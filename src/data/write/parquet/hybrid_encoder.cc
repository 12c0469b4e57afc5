#include "data/write/parquet/hybrid_encoder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "data/write/pieces.h"

namespace bergy::data {
namespace {

/// Numbers are packed in groups, each of which takes `width` whole bytes.
constexpr size_t kGroup = 8;
/// Packing stores whole words, and so writes past its end.
constexpr int64_t kSpareBytes = 16;
/// A shorter run saves less than its header and the next one take.
constexpr size_t kFewestBitsInRun = 48;

template <typename Number>
void pack_group(const Number* numbers, int width, uint8_t* out) {
  if (width <= 16) {
    const auto four = [&](const Number* from) {
      return uint64_t{from[0]} | (uint64_t{from[1]} << width) | (uint64_t{from[2]} << (2 * width)) |
             (uint64_t{from[3]} << (3 * width));
    };
    const Unsigned128 bits = four(numbers) | (Unsigned128{four(numbers + 4)} << (4 * width));
    std::memcpy(out, &bits, sizeof bits);
    return;
  }
  uint64_t bits = 0;
  int held = 0;
  for (size_t index = 0; index < kGroup; ++index) {
    bits |= uint64_t{numbers[index]} << held;
    std::memcpy(out, &bits, sizeof bits);
    held += width;
    out += held / 8;
    bits >>= held & ~7;
    held &= 7;
  }
}

size_t groups_of(size_t count) { return (count + kGroup - 1) / kGroup; }

template <typename Number>
void pack(std::span<const Number> numbers, int width, GrowingBuffer& out) {
  const auto bytes = static_cast<int64_t>(groups_of(numbers.size()) * width);
  out.reserve(out.size() + bytes + kSpareBytes);
  uint8_t* next = out.extend(bytes).data();
  for (; numbers.size() >= kGroup; numbers = numbers.subspan(kGroup), next += width) {
    pack_group(numbers.data(), width, next);
  }
  if (numbers.empty()) return;
  std::array<Number, kGroup> last{};
  std::ranges::copy(numbers, last.begin());
  pack_group(last.data(), width, next);
}

void append_header(size_t header, GrowingBuffer& out) {
  for (; header >= 0x80; header >>= 7) out.extend(1)[0] = static_cast<uint8_t>(header | 0x80);
  out.extend(1)[0] = static_cast<uint8_t>(header);
}

/// How many of the first numbers are equal, or 0 if fewer than a group.
template <typename Number>
size_t run_length(std::span<const Number> numbers) {
  const auto repeats_from = [&](size_t start, size_t count) {
    return std::memcmp(&numbers[start], &numbers[start + 1], count * sizeof(Number)) == 0;
  };
  if (!repeats_from(0, kGroup - 1)) return 0;
  size_t length = kGroup;
  while (length + kGroup <= numbers.size() && repeats_from(length - 1, kGroup)) length += kGroup;
  while (length < numbers.size() && numbers[length] == numbers[0]) ++length;
  return length;
}

template <typename Number>
void encode(std::span<const Number> numbers, int width, GrowingBuffer& out) {
  size_t written = 0;
  const auto pack_up_to = [&](size_t end) {
    if (end == written) return;
    append_header((groups_of(end - written) << 1) | 1, out);
    pack(numbers.subspan(written, end - written), width, out);
  };
  // Only the last packed group may be filled up, so a run can start only between groups.
  for (size_t next = 0; next + kGroup <= numbers.size();) {
    const size_t length = run_length(numbers.subspan(next));
    if (length * width < kFewestBitsInRun) {
      next += kGroup;
      continue;
    }
    pack_up_to(next);
    append_header(length << 1, out);
    out.append({reinterpret_cast<const char*>(&numbers[next]), static_cast<size_t>((width + 7) / 8)});
    next += length;
    written = next;
  }
  pack_up_to(numbers.size());
}

}  // namespace

void append_hybrid(std::span<const uint16_t> numbers, int width, GrowingBuffer& out) {
  encode(numbers, width, out);
}

void append_hybrid(std::span<const uint32_t> numbers, int width, GrowingBuffer& out) {
  encode(numbers, width, out);
}

void append_packed(std::span<const uint32_t> numbers, int width, GrowingBuffer& out) {
  pack(numbers, width, out);
}

}  // namespace bergy::data
