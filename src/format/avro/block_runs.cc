#include "format/avro/block_runs.h"

#include "bergy/error.h"
#include "format/avro/binary.h"

namespace bergy::avro {
namespace {

constexpr size_t kMagicBytes = 4;
constexpr size_t kMarkerBytes = 16;

}  // namespace

std::optional<size_t> header_size(std::string_view start) {
  try {
    Decoder in(start);
    in.read_fixed(kMagicBytes);
    while (int64_t count = in.read_item_count()) {
      while (count-- > 0) {
        in.read_bytes();
        in.read_bytes();
      }
    }
    in.read_fixed(kMarkerBytes);
    return start.size() - in.remaining();
  } catch (const CorruptFileError&) {
    return std::nullopt;
  }
}

size_t whole_blocks_size(std::string_view bytes) {
  size_t size = 0;
  try {
    for (Decoder in(bytes); in.remaining() > kMarkerBytes; size = bytes.size() - in.remaining()) {
      in.read_long();
      const auto length = static_cast<size_t>(in.read_long());
      if (length > in.remaining() || in.remaining() - length < kMarkerBytes) break;
      in.read_fixed(length + kMarkerBytes);
    }
  } catch (const CorruptFileError&) {
    return size;
  }
  return size;
}

}  // namespace bergy::avro
