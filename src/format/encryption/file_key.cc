#include "format/encryption/file_key.h"

#include "base/bytes/ciphers.h"
#include "base/formatted.h"
#include "base/random.h"
#include "bergy/error.h"
#include "format/avro/binary.h"

namespace bergy {
namespace {

constexpr char kKeyMetadataVersion = 1;
constexpr size_t kAadPrefixBytes = 16;

}  // namespace

FileKey FileKey::random(size_t key_bytes) { return {random_bytes(key_bytes), random_bytes(kAadPrefixBytes)}; }

FileKey FileKey::decode(std::string_view key_metadata) {
  if (!key_metadata.starts_with(kKeyMetadataVersion))
    throw UnsupportedError("it is encrypted by another scheme than Iceberg's standard one");
  avro::Decoder in(key_metadata.substr(1));
  FileKey key{std::string(in.read_bytes())};
  if (in.read_long() != 0) key.aad_prefix = in.read_bytes();
  // Early writers had no such field.
  if (in.remaining() > 0 && in.read_long() != 0) key.file_length = in.read_long();
  if (!is_aes_key_size(std::ssize(key.key))) throw CorruptFileError("its key has not 16, 24 or 32 bytes");
  return key;
}

std::string FileKey::encode() const {
  std::string bytes(1, kKeyMetadataVersion);
  avro::Encoder out(bytes);
  out.write_bytes(key);
  out.write_optional_bytes(aad_prefix);
  out.write_optional(file_length);
  return bytes;
}

std::optional<FileKey> file_key_of(const std::optional<std::string>& key_metadata, int64_t stored_size) {
  if (!key_metadata || key_metadata->empty()) return std::nullopt;
  FileKey key = FileKey::decode(*key_metadata);
  if (!key.file_length) key.file_length = stored_size;
  return key;
}

std::string with_file_length(std::string_view key_metadata, int64_t stored_size) {
  FileKey key = FileKey::decode(key_metadata);
  key.file_length = stored_size;
  return key.encode();
}

void throw_not_authentic(std::string_view part) {
  throw CorruptFileError(formatted("{} cannot be decrypted; the file was changed or replaced", part));
}

}  // namespace bergy
