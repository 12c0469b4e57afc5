// What a catalog offers if it keeps dropped tables for a time.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/tools/undrop.h"
#include "table/catalog.h"

namespace bergy::table {

class DroppedTables {
 public:
  /// Gives other metadata for a table, or nothing to leave it as it is.
  using Rewrite = std::function<std::optional<TableMetadata>(const TableState&)>;

  virtual ~DroppedTables() = default;

  /// Null if the catalog keeps none. Route the name first.
  static DroppedTables* of(Catalog& catalog) {
    auto* dropped = dynamic_cast<DroppedTables*>(&catalog);
    return dropped != nullptr && dropped->can_undrop() ? dropped : nullptr;
  }

  /// Those that had this name or, if its last part is empty, all in and below its namespace. The last to be
  /// dropped is first. One whose metadata file has been deleted is left out.
  virtual std::vector<DroppedTable> list_dropped(const Identifier& name) = 0;
  /// An empty `id` stands for the last to be dropped.
  virtual void undrop(const Identifier& name, const std::string& id, const Identifier& new_name) = 0;
  /// For relocating them. Gives how many were changed. A server's are for its own machine to change.
  virtual int64_t rewrite_dropped(const Rewrite& /*rewrite*/) { return 0; }

 private:
  virtual bool can_undrop() = 0;
};

}  // namespace bergy::table
