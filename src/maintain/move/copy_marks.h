// The properties by which a copy says what it was made from, and for what.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bergy/spec/table_metadata.h"

namespace bergy::maintain {

/// The identity of its source.
inline constexpr const char* kCopyOf = "bergy.copy-of";
/// A table's `last-updated-ms` when it was copied. Any commit moves that on.
inline constexpr const char* kCopiedAt = "bergy.copied-at-ms";
/// On a view or a namespace: the fingerprint of what was copied. While it fits, no one else has changed that.
inline constexpr const char* kCopiedContent = "bergy.copied-content";
/// On a backup: the fingerprint of the catalog and the name that it stands for. Only a run from there may
/// prune or replace it.
inline constexpr const char* kBackupOf = "bergy.backup-of";
/// On the copy of a backup, which is a live table again.
inline constexpr const char* kIsRestored = "bergy.restored";
/// The only column of a table whose first copy has not ended.
inline constexpr const char* kPlaceholderColumn = "the_copy_is_not_finished";

/// Whether `copy_table` made it, and nothing else has committed to it since.
bool is_unchanged_copy(const TableMetadata& table);
/// An unchanged copy that is not a restored table yet. A commit, even by maintenance, would stop it from
/// being updated.
bool is_reserve_copy(const TableMetadata& table);
/// A reserve copy that `copy_namespace` has made.
bool is_backup(const TableMetadata& table);
bool is_unfinished_copy(const TableMetadata& table);
bool is_copy_of(const TableMetadata& table, const TableMetadata& source);

std::string fingerprint_text(std::string_view text);
/// Without those that tie a namespace or a view to its place.
Properties portable(Properties properties);
/// Those of the portable properties in `present` that `wanted` lacks.
std::vector<std::string> keys_missing_from(const Properties& wanted, const Properties& present);

}  // namespace bergy::maintain
