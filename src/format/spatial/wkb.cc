#include "format/spatial/wkb.h"

#include <bit>

#include "base/bytes/byte_order.h"
#include "bergy/error.h"

namespace bergy::wkb {
namespace {

enum ShapeCode : uint8_t { kPoint = 1, kLineString = 2, kPolygon = 3, kCollection = 7 };

[[noreturn]] void refuse_shape() { throw CorruptFileError("a shape is not well-known binary"); }

}  // namespace

Point Path::operator[](uint32_t index) const {
  const auto number = [&](size_t offset) {
    const auto bits =
        read_little_endian<uint64_t>(coordinates.substr((size_t{index} * bytes_per_point) + offset));
    return std::bit_cast<double>(is_big_endian ? __builtin_bswap64(bits) : bits);
  };
  return {number(0), number(sizeof(double))};
}

std::optional<Path> PathReader::next() {
  if (holes_left_ > 0) {
    --holes_left_;
    return take_path(Path::Kind::kHole, take_count());
  }
  while (shapes_left_ > 0) {
    --shapes_left_;
    const uint32_t code = take_header();
    if (code == kPoint) return take_path(Path::Kind::kLine, 1);
    const uint32_t count = take_count();
    if (code == kLineString) return take_path(Path::Kind::kLine, count);
    if (code != kPolygon) {
      shapes_left_ += count;
    } else if (count > 0) {
      holes_left_ = count - 1;
      return take_path(Path::Kind::kShell, take_count());
    }
  }
  return std::nullopt;
}

std::string_view PathReader::take(uint64_t bytes) {
  if (bytes > rest_.size()) refuse_shape();
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(bytes);
  return taken;
}

uint32_t PathReader::take_count() {
  const std::string_view bytes = take(sizeof(uint32_t));
  return is_big_endian_ ? read_big_endian(bytes) : read_little_endian<uint32_t>(bytes);
}

uint32_t PathReader::take_header() {
  constexpr uint32_t kHasZ = 0x8000'0000;
  constexpr uint32_t kHasM = 0x4000'0000;
  constexpr uint32_t kHasSrid = 0x2000'0000;
  const auto order = static_cast<uint8_t>(take(1).front());
  is_big_endian_ = order == 0;
  const uint32_t word = take_count();
  // ISO adds 1000 for Z, 2000 for M, and 3000 for both.
  const uint32_t number = word & ~(kHasZ | kHasM | kHasSrid);
  const uint32_t code = number % 1000;
  if (order > 1 || number >= 4000 || code < kPoint || code > kCollection) refuse_shape();
  const bool has_z = (word & kHasZ) != 0 || number / 1000 % 2 == 1;
  const bool has_m = (word & kHasM) != 0 || number >= 2000;
  bytes_per_point_ = sizeof(double) * (2 + (has_z ? 1 : 0) + (has_m ? 1 : 0));
  if ((word & kHasSrid) != 0) take_count();
  return code;
}

Path PathReader::take_path(Path::Kind kind, uint32_t size) {
  return {kind, size, take(uint64_t{size} * bytes_per_point_), bytes_per_point_, is_big_endian_};
}

}  // namespace bergy::wkb
