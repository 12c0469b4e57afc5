// Seals and opens the parts of an encrypted Parquet file, which its specification calls modules.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/bytes/ciphers.h"

// Parquet's library keeps its encryptors private, so pages that bergy encodes and decodes itself are framed
// here. Like Java, it has one key for a whole file, and AES-GCM for all of it.
namespace bergy::data {

inline constexpr std::string_view kEncryptedParquetMagic = "PARE";
/// A module is its length and then its sealed bytes.
inline constexpr int64_t kModuleLengthBytes = sizeof(uint32_t);
inline constexpr int64_t kModuleOverhead = kModuleLengthBytes + kSealBytes;

/// What a module is and where it belongs. That is authenticated with it, so none can take another's place.
struct Module {
  enum class Kind : uint8_t {
    kFooter = 0,
    kDataPage = 2,
    kDictionaryPage = 3,
    kDataPageHeader = 4,
    kDictionaryPageHeader = 5,
    kColumnIndex = 6,
    kOffsetIndex = 7,
    kBloomFilterHeader = 8,
    kBloomFilterBitset = 9,
  };
  Kind kind = Kind::kFooter;
  int row_group = 0;
  int column = 0;
  /// Among the chunk's data pages.
  int page = 0;
};

/// Safe to share between threads.
class ModuleCipher {
 public:
  ModuleCipher(std::string key, std::string file_aad)
      : key_(std::move(key)), file_aad_(std::move(file_aad)) {}

  /// Throws UnsupportedError if a number does not fit in the format's 15 bits.
  std::string seal(const Module& module, std::string_view plain) const;
  /// Decrypts in place. Throws CorruptFileError.
  std::string_view open(const Module& module, std::span<char> stored) const;

 private:
  std::string context_of(const Module& module) const;

  std::string key_;
  std::string file_aad_;
};

}  // namespace bergy::data
