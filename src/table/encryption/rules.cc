#include "table/encryption/rules.h"

#include "base/bytes/ciphers.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"
#include "format/encryption/file_key.h"

namespace bergy::table {

size_t data_key_bytes(const Properties& properties) {
  const std::string text = string_property(properties, kKeyLengthProperty, "16");
  const int64_t bytes = parse_integer(text).value_or(0);
  if (!is_aes_key_size(bytes))
    throw InvalidInputError(
        formatted("table property {} is '{}'; it must be 16, 24 or 32", kKeyLengthProperty, text));
  return bytes;
}

void check_key_properties(const TableMetadata* base, const TableMetadata& next) {
  const std::optional<std::string> before =
      base != nullptr ? find_property(base->properties, kKeyIdProperty) : std::nullopt;
  const std::optional<std::string> after = find_property(next.properties, kKeyIdProperty);
  if (after) data_key_bytes(next.properties);
  if (before == after) return;
  if (before) {
    throw InvalidInputError(formatted(
        "the table is encrypted under the key '{}', and {} cannot be changed or removed; copy its rows to a "
        "new table",
        *before, kKeyIdProperty));
  }
  if (trim(after.value_or("")).empty())
    throw InvalidInputError(formatted("{} cannot be empty", kKeyIdProperty));
  if (base != nullptr && !base->snapshots.empty() && base->encryption_keys.empty()) {
    throw InvalidInputError(
        formatted("the table has plain files, so it cannot get {}; copy its rows to a new table that has it",
                  kKeyIdProperty));
  }
  if (next.format_version < kFirstEncryptedFormatVersion) {
    throw InvalidInputError(formatted("{} needs format version {}, and the table has version {}",
                                      kKeyIdProperty, kFirstEncryptedFormatVersion, next.format_version));
  }
}

void check_new_snapshot_key(const TableMetadata& next, const Snapshot& snapshot) {
  const std::optional<std::string> key_id = find_property(next.properties, kKeyIdProperty);
  if (!key_id || (snapshot.key_id && next.encryption_keys.contains(*snapshot.key_id))) return;
  throw InvalidInputError(formatted(
      "the table is encrypted under the key '{}', but snapshot {} comes with no key; use an engine that "
      "encrypts its files",
      *key_id, snapshot.snapshot_id));
}

void check_new_file_key(const TableMetadata& metadata, const DataFile& file) {
  if (has_key(file.key_metadata) == metadata.is_encrypted()) return;
  throw InvalidInputError(
      metadata.is_encrypted()
          ? formatted("{} is a plain file, and the table is encrypted; load its rows instead", file.path)
          : formatted("{} is encrypted, and the table is not, so its manifests would show the key",
                      file.path));
}

}  // namespace bergy::table
