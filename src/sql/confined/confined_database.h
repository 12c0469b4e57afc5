// A DuckDB in which a query can reach one scan, and nothing else.
#pragma once

#include <duckdb/execution/operator/scan/physical_table_scan.hpp>

#include <optional>
#include <string>

#include "sql/binding/database.h"
#include "sql/scan/table_scan.h"

namespace bergy::sql {

/// One thread at a time.
class ConfinedDatabase {
 public:
  /// With a `plan`, the scan reads just its tasks.
  explicit ConfinedDatabase(ScanSource source, std::optional<ScanPlan> plan = std::nullopt);

  /// `SELECT * FROM table WHERE condition`, optimised. Throws InvalidInputError if it may not be run.
  duckdb::unique_ptr<duckdb::PreparedStatement> prepare(const std::string& condition,
                                                        std::optional<size_t> limit = std::nullopt);

  duckdb::ClientContext& context() const { return *connection_.context; }

 private:
  std::string table_name_;
  Database database_;
  duckdb::Connection connection_;
};

/// The one scan of a statement that `prepare` gave; null if the optimiser found that no row can match.
const duckdb::PhysicalTableScan* scan_of(const duckdb::PreparedStatement& statement);

/// Throws DuckDB's error as ours. Whatever the condition has caused is an InvalidInputError.
[[noreturn]] void throw_condition_error(const duckdb::ErrorData& error);

}  // namespace bergy::sql
