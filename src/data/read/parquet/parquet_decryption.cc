#include "data/read/parquet/parquet_decryption.h"

#include <parquet/encryption/encryption.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "base/bytes/byte_order.h"
#include "bergy/error.h"

namespace bergy::data {

void set_decryption(parquet::ReaderProperties& properties, const FileKey& key) {
  parquet::FileDecryptionProperties::Builder builder;
  builder.footer_key(arrow::util::SecureString(std::string(key.key)))->aad_prefix(key.aad_prefix);
  properties.file_decryption_properties(builder.build());
}

ModuleCipher read_module_cipher(InputFile& file, const FileKey& key) {
  constexpr int64_t kEndBytes = sizeof(uint32_t) + kEncryptedParquetMagic.size();
  constexpr int64_t kLongestDescription = 4096;
  const int64_t footer_end = file.size() - kEndBytes;
  std::string bytes(kEndBytes, '\0');
  if (footer_end > 0) file.read_at(footer_end, bytes);
  const int64_t footer_size = read_little_endian<uint32_t>(bytes);
  if (!bytes.ends_with(kEncryptedParquetMagic) || footer_size > footer_end) throw_not_authentic("its footer");

  bytes.resize(std::min(footer_size, kLongestDescription));
  file.read_at(footer_end - footer_size, bytes);
  auto size = static_cast<uint32_t>(bytes.size());
  const parquet::EncryptionAlgorithm used =
      parquet::FileCryptoMetaData::Make(reinterpret_cast<const uint8_t*>(bytes.data()), &size)
          ->encryption_algorithm();
  if (used.algorithm != parquet::ParquetCipher::AES_GCM_V1)
    throw CorruptFileError("it says that its pages are not authenticated; it was changed or replaced");
  return {key.key, key.aad_prefix + used.aad.aad_file_unique};
}

}  // namespace bergy::data
