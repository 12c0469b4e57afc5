// Encrypts the files that a table's `statistics` list: sketches, and the record of progress.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "bergy/engine/table_state.h"

// Java drops the `key-metadata` of a statistics file whenever it commits. So such a file is an AES-GCM stream
// with a trailer that holds its own key, sealed, and the wrapped key that opens that. docs/encryption.md has
// the layout.
namespace bergy::table {

/// The bytes to store; for a plain table, the same.
std::string side_file_bytes(const TableState& table, std::string plain);

/// Errors lack the path.
std::unique_ptr<InputFile> open_side_file(const TableState& table, const std::string& location,
                                          std::optional<int64_t> size_hint);

}  // namespace bergy::table
