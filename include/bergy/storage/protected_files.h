// Tells whether a path belongs to a catalog or a table, and so must not be written by a query.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "bergy/catalog.h"
#include "bergy/engine/table_state.h"

namespace bergy {

/// The files that a catalog's tables have imported, which may lie anywhere and have any name. They are
/// looked up when first needed. Safe to share between threads.
class ImportedFiles {
 public:
  explicit ImportedFiles(Catalog catalog) : catalog_(std::move(catalog)) {}

  /// A table that lists the file, in any snapshot.
  std::optional<std::string> table_of(const std::string& file);
  const Catalog& catalog() const { return catalog_; }
  /// They are looked up again when next needed.
  void forget();

 private:
  struct Listing {
    std::string path;
    std::string table;
  };

  void look_up(bool wants_objects);
  void add(const TableState& table);

  Catalog catalog_;
  std::mutex mutex_;
  bool is_known_ = false;
  bool knows_objects_ = false;
  std::multimap<std::string, Listing> by_file_name_;
};

/// What the local file is, such as "a catalog's database", if writing or removing it could damage a catalog
/// or a table. It need not exist. `imported` may be null.
std::optional<std::string> protected_role(const std::filesystem::path& path, ImportedFiles* imported);
/// The same for an object.
std::optional<std::string> protected_object_role(const std::string& location, ImportedFiles& imported);

}  // namespace bergy
