#include "data/write/parquet/page_compressor.h"

#include <arrow/util/compression.h>

#include "base/bytes/compression.h"

namespace bergy::data {
namespace {

constexpr int kUsualLevel = 1;
/// Finds repeats but stores all else as it is, so it costs little to write and almost nothing to read.
constexpr int kQuickLevel = -1;
/// A page that shrinks by less than one part in this many is followed by some at the quick level.
constexpr size_t kLeastGain = 12;
constexpr int kQuickPages = 7;

}  // namespace

void PageCompressor::append(std::string_view page, GrowingBuffer& out) {
  if (compression_.codec == arrow::Compression::UNCOMPRESSED) return out.append(page);
  if (compression_.codec == arrow::Compression::ZSTD) return append_zstd(page, out);
  const auto codec = unwrap(arrow::util::Codec::Create(
      compression_.codec, compression_.level.value_or(arrow::util::kUseDefaultCompressionLevel)));
  const auto* bytes = reinterpret_cast<const uint8_t*>(page.data());
  const int64_t start = out.size();
  const std::span room = out.extend(codec->MaxCompressedLen(std::ssize(page), bytes));
  out.resize(start + unwrap(codec->Compress(std::ssize(page), bytes, std::ssize(room), room.data())));
}

void PageCompressor::append_zstd(std::string_view page, GrowingBuffer& out) {
  const int64_t start = out.size();
  const auto gains_at = [&](int level) {
    out.resize(start);
    const std::span room = out.extend<char>(static_cast<int64_t>(zstd_bound(page.size())));
    const size_t size = compress_zstd_into(page, level, room);
    out.resize(start + static_cast<int64_t>(size));
    return size + (page.size() / kLeastGain) <= page.size();
  };
  // If even the quick level gains, the values have changed their kind.
  if (quick_pages_left_ > 0 && !gains_at(kQuickLevel)) {
    --quick_pages_left_;
    return;
  }
  const bool gains = gains_at(compression_.level.value_or(kUsualLevel));
  quick_pages_left_ = gains || compression_.level ? 0 : kQuickPages;
}

}  // namespace bergy::data
