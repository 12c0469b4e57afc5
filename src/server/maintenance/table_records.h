// Keeps in the database what upkeep has learnt of a table itself, under whatever name: its sweeps and damage.
#pragma once

#include <map>
#include <string>

#include "catalog/sql/rows_by_table.h"
#include "maintain/needs.h"

namespace bergy::server {

struct Damage {
  /// Empty if there is none.
  std::string message;
  /// The one that met it.
  std::string procedure;
};

struct TableRecord {
  maintain::Sweeps sweeps;
  Damage damage;
};

class TableRecords : public catalog::RowsByIdentity {
 public:
  TableRecords(std::shared_ptr<catalog::Database> database, std::string catalog_name)
      : RowsByIdentity(std::move(database), std::move(catalog_name), "bergy_maintenance_records") {}

  void create();

  TableRecord find(const std::string& identity);
  void set_sweeps(const std::string& identity, const maintain::Sweeps& sweeps);
  void set_damage(const std::string& identity, const Damage& damage);
  /// The messages, by identity. Also without `create`.
  std::map<std::string, std::string> damaged_tables();

 private:
  void set(const std::string& identity, std::vector<std::string> columns, const Row& values);
};

}  // namespace bergy::server
