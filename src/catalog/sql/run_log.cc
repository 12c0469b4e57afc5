#include "catalog/sql/run_log.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/random.h"
#include "base/runtime/parallel.h"
#include "bergy/engine/namespaces.h"
#include "catalog/metadata_files.h"
#include "catalog/sql/catalog_rows.h"

namespace bergy::catalog {

void RunLog::create() {
  create_if_missing(
      "id VARCHAR(64) NOT NULL, procedure_name TEXT NOT NULL, reason TEXT NOT NULL, outcome TEXT NOT NULL, "
      "result TEXT NOT NULL, duration_ms BIGINT NOT NULL, estimated_gain BIGINT NOT NULL, "
      "estimated_cost BIGINT NOT NULL, rewritten_bytes BIGINT NOT NULL, freed_bytes BIGINT NOT NULL, "
      "replica TEXT NOT NULL",
      ", id", "id");
}

void RunLog::add(const std::string& identity, MaintenanceRun& run) {
  run.id = formatted("{:013}-{}", run.started_ms, to_hex(random_bytes(4)));
  Row values{catalog_name_, identity,  std::to_string(run.started_ms), run.id, run.procedure, run.reason,
             run.outcome,   run.result};
  for (const int64_t number :
       {run.duration_ms, run.estimated_gain, run.estimated_cost, run.rewritten_bytes, run.freed_bytes})
    values.emplace_back(std::to_string(number));
  values.emplace_back(run.replica);
  const auto store = [&] {
    database_->execute("INSERT INTO bergy_maintenance_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       values);
    database_->execute(formatted("DELETE FROM bergy_maintenance_runs WHERE {0} AND id <= (SELECT id FROM "
                                 "bergy_maintenance_runs WHERE {0} ORDER BY id DESC LIMIT 1 OFFSET {1})",
                                 kIsOfTable, kRunsOfATable),
                       {catalog_name_, identity, catalog_name_, identity});
  };
  database_->transact(store, Database::Exclusion::kWritersOfItsRows);
}

/// For several tables it gives those of the others too.
std::vector<RunLog::Row> RunLog::select(const std::string& before_id, size_t count, const Tables& tables) {
  std::string condition(tables.size() == 1 ? kIsOfTable : "catalog_name = ?");
  Row parameters{catalog_name_};
  if (tables.size() == 1) parameters.emplace_back(tables.begin()->first);
  if (!before_id.empty()) {
    condition += " AND id < ?";
    parameters.emplace_back(before_id);
  }
  return database_->query(
      formatted("SELECT table_identity, id, procedure_name, reason, outcome, result, time_ms, duration_ms, "
                "estimated_gain, estimated_cost, rewritten_bytes, freed_bytes, replica "
                "FROM bergy_maintenance_runs WHERE {} ORDER BY id DESC LIMIT {}",
                condition, count),
      parameters);
}

std::vector<MaintenanceRun> RunLog::before(std::string id, size_t count, const Tables& tables) {
  constexpr size_t kRunsAtOnce = 1001;
  std::vector<MaintenanceRun> runs;
  if (tables.empty() || !exists()) return runs;
  const size_t at_once = tables.size() == 1 ? std::min(count, kRunsAtOnce) : kRunsAtOnce;
  while (runs.size() < count) {
    const std::vector<Row> rows = select(id, at_once, tables);
    for (const Row& row : rows) {
      id = *row[1];
      const auto table = tables.find(*row[0]);
      if (table == tables.end() || runs.size() == count) continue;
      runs.push_back({id, table->second, *row[2], *row[3], *row[4], *row[5], integer_in(row, 6),
                      integer_in(row, 7), integer_in(row, 8), integer_in(row, 9), integer_in(row, 10),
                      integer_in(row, 11), *row[12]});
    }
    if (rows.size() < at_once) break;
  }
  return runs;
}

std::vector<MaintenanceRun> RunLog::within(const Namespace& name, const std::shared_ptr<FileIO>& io) {
  if (!exists()) return {};
  std::vector<CatalogEntry> entries = CatalogRows(database_, catalog_name_).entries_named({});
  std::erase_if(entries, [&](const CatalogEntry& entry) {
    return entry.kind != EntryKind::kTable || !is_within_namespace(entry.name.parent, name);
  });
  if (entries.empty()) return {};
  std::vector<std::string> identities(entries.size());
  parallel_for_files(entries.front().metadata_location, entries.size(), [&](size_t i) {
    const std::optional<TableState> table = read_table_if_whole("", entries[i].metadata_location, io);
    identities[i] = table ? lasting_identity(*table->metadata) : entries[i].metadata_location;
  });
  Tables tables;
  for (size_t i = 0; i < entries.size(); ++i) tables.emplace(identities[i], entries[i].name);
  return before("", SIZE_MAX, tables);
}

}  // namespace bergy::catalog
