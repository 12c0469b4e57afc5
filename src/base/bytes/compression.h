// Compresses and inflates blocks and metadata files with deflate, gzip, Snappy, Zstandard or LZ4.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace bergy {

/// No block or metadata file may inflate to more than this.
inline constexpr size_t kMaxDecompressedBytes = size_t{2} << 30;

enum class Codec : uint8_t { kNone, kDeflate, kGzip, kSnappy, kZstd, kLz4Frame };

/// `level` is the codec's own; its default if absent.
std::string compress(Codec codec, std::string_view bytes, std::optional<int> level = std::nullopt);
/// Uses `buffer` for the result, which lasts until its next use. Throws CorruptFileError.
std::string_view decompress(Codec codec, std::string_view bytes, std::string& buffer);

/// The most that `size` bytes can take as Zstandard.
size_t zstd_bound(size_t size);
/// For many small blocks, which need no checksum. Gives the size of the result.
size_t compress_zstd_into(std::string_view bytes, int level, std::span<char> out);
/// For bytes whose size is known, which must fill `out`. Throws CorruptFileError.
void decompress_zstd_into(std::string_view bytes, std::span<char> out);

/// zlib's CRC-32.
uint32_t crc32(std::string_view bytes);

}  // namespace bergy
