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
  const bool is_quick = quick_pages_left_ > 0;
  const int64_t start = out.size();
  const size_t size =
      compress_zstd_into(page, compression_.level.value_or(is_quick ? kQuickLevel : kUsualLevel),
                         out.extend<char>(static_cast<int64_t>(zstd_bound(page.size()))));
  out.resize(start + static_cast<int64_t>(size));
  if (is_quick) {
    --quick_pages_left_;
  } else if (size + (page.size() / kLeastGain) > page.size()) {
    quick_pages_left_ = kQuickPages;
  }
}

}  // namespace bergy::data
