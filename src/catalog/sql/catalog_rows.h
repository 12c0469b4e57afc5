// Holds the SQL statements that read and change a catalog's tables and namespaces in its database.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bergy/engine/metastore.h"
#include "bergy/identifier.h"
#include "bergy/snapshot.h"
#include "catalog/sql/database.h"

namespace bergy::catalog {

/// One catalog's rows in the two tables that Java's JDBC catalog and PyIceberg's SQL catalog share,
/// with or without the column `iceberg_type`. Call the methods that write inside `transact`.
class CatalogRows {
 public:
  CatalogRows(std::shared_ptr<Database> database, std::string catalog_name)
      : database_(std::move(database)), catalog_name_(std::move(catalog_name)) {}

  const std::string& catalog_name() const { return catalog_name_; }
  void create_tables_if_missing();
  /// As Database::transact; creates the tables first if they are missing.
  void transact(const std::function<void()>& work,
                Database::Exclusion exclusion = Database::Exclusion::kAllWriters);

  std::optional<CatalogEntry> find(const Identifier& name);
  std::vector<CatalogEntry> entries_in(const Namespace& parent);
  /// Those whose last name, in lower case, is one of these; with none, all.
  std::vector<CatalogEntry> entries_named(std::span<const std::string> names);
  /// Those of the database's other catalogs too.
  std::vector<CatalogEntry> all_entries();
  std::set<std::string> catalog_names();
  /// Those that a row names; their parents exist too.
  std::vector<Namespace> namespaces();
  Properties properties_of(const Namespace& name);

  void insert(const CatalogEntry& entry);
  /// These two return false unless the row still has the entry's metadata location.
  bool swap(const CatalogEntry& entry, const std::string& new_location);
  bool erase(const CatalogEntry& entry);
  void rename(const Identifier& from, const Identifier& to);
  void store_properties(const Namespace& name, const Properties& properties);

 private:
  enum class Layout : uint8_t { kNone, kWithoutType, kWithType };

  Layout layout();
  std::vector<CatalogEntry> select_entries(std::string_view condition, const Database::Row& parameters);
  std::vector<std::string> select_values(const std::string& sql, const Database::Row& parameters);

  std::shared_ptr<Database> database_;
  std::string catalog_name_;
  /// Only the last layout is final, so the others are looked up each time.
  std::atomic<bool> has_type_ = false;
};

}  // namespace bergy::catalog
