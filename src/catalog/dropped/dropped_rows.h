// Holds the SQL statements for dropped tables, and for the dropped namespaces that they may come back to.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/dropped/dropped_store.h"
#include "catalog/sql/database.h"

namespace bergy::catalog {

/// The rows are in tables of bergy's own, which the first drop creates, so no other engine sees them. Call
/// the methods that write inside a transaction that keeps all other writers out.
class DroppedRows {
 public:
  DroppedRows(std::shared_ptr<Database> database, std::string catalog_name)
      : database_(std::move(database)), catalog_name_(std::move(catalog_name)) {}

  /// As in DroppedStore.
  std::vector<DroppedEntry> named(const Identifier& name);
  std::vector<DroppedEntry> all();

  /// Also clears away the rows that have expired.
  void insert(const DroppedEntry& entry);
  /// False if it is gone.
  bool erase(const DroppedEntry& entry);
  /// For a table that has come back in another way.
  void erase_table(const TableMetadata& table, const std::string& metadata_location);

  /// For a namespace that is being dropped. They are kept as long as any dropped table in or below it.
  void keep_properties(const Namespace& name, const Properties& properties);
  Properties kept_properties(const Namespace& name);

 private:
  bool has_tables();
  std::vector<DroppedEntry> select(const std::string& condition, Database::Row parameters);

  std::shared_ptr<Database> database_;
  std::string catalog_name_;
  std::atomic<bool> has_tables_ = false;
};

}  // namespace bergy::catalog
