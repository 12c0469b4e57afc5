// Starts and closes the embedded DuckDB, with bergy's settings and a folder to spill to.
#pragma once

#include <duckdb.hpp>
#include <duckdb/main/client_context_state.hpp>

#include <memory>
#include <string>

#include "base/runtime/cancellation.h"
#include "bergy/runtime.h"

namespace bergy::sql {

/// An in-memory DuckDB that downloads and loads no extension, computes in UTC, and spills to a private
/// folder that goes with it. Its connections must be destroyed first.
class Database {
 public:
  /// With the Runtime's threads and memory.
  explicit Database(const Runtime& runtime);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  duckdb::DuckDB& get() { return *database_; }

 private:
  void close() noexcept;

  std::string spill_directory_;
  std::unique_ptr<duckdb::DuckDB> database_;
};

/// The session's share of the Runtime, which follows `SET threads` and `SET memory_limit`.
struct SessionRuntime : duckdb::ClientContextState {
  static constexpr const char* kKey = "runtime";
  explicit SessionRuntime(Runtime share) : runtime(std::move(share)) {}
  Runtime runtime;
};

/// For library code on one of DuckDB's threads: it works in the session's Runtime, and stops with the query.
struct QueryScope {
  explicit QueryScope(duckdb::ClientContext& context)
      : runtime(context.registered_state->Get<SessionRuntime>(SessionRuntime::kKey)->runtime),
        cancellation([&context] { return context.interrupted.load(); }) {}

  Runtime::Scope runtime;
  CancelScope cancellation;
};

}  // namespace bergy::sql
