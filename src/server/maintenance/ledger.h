// Keeps in the database what the replicas know of each table's upkeep, and which of them is working on it.
#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <map>
#include <span>
#include <vector>

#include "catalog/sql/rows_by_table.h"
#include "maintain/needs.h"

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
};

struct Damage {
  /// Empty if there is none.
  std::string message;
  /// The one that met it.
  std::string procedure;
};

struct TableRecord {
  int64_t waiting_ms = 0;
  maintain::Sweeps sweeps;
  Damage damage;
};

class Ledger : public catalog::RowsByTable {
 public:
  Ledger(std::shared_ptr<catalog::Database> database, std::string catalog_name)
      : RowsByTable(std::move(database), std::move(catalog_name), "bergy_maintenance_tables") {}

  void create();

  /// The database compares the pointers, so idle tables cost this process nothing. Views come up once too.
  std::vector<Identifier> tables_to_look_at(const std::string& policies_digest);
  void record(std::span<const Look> looks);
  TableRecord find(const Identifier& name);
  void set_sweeps(const Identifier& name, const maintain::Sweeps& sweeps);
  void set_damage(const Identifier& name, const Damage& damage);
  /// Also without `create`.
  std::map<Identifier, std::string> damaged_tables();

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
