// Refuses to import a file that the table which wrote it may later delete.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "bergy/engine/table_state.h"

namespace bergy::catalog {

/// Keeps a table from importing a file that another table, of any catalog, may come to delete.
class Lenders {
 public:
  explicit Lenders(TableState borrower) : borrower_(std::move(borrower)) {}

  /// Throws InvalidInputError if the file lies in the folder of another table that wrote it, unless that one
  /// has `gc.enabled=false`.
  void require_safe_to_borrow(const std::string& location);

 private:
  /// The newest version of the innermost table at or above the folder; null if there is none.
  std::shared_ptr<const TableMetadata> table_around(const std::string& folder);
  std::shared_ptr<const TableMetadata> table_in(const std::string& folder) const;

  TableState borrower_;
  std::map<std::string, std::shared_ptr<const TableMetadata>> by_folder_;
};

}  // namespace bergy::catalog
