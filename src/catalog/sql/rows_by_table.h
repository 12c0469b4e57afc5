// What maintenance's tables in the catalog's database have in common.
#pragma once

#include <memory>
#include <string>

#include "base/text.h"
#include "bergy/identifier.h"
#include "bergy/spec/table_metadata.h"
#include "catalog/sql/database.h"

namespace bergy::catalog {

/// One catalog's rows in one such table. Safe to share between threads.
class UpkeepRows {
 protected:
  using Row = Database::Row;

  UpkeepRows(std::shared_ptr<Database> database, std::string catalog_name, std::string sql_name)
      : database_(std::move(database)),
        catalog_name_(std::move(catalog_name)),
        sql_name_(std::move(sql_name)) {}

  bool exists() const { return !database_->columns_of(sql_name_).empty(); }
  /// `columns` and `key` follow `catalog_name`, and so does the `index`, unless it is empty.
  void create_table_if_missing(std::string_view columns, std::string_view key, std::string_view index);
  /// Gives a key its row, if it has none, and sets the columns. It calls the table `m`, and has a parameter
  /// for each of both.
  std::string upsert_statement(const std::vector<std::string>& key,
                               const std::vector<std::string>& columns) const;
  /// In a transaction of its own. Gives the number of rows changed.
  int64_t change(const std::string& sql, const Row& parameters);

  static int64_t integer_in(const Row& row, size_t column) {
    return parse_integer(row[column].value_or("")).value_or(0);
  }

  std::shared_ptr<Database> database_;
  std::string catalog_name_;
  std::string sql_name_;
};

/// Rows that are keyed as `iceberg_tables` is, and so pass to the next table of that name.
class RowsByTable : public UpkeepRows {
 public:
  RowsByTable(std::shared_ptr<Database> database, std::string catalog_name, std::string sql_name)
      : UpkeepRows(std::move(database), std::move(catalog_name), std::move(sql_name)) {}

  /// Removes the rows of tables that were dropped or renamed.
  void forget_missing_tables();

 protected:
  /// The condition that `key_of` has the parameters for.
  static constexpr std::string_view kIsOfTable =
      "catalog_name = ? AND table_namespace = ? AND table_name = ?";

  /// `columns` follow the three of the key, and `more_key` has a comma before each of them that it names.
  void create_if_missing(std::string_view columns, std::string_view more_key);
  Row key_of(const Identifier& name, const Row& after = {}, Row before = {}) const;

  static Identifier name_in(const Row& row) { return {Namespace(split(*row[0], '.')), *row[1]}; }
};

/// What stays the same when a table is renamed, or dropped and brought back. A client may choose a new
/// table's UUID, but cannot take another's location, so it has both.
std::string lasting_identity(const TableMetadata& table);

/// Rows that are keyed by `lasting_identity`, or for a table that cannot be loaded by its metadata file.
class RowsByIdentity : public UpkeepRows {
 public:
  RowsByIdentity(std::shared_ptr<Database> database, std::string catalog_name, std::string sql_name)
      : UpkeepRows(std::move(database), std::move(catalog_name), std::move(sql_name)) {}

  /// Removes the rows from before that time, unless the database's table `known` has their identity too.
  void forget_unknown_tables(std::string_view known, int64_t before_ms);

 protected:
  static constexpr std::string_view kIsOfTable = "catalog_name = ? AND table_identity = ?";

  /// `columns` follow the two of the key and `time_ms`. The rest is as in RowsByTable.
  void create_if_missing(std::string_view columns, std::string_view more_key, std::string_view index = "");
};

}  // namespace bergy::catalog
