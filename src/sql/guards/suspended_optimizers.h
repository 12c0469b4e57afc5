// Switches some of DuckDB's optimisers off for one query, though its setting is the whole database's.
#pragma once

#include <duckdb.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

namespace bergy::sql {

/// Queries that want the same ones off are optimised at the same time. Others wait for their turn.
class SuspendedOptimizers final : public duckdb::OptimizerExtensionInfo {
 public:
  using Optimizers = std::set<duckdb::OptimizerType>;

  explicit SuspendedOptimizers(duckdb::DBConfig& config) : disabled_(config.options.disabled_optimizers) {}

  /// Until `resume`, or until the query ends. Those that the user has disabled stay so.
  void suspend(duckdb::ClientContext& context, const Optimizers& optimizers);
  static void resume(duckdb::ClientContext& context);

 private:
  class Use;

  void begin_use(duckdb::ClientContext& context, const Optimizers& optimizers);
  void end_use();

  Optimizers& disabled_;
  /// Held by the query that is next, so that later ones cannot keep it waiting for ever.
  std::timed_mutex queue_;
  std::mutex mutex_;
  std::condition_variable unused_;
  int users_ = 0;
  Optimizers wanted_;
  std::vector<duckdb::OptimizerType> added_;
  /// DuckDB's binder looks into the setting with no lock, for an optimiser that is never suspended. Its
  /// nodes are therefore kept here, and not freed under that reader.
  std::map<duckdb::OptimizerType, Optimizers::node_type> spare_nodes_;
};

}  // namespace bergy::sql
