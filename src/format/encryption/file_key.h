// The key of one encrypted file, as Java's StandardKeyMetadata spells it in `key_metadata`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bergy {

/// The table properties.
inline constexpr std::string_view kKeyIdProperty = "encryption.key-id";
inline constexpr std::string_view kKeyLengthProperty = "encryption.data-key-length";

struct FileKey {
  std::string key;
  /// Names the file in all that is authenticated, so that no part of another can stand in for one of it.
  std::string aad_prefix;
  /// Of the stored file. It shows whether blocks were cut off a stream.
  std::optional<int64_t> file_length;

  static FileKey random(size_t key_bytes);
  /// Throws UnsupportedError for another scheme's, and CorruptFileError.
  static FileKey decode(std::string_view key_metadata);
  std::string encode() const;
};

/// Nothing for a plain file, whose `key_metadata` is absent or empty. `stored_size` is what its manifest or
/// list records, for writers that left the length out of the key.
std::optional<FileKey> file_key_of(const std::optional<std::string>& key_metadata, int64_t stored_size);

inline bool has_key(const std::optional<std::string>& key_metadata) {
  return key_metadata && !key_metadata->empty();
}

/// The same key, for a file that is now of that size.
std::string with_file_length(std::string_view key_metadata, int64_t stored_size);

/// Throws CorruptFileError, which says that a part of an encrypted file was changed.
[[noreturn]] void throw_not_authentic(std::string_view part);

}  // namespace bergy
