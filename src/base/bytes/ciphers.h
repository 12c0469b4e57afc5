// AES, through OpenSSL: with authentication for what is stored, and without for temporary files.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace bergy {

inline constexpr size_t kNonceBytes = 12;
/// What sealing adds: a random nonce in front, and a tag behind.
inline constexpr size_t kSealBytes = kNonceBytes + 16;

inline bool is_aes_key_size(int64_t bytes) { return bytes == 16 || bytes == 24 || bytes == 32; }

/// AES-GCM. `context` is authenticated, but not stored.
void append_sealed(std::string& out, std::string_view key, std::string_view plain, std::string_view context);
std::string seal(std::string_view key, std::string_view plain, std::string_view context);

/// These give nothing if the key, the context or any byte is not the one that was sealed.
std::optional<std::span<char>> unseal_in_place(std::string_view key, std::span<char> sealed,
                                               std::string_view context);
std::optional<std::string> unseal(std::string_view key, std::string sealed, std::string_view context);

/// Hides the bytes of temporary files under a random key that only this object has, and keeps their size.
/// Safe to share between threads.
class ScratchCipher {
 public:
  ScratchCipher();

  /// For one file in which no place is written twice. It encrypts and decrypts alike, in any pieces
  /// (AES-CTR).
  void apply(int64_t offset, std::span<char> bytes) const;

  /// For files whose blocks are overwritten (AES-XTS). A block has at least `kSmallestBlock` bytes, and is
  /// read as a whole.
  void encrypt_block(uint64_t file, int64_t offset, std::span<char> block) const;
  void decrypt_block(uint64_t file, int64_t offset, std::span<char> block) const;
  static constexpr size_t kSmallestBlock = 16;

 private:
  std::string key_;
};

}  // namespace bergy
