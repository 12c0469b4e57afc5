// The specification's AES-GCM stream, in which Avro and Puffin files are encrypted.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "bergy/storage/file_io.h"
#include "format/encryption/file_key.h"

// Reading needs the key's `file_length`. Errors are CorruptFileError, and lack the path.
namespace bergy {

/// How large the stream of so many plain bytes is.
int64_t gcm_stream_size(int64_t plain_size);

std::string encrypt_stream(const FileKey& key, std::string_view plain);
std::string decrypt_stream(const FileKey& key, std::string stored);

std::unique_ptr<OutputFile> encrypting_stream(FileKey key, std::unique_ptr<OutputFile> file);
/// Verifies each block as it is read. `trailer_bytes` follow the stream in the file.
std::unique_ptr<InputFile> decrypting_stream(FileKey key, std::shared_ptr<InputFile> file,
                                             int64_t trailer_bytes = 0);

/// The version of a file as this key reads it, so that what was decoded with one key is not found by another.
std::string version_under(const FileKey& key, InputFile& file);

}  // namespace bergy
