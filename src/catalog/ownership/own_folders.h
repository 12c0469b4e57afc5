// Decides which folders are a table's own, without trusting what its metadata claims.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "table/neighbours.h"

namespace bergy::catalog {

/// The catalog property that lists, with commas, the folders that a table may claim besides its own.
inline constexpr std::string_view kTrustedFoldersProperty = "trusted-folders";

/// Where files may be deleted on a table's behalf. Its metadata may come from anyone, so only the folder in
/// which the catalog finds that metadata needs no proof.
class OwnFolders {
 public:
  /// Throws InvalidInputError if the table claims another folder, and no trusted one holds it.
  OwnFolders(const TableState& table, const std::vector<std::string>& trusted,
             const table::Surroundings& surroundings);

  /// Follows links. Files elsewhere are borrowed. Where folders are nested, the innermost decides.
  bool hold_file(const std::string& location);
  bool hold_folder(const std::string& location) const;

 private:
  std::string catalog_file_;
  std::vector<std::string> real_folders_;
  /// The warehouse and other tables' folders, if they lie in one of ours.
  std::vector<std::string> enclaves_;
  std::map<std::string, bool, std::less<>> answers_;
};

/// Throws InvalidInputError if `next` would be written to a folder that only the table's own metadata vouches
/// for, since OwnFolders would then take that for the table's. `current` is the file that the catalog names.
void require_trusted_metadata_folder(const TableState& current, const TableMetadata& next,
                                     const std::vector<std::string>& trusted);

}  // namespace bergy::catalog
