#include "catalog/sql/rows_by_table.h"

#include "base/formatted.h"

namespace bergy::catalog {

void UpkeepRows::create_table_if_missing(std::string_view columns, std::string_view key,
                                         std::string_view index) {
  if (exists()) return;
  const auto create = [&] {
    database_->execute(formatted("CREATE TABLE IF NOT EXISTS {} (catalog_name VARCHAR(255) NOT NULL, {}, "
                                 "PRIMARY KEY (catalog_name, {}))",
                                 sql_name_, columns, key),
                       {});
    if (!index.empty())
      database_->execute(
          formatted("CREATE INDEX IF NOT EXISTS {0}_index ON {0} (catalog_name, {1})", sql_name_, index), {});
  };
  database_->transact(create, Database::Exclusion::kAllWriters);
}

std::string UpkeepRows::upsert_statement(const std::vector<std::string>& key,
                                         const std::vector<std::string>& columns) const {
  std::vector<std::string> assignments;
  for (const std::string& column : columns) assignments.push_back(formatted("{0} = excluded.{0}", column));
  return formatted("INSERT INTO {0} AS m ({1}, {2}) VALUES ({3}) ON CONFLICT ({1}) DO UPDATE SET {4}",
                   sql_name_, join(key, ", "), join(columns, ", "),
                   join(std::vector<std::string>(key.size() + columns.size(), "?"), ", "),
                   join(assignments, ", "));
}

int64_t UpkeepRows::change(const std::string& sql, const Row& parameters) {
  int64_t changed = 0;
  database_->transact([&] { changed = database_->execute(sql, parameters); },
                      Database::Exclusion::kWritersOfItsRows);
  return changed;
}

void RowsByTable::forget_missing_tables() {
  change(
      formatted("DELETE FROM {0} WHERE catalog_name = ? AND NOT EXISTS (SELECT 1 FROM iceberg_tables t WHERE "
                "t.catalog_name = {0}.catalog_name AND t.table_namespace = {0}.table_namespace AND "
                "t.table_name = {0}.table_name)",
                sql_name_),
      {catalog_name_});
}

void RowsByTable::create_if_missing(std::string_view columns, std::string_view more_key) {
  create_table_if_missing(
      formatted("table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, {}", columns),
      formatted("table_namespace, table_name{}", more_key), "");
}

RowsByTable::Row RowsByTable::key_of(const Identifier& name, const Row& after, Row before) const {
  before.insert(before.end(), {catalog_name_, name.parent.to_string(), name.name});
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

std::string lasting_identity(const TableMetadata& table) {
  return formatted("{} {}", table.table_uuid, table.location);
}

void RowsByIdentity::forget_unknown_tables(std::string_view known, int64_t before_ms) {
  change(formatted("DELETE FROM {} WHERE catalog_name = ? AND time_ms < ? AND table_identity NOT IN (SELECT "
                   "table_identity FROM {} WHERE catalog_name = ?)",
                   sql_name_, known),
         {catalog_name_, std::to_string(before_ms), catalog_name_});
}

void RowsByIdentity::create_if_missing(std::string_view columns, std::string_view more_key,
                                       std::string_view index) {
  create_table_if_missing(formatted("table_identity TEXT NOT NULL, time_ms BIGINT NOT NULL, {}", columns),
                          formatted("table_identity{}", more_key), index);
}

}  // namespace bergy::catalog
