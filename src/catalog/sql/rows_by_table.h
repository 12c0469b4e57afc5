// What maintenance's tables in the catalog's database have in common.
#pragma once

#include <memory>
#include <string>

#include "base/text.h"
#include "bergy/identifier.h"
#include "catalog/sql/database.h"

namespace bergy::catalog {

/// One catalog's rows in a table that is keyed as `iceberg_tables` is. Safe to share between threads.
class RowsByTable {
 public:
  RowsByTable(std::shared_ptr<Database> database, std::string catalog_name, std::string sql_name)
      : database_(std::move(database)),
        catalog_name_(std::move(catalog_name)),
        sql_name_(std::move(sql_name)) {}

  /// Removes the rows of tables that were dropped or renamed.
  void forget_missing_tables();

 protected:
  using Row = Database::Row;

  /// The condition that `key_of` has the parameters for.
  static constexpr std::string_view kIsOfTable =
      "catalog_name = ? AND table_namespace = ? AND table_name = ?";

  bool exists() const { return !database_->columns_of(sql_name_).empty(); }
  /// `columns` follow the three of the key, and `more_key` has a comma before each of them that it names.
  void create_if_missing(std::string_view columns, std::string_view more_key, const std::string& index = "");
  Row key_of(const Identifier& name, const Row& after = {}, Row before = {}) const;
  /// In a transaction of its own. Gives the number of rows changed.
  int64_t change(const std::string& sql, const Row& parameters);

  static Identifier name_in(const Row& row) { return {Namespace(split(*row[0], '.')), *row[1]}; }
  static int64_t integer_in(const Row& row, size_t column) {
    return parse_integer(row[column].value_or("")).value_or(0);
  }

  std::shared_ptr<Database> database_;
  std::string catalog_name_;

 private:
  std::string sql_name_;
};

}  // namespace bergy::catalog
