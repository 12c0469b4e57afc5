#include "server/maintenance/table_records.h"

#include "base/formatted.h"
#include "base/time/clock.h"

namespace bergy::server {

void TableRecords::create() {
  create_if_missing(
      "swept_version BIGINT NOT NULL DEFAULT 0, swept_orphans_ms BIGINT NOT NULL DEFAULT 0, "
      "swept_rows_ms BIGINT NOT NULL DEFAULT 0, damage TEXT NOT NULL DEFAULT '', "
      "damaged_procedure TEXT NOT NULL DEFAULT ''",
      "");
}

TableRecord TableRecords::find(const std::string& identity) {
  const std::vector<Row> rows = database_->query(
      formatted("SELECT swept_version, swept_orphans_ms, swept_rows_ms, damage, damaged_procedure "
                "FROM bergy_maintenance_records WHERE {}",
                kIsOfTable),
      {catalog_name_, identity});
  if (rows.empty()) return {};
  const Row& row = rows.front();
  return {{integer_in(row, 0), integer_in(row, 1), integer_in(row, 2)}, {*row[3], *row[4]}};
}

void TableRecords::set(const std::string& identity, std::vector<std::string> columns, const Row& values) {
  columns.insert(columns.begin(), "time_ms");
  Row parameters{catalog_name_, identity, std::to_string(now_ms())};
  parameters.insert(parameters.end(), values.begin(), values.end());
  change(upsert_statement({"catalog_name", "table_identity"}, columns), parameters);
}

void TableRecords::set_sweeps(const std::string& identity, const maintain::Sweeps& sweeps) {
  set(identity, {"swept_version", "swept_orphans_ms", "swept_rows_ms"},
      {std::to_string(sweeps.metadata_version), std::to_string(sweeps.orphans_ms),
       std::to_string(sweeps.rows_ms)});
}

void TableRecords::set_damage(const std::string& identity, const Damage& damage) {
  set(identity, {"damage", "damaged_procedure"}, {damage.message, damage.procedure});
}

std::map<std::string, std::string> TableRecords::damaged_tables() {
  std::map<std::string, std::string> damaged;
  if (!exists()) return damaged;
  for (const Row& row : database_->query("SELECT table_identity, damage FROM bergy_maintenance_records WHERE "
                                         "catalog_name = ? AND damage <> ''",
                                         {catalog_name_}))
    damaged.emplace(*row[0], *row[1]);
  return damaged;
}

}  // namespace bergy::server
