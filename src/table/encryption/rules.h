// What a commit may do to a table's encryption. These rules need no key, so a catalog's server applies them
// too.
#pragma once

#include <cstddef>

#include "bergy/data_file.h"
#include "bergy/spec/table_metadata.h"

// All of these throw InvalidInputError.
namespace bergy::table {

inline constexpr int kFirstEncryptedFormatVersion = 3;

size_t data_key_bytes(const Properties& properties);

/// A table gets its key before its first snapshot, and keeps it. `base` is null for a new table.
void check_key_properties(const TableMetadata* base, const TableMetadata& next);

/// An engine that knows nothing of encryption must not add plain files.
void check_new_snapshot_key(const TableMetadata& next, const Snapshot& snapshot);

/// An encrypted table takes no plain file, and a plain table no key, which its manifests would expose.
void check_new_file_key(const TableMetadata& metadata, const DataFile& file);

}  // namespace bergy::table
