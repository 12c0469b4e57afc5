#include "catalog/sql/run_log.h"

#include "base/formatted.h"
#include "base/random.h"

namespace bergy::catalog {

void RunLog::create() {
  create_if_missing(
      "id VARCHAR(64) NOT NULL, procedure_name TEXT NOT NULL, reason TEXT NOT NULL, outcome TEXT NOT NULL, "
      "result TEXT NOT NULL, started_ms BIGINT NOT NULL, duration_ms BIGINT NOT NULL, estimated_gain BIGINT "
      "NOT NULL, estimated_cost BIGINT NOT NULL, rewritten_bytes BIGINT NOT NULL, freed_bytes BIGINT NOT "
      "NULL, "
      "replica TEXT NOT NULL",
      ", id", "catalog_name, id");
}

void RunLog::add(MaintenanceRun& run) {
  run.id = formatted("{:013}-{}", run.started_ms, to_hex(random_bytes(4)));
  Row values{run.id, run.procedure, run.reason, run.outcome, run.result};
  for (const int64_t number : {run.started_ms, run.duration_ms, run.estimated_gain, run.estimated_cost,
                               run.rewritten_bytes, run.freed_bytes})
    values.emplace_back(std::to_string(number));
  values.emplace_back(run.replica);
  const auto store = [&] {
    database_->execute(
        "INSERT INTO bergy_maintenance_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        key_of(run.name, values));
    database_->execute(formatted("DELETE FROM bergy_maintenance_runs WHERE {0} AND id <= (SELECT id FROM "
                                 "bergy_maintenance_runs WHERE {0} ORDER BY id DESC LIMIT 1 OFFSET {1})",
                                 kIsOfTable, kRunsOfATable),
                       key_of(run.name, key_of(run.name)));
  };
  database_->transact(store, Database::Exclusion::kWritersOfItsRows);
}

std::vector<MaintenanceRun> RunLog::select(const std::string& condition, const Row& parameters,
                                           size_t count) {
  std::vector<MaintenanceRun> runs;
  for (const Row& row : database_->query(
           formatted(
               "SELECT table_namespace, table_name, id, procedure_name, reason, outcome, result, started_ms, "
               "duration_ms, estimated_gain, estimated_cost, rewritten_bytes, freed_bytes, replica FROM "
               "bergy_maintenance_runs WHERE {} ORDER BY id DESC LIMIT {}",
               condition, count),
           parameters)) {
    runs.push_back({*row[2], name_in(row), *row[3], *row[4], *row[5], *row[6], integer_in(row, 7),
                    integer_in(row, 8), integer_in(row, 9), integer_in(row, 10), integer_in(row, 11),
                    integer_in(row, 12), *row[13]});
  }
  return runs;
}

std::vector<MaintenanceRun> RunLog::before(const std::string& id, size_t count,
                                           const std::optional<Identifier>& of_table) {
  if (!exists()) return {};
  std::string condition(of_table ? kIsOfTable : "catalog_name = ?");
  Row parameters = of_table ? key_of(*of_table) : Row{catalog_name_};
  if (!id.empty()) {
    condition += " AND id < ?";
    parameters.emplace_back(id);
  }
  return select(condition, parameters, count);
}

std::vector<std::optional<MaintenanceRun>> RunLog::newest_of(const std::vector<Identifier>& tables) {
  std::vector<std::optional<MaintenanceRun>> newest(tables.size());
  if (!exists()) return newest;
  for (size_t i = 0; i < tables.size(); ++i) {
    for (MaintenanceRun& run : select(std::string(kIsOfTable), key_of(tables[i]), 1))
      newest[i] = std::move(run);
  }
  return newest;
}

}  // namespace bergy::catalog
