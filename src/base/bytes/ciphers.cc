#include "base/bytes/ciphers.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/bytes/byte_order.h"
#include "base/random.h"
#include "bergy/error.h"

namespace bergy {
namespace {

constexpr size_t kTagBytes = kSealBytes - kNonceBytes;
constexpr size_t kAesBlockBytes = 16;
/// OpenSSL counts in ints, and XTS takes no more than 16 MiB at once.
constexpr size_t kCipherPieceBytes = size_t{1} << 22;

enum class Direction : uint8_t { kDecrypt = 0, kEncrypt = 1 };

void require_openssl(bool has_worked) {
  if (!has_worked) throw Error("OpenSSL cannot run AES");
}

const unsigned char* unsigned_bytes(const char* bytes) {
  return reinterpret_cast<const unsigned char*>(bytes);
}

/// Looking a cipher up takes a lock, so each is fetched once.
const EVP_CIPHER* fetched_cipher(const char* name) {
  const EVP_CIPHER* cipher = EVP_CIPHER_fetch(nullptr, name, nullptr);
  require_openssl(cipher != nullptr);
  return cipher;
}

const EVP_CIPHER* gcm_for(std::string_view key) {
  static const std::array kCiphers = {fetched_cipher("AES-128-GCM"), fetched_cipher("AES-192-GCM"),
                                      fetched_cipher("AES-256-GCM")};
  if (!is_aes_key_size(std::ssize(key))) throw InvalidInputError("a key must have 16, 24 or 32 bytes");
  return kCiphers.at((key.size() - 16) / 8);
}

class CipherRun {
 public:
  CipherRun(const EVP_CIPHER* cipher, std::string_view key, const char* start, Direction direction) {
    require_openssl(context_ &&
                    EVP_CipherInit_ex2(context_.get(), cipher, unsigned_bytes(key.data()),
                                       unsigned_bytes(start), static_cast<int>(direction), nullptr) == 1);
  }

  /// With a null `out`, the bytes are only authenticated.
  void add(std::string_view in, char* out) {
    int count = 0;
    require_openssl(EVP_CipherUpdate(context_.get(), reinterpret_cast<unsigned char*>(out), &count,
                                     unsigned_bytes(in.data()), static_cast<int>(in.size())) == 1);
  }
  void add_in_pieces(std::string_view in, char* out) {
    for (size_t done = 0; done < in.size(); done += kCipherPieceBytes)
      add(in.substr(done, kCipherPieceBytes), out != nullptr ? out + done : nullptr);
  }
  bool finish() {
    std::array<unsigned char, kAesBlockBytes> unused{};
    int count = 0;
    return EVP_CipherFinal_ex(context_.get(), unused.data(), &count) == 1;
  }
  void move_tag(int command, char* tag) {
    require_openssl(EVP_CIPHER_CTX_ctrl(context_.get(), command, kTagBytes, tag) == 1);
  }

 private:
  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_{EVP_CIPHER_CTX_new(),
                                                                      EVP_CIPHER_CTX_free};
};

void run_xts(std::string_view key, uint64_t file, int64_t offset, std::span<char> block,
             Direction direction) {
  static const EVP_CIPHER* const kCipher = fetched_cipher("AES-128-XTS");
  while (!block.empty()) {
    // The last piece must not be too short.
    const size_t size = block.size() < 2 * kCipherPieceBytes ? block.size() : kCipherPieceBytes;
    const std::string tweak = little_endian(file) + little_endian(offset);
    CipherRun(kCipher, key, tweak.data(), direction).add({block.data(), size}, block.data());
    block = block.subspan(size);
    offset += static_cast<int64_t>(size);
  }
}

}  // namespace

void append_sealed(std::string& out, std::string_view key, std::string_view plain, std::string_view context) {
  const size_t start = out.size();
  out.append(random_bytes(kNonceBytes)).resize(start + plain.size() + kSealBytes);
  CipherRun run(gcm_for(key), key, &out[start], Direction::kEncrypt);
  run.add_in_pieces(context, nullptr);
  run.add_in_pieces(plain, &out[start + kNonceBytes]);
  require_openssl(run.finish());
  run.move_tag(EVP_CTRL_AEAD_GET_TAG, &out[out.size() - kTagBytes]);
}

std::string seal(std::string_view key, std::string_view plain, std::string_view context) {
  std::string sealed;
  append_sealed(sealed, key, plain, context);
  return sealed;
}

std::optional<std::span<char>> unseal_in_place(std::string_view key, std::span<char> sealed,
                                               std::string_view context) {
  if (sealed.size() < kSealBytes) return std::nullopt;
  const std::span<char> text = sealed.subspan(kNonceBytes, sealed.size() - kSealBytes);
  CipherRun run(gcm_for(key), key, sealed.data(), Direction::kDecrypt);
  run.add_in_pieces(context, nullptr);
  run.add_in_pieces({text.data(), text.size()}, text.data());
  run.move_tag(EVP_CTRL_AEAD_SET_TAG, sealed.last(kTagBytes).data());
  return run.finish() ? std::optional(text) : std::nullopt;
}

std::optional<std::string> unseal(std::string_view key, std::string sealed, std::string_view context) {
  if (!unseal_in_place(key, sealed, context)) return std::nullopt;
  sealed.resize(sealed.size() - kTagBytes);
  sealed.erase(0, kNonceBytes);
  return sealed;
}

ScratchCipher::ScratchCipher() : key_(random_bytes(32)) {}

void ScratchCipher::apply(int64_t offset, std::span<char> bytes) const {
  static const EVP_CIPHER* const kCipher = fetched_cipher("AES-256-CTR");
  const uint64_t block = static_cast<uint64_t>(offset) / kAesBlockBytes;
  std::string counter(kAesBlockBytes / 2, '\0');
  append_big_endian(counter, static_cast<uint32_t>(block >> 32));
  append_big_endian(counter, static_cast<uint32_t>(block));
  CipherRun run(kCipher, key_, counter.data(), Direction::kEncrypt);
  std::string before(static_cast<uint64_t>(offset) % kAesBlockBytes, '\0');
  run.add_in_pieces(before, before.data());
  run.add_in_pieces({bytes.data(), bytes.size()}, bytes.data());
}

void ScratchCipher::encrypt_block(uint64_t file, int64_t offset, std::span<char> block) const {
  run_xts(key_, file, offset, block, Direction::kEncrypt);
}

void ScratchCipher::decrypt_block(uint64_t file, int64_t offset, std::span<char> block) const {
  run_xts(key_, file, offset, block, Direction::kDecrypt);
}

}  // namespace bergy
