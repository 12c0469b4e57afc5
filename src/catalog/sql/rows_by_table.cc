#include "catalog/sql/rows_by_table.h"

#include "base/formatted.h"

namespace bergy::catalog {

void RowsByTable::forget_missing_tables() {
  change(
      formatted("DELETE FROM {0} WHERE catalog_name = ? AND NOT EXISTS (SELECT 1 FROM iceberg_tables t WHERE "
                "t.catalog_name = {0}.catalog_name AND t.table_namespace = {0}.table_namespace AND "
                "t.table_name = {0}.table_name)",
                sql_name_),
      {catalog_name_});
}

void RowsByTable::create_if_missing(std::string_view columns, std::string_view more_key,
                                    const std::string& index) {
  if (exists()) return;
  const auto create = [&] {
    database_->execute(
        formatted("CREATE TABLE IF NOT EXISTS {} (catalog_name VARCHAR(255) NOT NULL, table_namespace "
                  "VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, {}, PRIMARY KEY (catalog_name, "
                  "table_namespace, table_name{}))",
                  sql_name_, columns, more_key),
        {});
    if (!index.empty())
      database_->execute(formatted("CREATE INDEX IF NOT EXISTS {0}_index ON {0} ({1})", sql_name_, index),
                         {});
  };
  database_->transact(create, Database::Exclusion::kAllWriters);
}

RowsByTable::Row RowsByTable::key_of(const Identifier& name, const Row& after, Row before) const {
  before.insert(before.end(), {catalog_name_, name.parent.to_string(), name.name});
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

int64_t RowsByTable::change(const std::string& sql, const Row& parameters) {
  int64_t changed = 0;
  database_->transact([&] { changed = database_->execute(sql, parameters); },
                      Database::Exclusion::kWritersOfItsRows);
  return changed;
}

}  // namespace bergy::catalog
