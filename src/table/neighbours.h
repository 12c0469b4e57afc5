// What a catalog knows of the other tables around one whose files are to be deleted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bergy/engine/table_state.h"
#include "bergy/identifier.h"

namespace bergy::table {

struct Surroundings {
  /// The warehouse, and where the catalog finds the metadata of other tables and views.
  std::vector<std::string> other_folders;
  /// SQLite's database, if the catalog is one.
  std::string catalog_file;
};

class Neighbours {
 public:
  virtual ~Neighbours() = default;

  /// A second name under which the table is registered.
  virtual std::optional<Identifier> other_name_of(const Identifier& name, const TableState& table) = 0;
  virtual Surroundings surroundings(const Identifier& name) = 0;
  /// The other tables that may keep files in the folder.
  virtual std::vector<TableState> others_using(const Identifier& name, const std::string& folder) = 0;
};

}  // namespace bergy::table
