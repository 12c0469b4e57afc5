#pragma once

#include <map>
#include <string>
#include <vector>

#include "table/table_state.h"

namespace bergy::catalog {

/// The catalog property that lists, with commas, the folders that a table may claim besides its own.
inline constexpr std::string_view kTrustedFoldersProperty = "trusted-folders";

/// Where files may be deleted on a table's behalf. Its metadata may come from anyone, so only the folder in
/// which the catalog finds that metadata needs no proof.
class OwnFolders {
 public:
  /// Throws InvalidInputError if the table claims another folder, and none of `trusted` holds it.
  OwnFolders(const table::TableState& table, const std::vector<std::string>& trusted);

  /// Follows links. Files elsewhere are borrowed.
  bool hold_file(const std::string& location);
  bool hold_folder(const std::string& location) const;

 private:
  std::vector<std::string> real_folders_;
  std::map<std::string, bool, std::less<>> answers_;
};

}  // namespace bergy::catalog
