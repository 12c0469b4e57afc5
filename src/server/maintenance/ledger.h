// Keeps in the database when each name's table is to be looked at, and which replica is working on it.
#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <map>
#include <span>
#include <vector>

#include "catalog/sql/rows_by_table.h"

namespace bergy::server {

inline constexpr int64_t kNeverMs = INT64_MAX;

/// The end of one look at a table. It is looked at again when it or a policy has changed, or when it is due.
struct Look {
  Identifier name;
  std::string metadata_location;
  std::string policies_digest;
  int64_t due_ms = kNeverMs;
  /// Since when work has been waiting for the table's writers; 0 if none is.
  int64_t waiting_ms = 0;
  /// As in RowsByIdentity.
  std::string identity;
};

class Ledger : public catalog::RowsByTable {
 public:
  static constexpr const char* kSqlName = "bergy_maintenance_tables";

  Ledger(std::shared_ptr<catalog::Database> database, std::string catalog_name)
      : RowsByTable(std::move(database), std::move(catalog_name), kSqlName) {}

  void create();

  /// The database compares the pointers, so idle tables cost this process nothing. Views come up once too.
  std::vector<Identifier> tables_to_look_at(const std::string& policies_digest);
  void record(std::span<const Look> looks);
  /// As in Look.
  int64_t waiting_ms(const Identifier& name);
  /// The same for all that a replica is still waiting for. Also without `create`.
  std::map<Identifier, int64_t> waiting_tables();

  /// Takes or renews the lease, unless someone else has it.
  bool lease(const Identifier& name, const std::string& holder, std::chrono::milliseconds time);
  void release(const Identifier& name, const std::string& holder);

 private:
  /// Gives the table its row, if it has none, and sets these columns.
  int64_t upsert(const Identifier& name, const std::vector<std::string>& columns, const Row& values,
                 std::string_view condition = "");
};

/// Keeps other replicas from doing the same work, and renews itself while it lives. No commit's correctness
/// rests on it, so replicas' clocks need agree only roughly.
class Lease {
 public:
  Lease(Ledger& ledger, Identifier name, std::chrono::milliseconds time);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// False if it was taken, or has been lost since. From any thread.
  bool is_held() const { return is_held_; }

 private:
  Ledger& ledger_;
  Identifier name_;
  std::string holder_;
  std::atomic<bool> is_held_;
  std::promise<void> ended_;
  std::future<void> renewing_;
};

}  // namespace bergy::server
