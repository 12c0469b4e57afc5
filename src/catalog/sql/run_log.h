// Keeps the last runs of each table's maintenance in the database, with their reasons, costs and results.
#pragma once

#include <map>
#include <vector>

#include "bergy/storage/file_io.h"
#include "bergy/tools/maintenance_runs.h"
#include "catalog/sql/rows_by_table.h"

namespace bergy::catalog {

/// Runs name a table's files, so they go with the table, and never with its name.
class RunLog : public RowsByIdentity {
 public:
  static constexpr int kRunsOfATable = 100;
  /// By identity, the name that each has now.
  using Tables = std::map<std::string, Identifier>;

  RunLog(std::shared_ptr<Database> database, std::string catalog_name)
      : RowsByIdentity(std::move(database), std::move(catalog_name), "bergy_maintenance_runs") {}

  void create();
  /// Gives it its id, and removes the table's oldest if it has too many.
  void add(const std::string& identity, MaintenanceRun& run);

  /// Newest first: at most `count` of the tables' runs before that id, or of all if it is empty. Also without
  /// `create`.
  std::vector<MaintenanceRun> before(std::string id, size_t count, const Tables& tables);
  /// All of the tables in and below the namespace, whose metadata it reads.
  std::vector<MaintenanceRun> within(const Namespace& name, const std::shared_ptr<FileIO>& io);

 private:
  std::vector<Row> select(const std::string& before_id, size_t count, const Tables& tables);
};

/// A metastore that has such a log.
class RunStore {
 public:
  virtual ~RunStore() = default;
  virtual RunLog& run_log() = 0;
};

}  // namespace bergy::catalog
