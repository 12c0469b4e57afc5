// Starts and closes the embedded DuckDB, with bergy's settings and a folder to spill to.
#pragma once

#include <duckdb.hpp>

#include <memory>
#include <string>

namespace bergy::sql {

/// An in-memory DuckDB that downloads and loads no extension, computes in UTC, and spills to a private
/// folder that goes with it. Its connections must be destroyed first.
class Database {
 public:
  /// 0 is DuckDB's default for either.
  explicit Database(int64_t memory_limit = 0, int threads = 0);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  duckdb::DuckDB& get() { return *database_; }

 private:
  void close() noexcept;

  std::string spill_directory_;
  std::unique_ptr<duckdb::DuckDB> database_;
};

}  // namespace bergy::sql
