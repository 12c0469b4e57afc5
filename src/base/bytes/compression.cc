#include "base/bytes/compression.h"

#include <libdeflate.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy {
namespace {

constexpr int kDefaultDeflateLevel = 6;

template <typename Resource, typename Free>
std::unique_ptr<Resource, Free> own(Resource* resource, Free free) {
  if (resource == nullptr) throw std::bad_alloc();
  return {resource, free};
}

/// Snappy's densest element is a copy of 64 bytes in 3.
constexpr size_t kMaxSnappyRatio = 22;

/// Stops at the limit on its way past it, so that all that is allowed fits.
size_t doubled(size_t size) {
  return size < kMaxDecompressedBytes ? std::min(size * 2, kMaxDecompressedBytes) : size + 1;
}

void reserve(std::string& buffer, size_t size) {
  if (size > kMaxDecompressedBytes) {
    throw CorruptFileError(formatted("it inflates to more than {} bytes", kMaxDecompressedBytes));
  }
  if (buffer.size() >= size) return;
  // A string that grows in place may take twice what it is asked for.
  std::string larger;
  larger.reserve(size);
  buffer = std::move(larger.append(buffer));
  buffer.resize(size);
}

std::string deflate(bool gzip, std::string_view bytes, int level) {
  const auto compressor =
      own(libdeflate_alloc_compressor(std::clamp(level, 0, 12)), libdeflate_free_compressor);
  std::string result(libdeflate_gzip_compress_bound(compressor.get(), bytes.size()), '\0');
  const auto run = gzip ? libdeflate_gzip_compress : libdeflate_deflate_compress;
  result.resize(run(compressor.get(), bytes.data(), bytes.size(), result.data(), result.size()));
  return result;
}

std::string_view inflate(bool gzip, std::string_view bytes, std::string& buffer) {
  thread_local const auto decompressor = own(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto run = gzip ? libdeflate_gzip_decompress : libdeflate_deflate_decompress;
  // The size is not recorded, so guess generously and double.
  reserve(buffer, std::min((bytes.size() * 8) + 4096, kMaxDecompressedBytes));
  for (;; reserve(buffer, doubled(buffer.size()))) {
    size_t size = 0;
    const libdeflate_result result =
        run(decompressor.get(), bytes.data(), bytes.size(), buffer.data(), buffer.size(), &size);
    if (result == LIBDEFLATE_SUCCESS) return {buffer.data(), size};
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE)
      throw CorruptFileError("its deflate data is damaged or cut short");
  }
}

std::string_view decompress_snappy(std::string_view bytes, std::string& buffer) {
  size_t size = 0;
  if (snappy::GetUncompressedLength(bytes.data(), bytes.size(), &size) &&
      size / kMaxSnappyRatio <= bytes.size()) {
    reserve(buffer, size);
    if (snappy::RawUncompress(bytes.data(), bytes.size(), buffer.data())) return {buffer.data(), size};
  }
  throw CorruptFileError("its snappy data is damaged or cut short");
}

size_t checked_size(size_t result) {
  if (ZSTD_isError(result) != 0) throw Error(formatted("zstd failed: {}", ZSTD_getErrorName(result)));
  return result;
}

std::string compress_zstd(std::string_view bytes, int level) {
  const auto context = own(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string result(ZSTD_compressBound(bytes.size()), '\0');
  result.resize(
      checked_size(ZSTD_compress2(context.get(), result.data(), result.size(), bytes.data(), bytes.size())));
  return result;
}

/// Making one asks the processor what it can do, which takes microseconds in a virtual machine.
ZSTD_DCtx* zstd_context() {
  thread_local const auto context = own(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return context.get();
}

/// Streams, since Java's frames do not record their size.
std::string_view decompress_zstd(std::string_view bytes, std::string& buffer) {
  ZSTD_DCtx_reset(zstd_context(), ZSTD_reset_session_only);
  reserve(buffer, ZSTD_DStreamOutSize());
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  for (size_t size = 0;;) {
    ZSTD_outBuffer output{buffer.data(), buffer.size(), size};
    const size_t pending = ZSTD_decompressStream(zstd_context(), &output, &input);
    size = output.pos;
    if (pending == 0 && input.pos == input.size) return {buffer.data(), size};
    if (ZSTD_isError(pending) != 0 || (input.pos == input.size && size < buffer.size())) {
      throw CorruptFileError("its zstd data is damaged or cut short");
    }
    if (size == buffer.size()) reserve(buffer, doubled(size));
  }
}

/// With the content's size, which Puffin requires.
std::string compress_lz4_frame(std::string_view bytes, int level) {
  LZ4F_preferences_t preferences{};
  preferences.frameInfo.blockMode = LZ4F_blockIndependent;  // Java's lz4 library reads no other.
  preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  preferences.frameInfo.contentSize = bytes.size();
  preferences.compressionLevel = level;
  std::string result(LZ4F_compressFrameBound(bytes.size(), &preferences), '\0');
  const size_t size =
      LZ4F_compressFrame(result.data(), result.size(), bytes.data(), bytes.size(), &preferences);
  if (LZ4F_isError(size) != 0) throw Error(formatted("LZ4 failed: {}", LZ4F_getErrorName(size)));
  result.resize(size);
  return result;
}

/// Streams, so that no memory is taken on the word of the frame's header.
std::string_view decompress_lz4_frame(std::string_view bytes, std::string& buffer) {
  LZ4F_dctx* created = nullptr;
  LZ4F_createDecompressionContext(&created, LZ4F_VERSION);
  const auto context = own(created, LZ4F_freeDecompressionContext);
  reserve(buffer, std::min((bytes.size() * 4) + 4096, kMaxDecompressedBytes));
  for (size_t size = 0;;) {
    size_t written = buffer.size() - size;
    size_t taken = bytes.size();
    const size_t pending =
        LZ4F_decompress(context.get(), buffer.data() + size, &written, bytes.data(), &taken, nullptr);
    size += written;
    bytes.remove_prefix(taken);
    if (pending == 0 && bytes.empty()) return {buffer.data(), size};
    if (pending == 0 || LZ4F_isError(pending) != 0 || (bytes.empty() && size < buffer.size()))
      throw CorruptFileError("its LZ4 data is damaged or cut short");
    if (size == buffer.size()) reserve(buffer, doubled(size));
  }
}

}  // namespace

std::string compress(Codec codec, std::string_view bytes, std::optional<int> level) {
  std::string result;
  switch (codec) {
    case Codec::kNone: return std::string(bytes);
    case Codec::kDeflate:
    case Codec::kGzip: return deflate(codec == Codec::kGzip, bytes, level.value_or(kDefaultDeflateLevel));
    case Codec::kSnappy: snappy::Compress(bytes.data(), bytes.size(), &result); break;
    case Codec::kZstd: return compress_zstd(bytes, level.value_or(ZSTD_CLEVEL_DEFAULT));
    case Codec::kLz4Frame: return compress_lz4_frame(bytes, level.value_or(0));
  }
  return result;
}

std::string_view decompress(Codec codec, std::string_view bytes, std::string& buffer) {
  switch (codec) {
    case Codec::kNone: break;
    case Codec::kDeflate:
    case Codec::kGzip: return inflate(codec == Codec::kGzip, bytes, buffer);
    case Codec::kSnappy: return decompress_snappy(bytes, buffer);
    case Codec::kZstd: return decompress_zstd(bytes, buffer);
    case Codec::kLz4Frame: return decompress_lz4_frame(bytes, buffer);
  }
  return bytes;
}

size_t zstd_bound(size_t size) { return ZSTD_compressBound(size); }

size_t compress_zstd_into(std::string_view bytes, int level, std::span<char> out) {
  thread_local const auto context = own(ZSTD_createCCtx(), ZSTD_freeCCtx);
  return checked_size(
      ZSTD_compressCCtx(context.get(), out.data(), out.size(), bytes.data(), bytes.size(), level));
}

void decompress_zstd_into(std::string_view bytes, std::span<char> out) {
  if (ZSTD_decompressDCtx(zstd_context(), out.data(), out.size(), bytes.data(), bytes.size()) != out.size())
    throw CorruptFileError("its zstd data is damaged or cut short");
}

uint32_t crc32(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

}  // namespace bergy
