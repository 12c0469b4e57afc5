// Decides whether a file may be deleted on a table's behalf.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/ownership/own_folders.h"
#include "table/catalog.h"

namespace bergy::catalog {

struct ReasonToKeep {
  /// Words that follow the table's name.
  std::string fact;
  /// A sentence, or empty.
  std::string way_out;
};

/// Why no file at all may be deleted on the table's behalf.
std::optional<ReasonToKeep> reason_to_keep_files(table::Catalog& catalog, const Identifier& name,
                                                 const TableState& table);

/// The rule for all that deletes a table's files. A file may go only if it lies in the table's OwnFolders,
/// one of the table's writers made it, and no one else uses it. The catalog must outlive this.
class Ownership {
 public:
  /// Throws as OwnFolders.
  Ownership(table::Catalog& catalog, Identifier name, TableState table);

  /// The first two conditions, for a file that some version of the table names.
  bool owns_named(const std::string& location);
  /// The same for a file that only a listing shows.
  bool owns_listed(const std::string& location);
  /// Whether it lies in the table's folders, whoever made it.
  bool holds(const std::string& location) { return folders_.hold_file(location); }
  bool holds_folder(const std::string& location) const { return folders_.hold_folder(location); }

  /// The catalog's other tables that may keep files in the folder, as far as it can tell.
  std::vector<TableState> others_using(const std::string& folder) const;

  /// Which of the table's HiddenVersions count as users.
  enum class Hidden : uint8_t { kAll, kCertain };
  /// The third condition. Gives those of the files that another table of the catalog or a hidden version
  /// needs, each with a name for that user.
  std::map<std::string, std::string> users_of(const std::vector<std::string>& files, Hidden hidden) const;

 private:
  table::Catalog* catalog_;
  Identifier name_;
  TableState table_;
  OwnFolders folders_;
};

}  // namespace bergy::catalog
