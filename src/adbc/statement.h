// ADBC's statement: a query with its parameters, or an ingestion with its rows.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "adbc/bound_rows.h"
#include "adbc/connection.h"
#include "adbc/ingestion.h"
#include "sql/dialect/parameters.h"

namespace bergy::adbc {

/// One thread at a time, except for `cancel`. The connection must outlive it.
class Statement {
 public:
  explicit Statement(Connection& connection) : connection_(connection) {}

  void set_option(const std::string& key, const std::string& value);
  std::string option(const std::string& key) const;
  /// Without parameters it may be a script, whose last statement gives the result.
  void set_query(const std::string& text);
  void bind(std::shared_ptr<BoundRows> rows) { rows_ = std::move(rows); }

  /// Checks what can be checked without the values. A plan depends on them, and is made for each execution.
  void prepare() const;
  std::shared_ptr<arrow::Schema> parameter_schema() const;
  /// Of a query, which is planned and not run.
  std::shared_ptr<arrow::Schema> result_schema();

  struct Executed {
    /// They stream from the session. Dropping them ends the query.
    std::shared_ptr<arrow::RecordBatchReader> rows;
    /// -1 if it is not known.
    int64_t rows_affected = -1;
  };
  Executed execute();
  /// False if it is not running.
  bool cancel();

 private:
  sql::Dialect dialect() const;
  const sql::NumberedScript& query() const;
  Executed start(sql::RunningStatement::Work work, std::map<std::string, sql::Input> inputs = {});
  Executed run_script();

  Connection& connection_;
  std::string text_;
  std::optional<sql::NumberedScript> query_;
  Ingestion ingestion_;
  std::shared_ptr<BoundRows> rows_;
  bool binds_by_name_ = false;
  std::mutex running_mutex_;
  std::weak_ptr<sql::RunningStatement> running_;
};

}  // namespace bergy::adbc
