// Decides whether a file may be deleted on a table's behalf. Purging, expiry, orphan removal and erasure all
// ask here.
//
// Nothing may go if the table is a copy, has a second name, or was registered from elsewhere
// (`reason_to_keep_files`). Otherwise a file may go if all of these hold:
//
// 1. It lies in one of the table's folders. Metadata may come from anyone, so a folder that it names counts
//    only within the table's home, where the catalog finds that metadata, or within a trusted folder. Where
//    another table's home or the warehouse is nested in it, the innermost decides.
// 2. One of the table's writers made it, going by its name and place (written_files.h).
// 3. No one else needs it: neither another table of the catalog (metastore_folders.h), nor a version of this
//    one that the catalog does not know (hidden_versions.h).
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files/location.h"
#include "table/catalog.h"

namespace bergy::catalog {

/// The catalog property that lists, with commas, the folders that a table may claim besides its own.
inline constexpr std::string_view kTrustedFoldersProperty = "trusted-folders";

struct ReasonToKeep {
  /// Words that follow the table's name.
  std::string fact;
  /// A sentence, or empty.
  std::string way_out;
};

/// Why no file at all may be deleted on the table's behalf.
std::optional<ReasonToKeep> reason_to_keep_files(table::Catalog& catalog, const Identifier& name,
                                                 const TableState& table);

/// The same but for a second name, which takes a look at every other table. `notes` are its namespace's
/// `registration_notes`.
std::optional<ReasonToKeep> evident_reason_to_keep_files(const Identifier& name, const TableState& table,
                                                         const Properties& notes);

/// The catalog must outlive this.
class Ownership {
 public:
  /// Throws InvalidInputError if the table claims a folder outside its home, and no trusted one holds it.
  Ownership(table::Catalog& catalog, Identifier name, TableState table);

  /// The first condition, with links followed. Files elsewhere are borrowed.
  bool holds(const std::string& location);
  bool holds_folder(const std::string& location) const;
  /// The first two, for a file that some version of the table names.
  bool owns_named(const std::string& location);
  /// The same for a file that only a listing shows.
  bool owns_listed(const std::string& location);

  /// Which of the table's HiddenVersions count as users.
  enum class Hidden : uint8_t { kAll, kCertain };
  /// The third condition. Gives those of the files that another table of the catalog or a hidden version
  /// needs, each with a name for that user.
  std::map<std::string, std::string> users_of(const std::vector<std::string>& files, Hidden hidden) const;
  /// The catalog's other tables that may keep files in the folder, as far as it can tell.
  std::vector<TableState> others_using(const std::string& folder) const;

 private:
  table::Catalog* catalog_;
  Identifier name_;
  TableState table_;
  std::vector<Location> own_folders_;
  /// The warehouse and other tables' homes, if they lie in one of ours.
  std::vector<Location> nested_folders_;
  std::optional<Location> catalog_file_;
  std::map<std::string, bool, std::less<>> held_folders_;
};

/// Throws InvalidInputError if `next` would be written to a folder that only the table's own metadata vouches
/// for, since that would then become its home. `current` is the file that the catalog names.
void require_trusted_metadata_folder(const TableState& current, const TableMetadata& next,
                                     const std::vector<std::string>& trusted);

}  // namespace bergy::catalog
