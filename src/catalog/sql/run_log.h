// Keeps the last runs of each table's maintenance in the database, with their reasons, costs and results.
#pragma once

#include <optional>
#include <vector>

#include "bergy/tools/maintenance_runs.h"
#include "catalog/sql/rows_by_table.h"

namespace bergy::catalog {

class RunLog : public RowsByTable {
 public:
  static constexpr int kRunsOfATable = 100;

  RunLog(std::shared_ptr<Database> database, std::string catalog_name)
      : RowsByTable(std::move(database), std::move(catalog_name), "bergy_maintenance_runs") {}

  void create();
  /// Gives it its id, and removes the table's oldest if it has too many.
  void add(MaintenanceRun& run);

  /// Newest first: at most `count` of those before that id, or of all if it is empty. Also without `create`.
  std::vector<MaintenanceRun> before(const std::string& id, size_t count,
                                     const std::optional<Identifier>& of_table);
  /// For each table, its newest.
  std::vector<std::optional<MaintenanceRun>> newest_of(const std::vector<Identifier>& tables);

 private:
  std::vector<MaintenanceRun> select(const std::string& condition, const Row& parameters, size_t count);
};

}  // namespace bergy::catalog
