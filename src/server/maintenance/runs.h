// Keeps the last runs of each table's maintenance in the database, with their reasons, costs and results.
#pragma once

#include <optional>
#include <vector>

#include "base/json.h"
#include "server/maintenance/database.h"

namespace bergy::server {

struct Run {
  /// Ids sort as the runs began.
  std::string id;
  Identifier name;
  std::string procedure;
  std::string reason;
  /// `done`, `yielded`, `failed` or `damaged`.
  std::string outcome;
  std::string result;
  int64_t started_ms = 0;
  int64_t duration_ms = 0;
  /// In milliseconds of one core.
  int64_t estimated_gain = 0;
  int64_t estimated_cost = 0;
  int64_t rewritten_bytes = 0;
  int64_t freed_bytes = 0;
  std::string replica;
};

/// Into an object that is open.
void write_members(JsonWriter& out, const Run& run);

class RunLog : public RowsByTable {
 public:
  static constexpr int kRunsOfATable = 100;

  RunLog(std::shared_ptr<catalog::Database> database, std::string catalog_name)
      : RowsByTable(std::move(database), std::move(catalog_name), "bergy_maintenance_runs") {}

  void create();
  /// Gives it its id, and removes the table's oldest if it has too many.
  void add(Run& run);

  /// Newest first: at most `count` of those before that id, or of all if it is empty. Also without `create`.
  std::vector<Run> before(const std::string& id, size_t count, const std::optional<Identifier>& of_table);
  /// For each table, its newest.
  std::vector<std::optional<Run>> newest_of(const std::vector<Identifier>& tables);

 private:
  std::vector<Run> select(const std::string& condition, const Row& parameters, size_t count);
};

}  // namespace bergy::server
