// PostgreSQL as a sync's source: it copies the tables that need it, and otherwise follows the log.
#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <string>

#include "sync/copying_source.h"
#include "sync/postgres/settings.h"

namespace bergy::syncing::postgres {

class PostgresSource final : public CopyingSource {
 public:
  explicit PostgresSource(Settings settings);
  ~PostgresSource() override;

  void start(FindSyncedTable find_table) override;
  SourceBatch read(std::chrono::steady_clock::time_point deadline, int64_t most_bytes,
                   bool until_caught_up) override;
  void confirm(const std::string& end) override;
  void keep_alive() override;
  void copy_again(const Identifier& table) override { lacking_rows_.insert(table); }

  /// Tells the server of the last commit, if it listens. If not, it only keeps its log a while longer.
  void finish();
  /// With `is_verifying`, once the sync has caught up. Throws if any row differs.
  void verify();

 private:
  class Session;

  /// For work that also uses Iceberg's catalog, whose outage must not end the sync.
  void with_catalog(const std::function<void()>& work) const;

  Settings settings_;
  std::set<std::string> warned_;
  /// The tables that the next session must copy.
  std::set<Identifier> lacking_rows_;
  std::atomic<Lsn> confirmed_ = 0;
  std::atomic<bool> has_worked_ = false;
  /// Where the log ended at the first start.
  Lsn goal_ = 0;
  /// Null after a failure.
  std::unique_ptr<Session> session_;
};

}  // namespace bergy::syncing::postgres
